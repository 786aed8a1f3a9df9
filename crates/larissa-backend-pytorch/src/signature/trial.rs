//! Outputs, from running the model on made-up inputs.

use larissa_backend::BackendError;
use larissa_backend::config::{Input, ModelConfig, Output};
use larissa_backend::tensor::{DataType, Tensor, TensorMap, element_count};

/// For variable dimensions, until two have worked. They are far apart, so that a stride cannot hide the difference.
const SIZES: [usize; 4] = [5, 64, 96, 2];
const MOST_ELEMENTS: usize = 1 << 26;

/// A size that two runs agree on is taken to be fixed.
pub(crate) fn tried_outputs(
    config: &ModelConfig,
    run: impl Fn(&TensorMap) -> Result<TensorMap, BackendError>,
) -> Result<Vec<Output>, BackendError> {
    let refuse = |why: &dyn std::fmt::Display| {
        BackendError::internal(format_args!(
            "the config lists no outputs, and running the model did not reveal them: {why}\n\
             List each in config.pbtxt, like this:\noutput {{ name: \"output__0\" data_type: TYPE_FP32 dims: [-1] }}"
        ))
    };
    if !config.batch_input.is_empty() || config.input.iter().any(|input| input.allow_ragged_batch) {
        return Err(refuse(&"a ragged batch cannot be made up"));
    }
    let (mut answers, mut first_failure) = (Vec::new(), None);
    for size in SIZES {
        let rows = (config.max_batch_size > 0).then(|| (answers.len() + 1).min(config.max_batch_size as usize));
        let inputs = config.input.iter().map(|input| Ok((input.name.as_str(), made_up(input, rows, size)?)));
        match inputs.collect::<Result<_, _>>().and_then(|inputs| run(&inputs)) {
            Ok(answer) => answers.push((rows, answer)),
            Err(error) => _ = first_failure.get_or_insert(error),
        }
        if let [(first_rows, first), (rows, second)] = answers.as_slice() {
            let output = |(name, tensor)| agree(name, [(*first_rows, tensor), (*rows, second.require(name)?)]);
            return first.iter().map(output).collect::<Result<_, _>>().map_err(|error| refuse(&error));
        }
    }
    Err(refuse(&first_failure.map(|error| error.to_string()).unwrap_or_default()))
}

fn made_up(input: &Input, rows: Option<usize>, variable_size: usize) -> Result<Tensor, BackendError> {
    let sizes = input.model_dims().iter().map(|&size| usize::try_from(size).unwrap_or(variable_size));
    let shape: Vec<_> = rows.into_iter().chain(sizes).collect();
    if element_count(&shape)? > MOST_ELEMENTS {
        return Err(BackendError::internal(format_args!("input {:?} is too large to make up", input.name)));
    }
    Ok(Tensor::sample(input.data_type.unwrap_or(DataType::Bytes), shape, variable_size as u64)?)
}

/// Each run comes with its batch size, if the model batches.
fn agree(name: &str, runs: [(Option<usize>, &Tensor); 2]) -> Result<Output, BackendError> {
    let [(rows, first), (_, second)] = runs;
    let refuse = |problem| Err(BackendError::internal(format_args!("output {name:?} {problem}")));
    for (rows, tensor) in runs {
        if let Some(rows) = rows.filter(|rows| tensor.shape().first() != Some(rows)) {
            return refuse(format!("has shape {:?}, whose first size is not the batch size, {rows}", tensor.shape()));
        }
    }
    if first.datatype() != second.datatype() || first.shape().len() != second.shape().len() {
        return refuse("changes its type or rank from run to run".to_owned());
    }
    // A model that found nothing in noise will find something in real data.
    let size = |(&a, &b): (&usize, &usize)| if a == b && a > 0 { a as i64 } else { -1 };
    let dims: Vec<_> = first.shape().iter().zip(second.shape()).skip(rows.is_some().into()).map(size).collect();
    Ok(Output::new(name, first.datatype(), dims))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tried(shape_for: impl Fn(usize, usize) -> Option<Vec<usize>>) -> Result<Vec<Output>, BackendError> {
        let config = "max_batch_size: 8 input { name: 'x' data_type: TYPE_FP32 dims: [-1] }".parse().unwrap();
        tried_outputs(&config, |inputs| {
            let sent = inputs.require("x")?.shape();
            let shape = shape_for(sent[0], sent[1]).ok_or_else(|| BackendError::internal("too small"))?;
            Ok([("y", Tensor::zeros(DataType::Int8, shape)?)].into())
        })
    }

    #[test]
    fn sizes_that_vary_or_are_zero_are_left_free() {
        let found = tried(|rows, length| (length > 32).then(|| vec![rows, length / 32, 7, 0]));
        assert_eq!(found.unwrap(), [Output::new("y", DataType::Int8, [-1, 7, -1])]);
    }

    #[test]
    fn a_failure_gives_its_reason() {
        assert!(tried(|_, _| None).unwrap_err().to_string().contains("too small"));
        let error = tried(|rows, _| Some(vec![81, rows])).unwrap_err().to_string();
        assert!(error.contains("\"y\" has shape [81, 1], whose first size is not the batch size, 1"), "{error}");
    }
}
