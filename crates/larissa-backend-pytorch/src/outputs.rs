//! From what `forward` returns to the config's outputs.

use larissa_backend::BackendError;
use larissa_backend::config::{ModelConfig, Problem};
use larissa_backend::tensor::{Tensor, TensorMap};

use crate::forward::{Forward, Type};
use crate::inputs::index_in;

/// One thing that `forward` returned, once its tuples, lists and dictionaries are laid end to end.
#[derive(Debug)]
pub(crate) struct Returned<T> {
    /// Its key, if it was a dictionary's value.
    pub(crate) key: Option<String>,
    pub(crate) value: T,
}

#[derive(Debug)]
pub(crate) struct Outputs {
    ports: Vec<Port>,
    /// Whether the order of the config gives the positions, because some name is not `name__N`.
    by_order: bool,
    batched: bool,
}

#[derive(Debug)]
struct Port {
    name: String,
    /// Without the batch dimension.
    dims: Vec<i64>,
}

impl Outputs {
    /// Checks the positions, if the type of the result says how many there are.
    pub(crate) fn new(config: &ModelConfig, forward: &Forward) -> Result<Self, Problem> {
        let ports = config.output.iter().map(|out| Port { name: out.name.clone(), dims: out.model_dims().to_vec() });
        let by_order = config.output.iter().any(|output| index_in(&output.name).is_none());
        let outputs = Self { ports: ports.collect(), by_order, batched: config.max_batch_size > 0 };
        let Some(count) = fixed_count(&forward.result) else { return Ok(outputs) };
        for (index, Port { name, .. }) in outputs.ports.iter().enumerate() {
            if let Some(position) = outputs.position(name).filter(|&position| position >= count) {
                let message = format!("output {name:?} is at position {position}, but the model has {forward}");
                return Err(Problem::new(format!("output[{index}].name"), message).with_help("positions count from 0"));
            }
        }
        Ok(outputs)
    }

    fn position(&self, name: &str) -> Option<usize> {
        if self.by_order { self.ports.iter().position(|port| port.name == name) } else { index_in(name) }
    }

    /// A dictionary's order never stands in for its keys, so that a misspelt name cannot get another's value.
    pub(crate) fn find<'a, T>(&self, name: &str, returned: &'a [Returned<T>]) -> Result<&'a T, BackendError> {
        let has_keys = returned.iter().any(|item| item.key.is_some());
        let position = if has_keys { keyed(name, returned).or(index_in(name)) } else { self.position(name) };
        position.and_then(|position| returned.get(position)).map(|item| &item.value).ok_or_else(|| {
            let names = names(returned);
            BackendError::internal(format_args!("output {name:?} is not among those the model returned: {names:?}"))
        })
    }

    /// A list has no shape of its own, so it takes the config's. One that does not fit is left for the engine.
    pub(crate) fn shape_list(&self, name: &str, list: Tensor, inputs: &TensorMap) -> Tensor {
        let Some(port) = self.ports.iter().find(|port| port.name == name) else { return list };
        let mut sizes: Vec<_> = port.dims.iter().map(|&size| usize::try_from(size).ok()).collect();
        if self.batched {
            let rows = inputs.iter().next().and_then(|(_, input)| input.shape().first().copied());
            sizes.insert(0, rows.filter(|_| sizes.contains(&None)));
        }
        let known = sizes.iter().flatten().fold(1_usize, |product, &size| product.saturating_mul(size));
        let mut unknown = Some(list.len().checked_div(known).unwrap_or(0));
        let shape: Option<Vec<_>> = sizes.into_iter().map(|size| size.or_else(|| unknown.take())).collect();
        shape.and_then(|shape| list.clone().reshape(shape).ok()).unwrap_or(list)
    }
}

/// Names that [`Outputs::find`] would find each of them by.
pub(crate) fn names<T>(returned: &[Returned<T>]) -> Vec<String> {
    let name = |(position, item): (usize, &Returned<T>)| {
        item.key.clone().filter(|key| keyed(key, returned).is_some()).unwrap_or_else(|| format!("output__{position}"))
    };
    returned.iter().enumerate().map(name).collect()
}

/// The position of the only value with this key.
fn keyed<T>(key: &str, returned: &[Returned<T>]) -> Option<usize> {
    let mut positions = (0..returned.len()).filter(|&position| returned[position].key.as_deref() == Some(key));
    positions.next().filter(|_| positions.next().is_none())
}

/// How many values a result has, if its type says.
pub(crate) fn fixed_count(result: &Type) -> Option<usize> {
    match result.when_present() {
        Type::Tensor | Type::Scalar(_) | Type::ScalarList(_) => Some(1),
        Type::Tuple(members) => members.iter().map(fixed_count).sum(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use larissa_backend::config::Output;
    use larissa_backend::tensor::DataType;

    use super::*;

    fn outputs(result: &str, names: &[&str]) -> Result<Outputs, Problem> {
        let mut config = ModelConfig::default();
        config.output.extend(names.iter().map(|&name| Output::new(name, DataType::Fp32, [1])));
        Outputs::new(&config, &Forward::declared(&format!("x: Tensor) -> {result}")))
    }

    fn positions(names: &[&str], keys: &[Option<&str>]) -> Vec<Option<usize>> {
        let returned: Vec<_> =
            keys.iter().zip(0..).map(|(key, value)| Returned { key: key.map(Into::into), value }).collect();
        let outputs = outputs("Any", names).unwrap();
        names.iter().map(|name| outputs.find(name, &returned).ok().copied()).collect()
    }

    #[test]
    fn indices_count_only_if_every_name_has_one() {
        assert_eq!(positions(&["a__1", "b__0", "c__2"], &[None, None]), [Some(1), Some(0), None]);
        assert_eq!(positions(&["a__1", "b"], &[None, None]), [Some(0), Some(1)]);
    }

    #[test]
    fn a_dictionary_answers_to_keys_and_indices_but_not_to_order() {
        assert_eq!(positions(&["typo", "a", "x__0"], &[Some("b"), Some("a")]), [None, Some(1), Some(0)]);
        assert_eq!(positions(&["a"], &[Some("a"), Some("a")]), [None]);
    }

    #[test]
    fn a_position_past_the_result_is_refused_at_load() {
        let result = "Tuple[Tensor, Tuple[List[str], Tensor]]";
        assert!(outputs(result, &["a__2"]).is_ok());
        assert_eq!(outputs(result, &["a__0", "a__3"]).unwrap_err().field(), "output[1].name");
    }

    #[test]
    fn a_list_takes_the_shape_in_the_config() {
        let inputs = TensorMap::from([("x", Tensor::zeros(DataType::Fp32, [2, 9]).unwrap())]);
        let shaped = |batched, dims: &[i64]| {
            let outputs =
                Outputs { ports: vec![Port { name: "y".into(), dims: dims.into() }], by_order: true, batched };
            outputs.shape_list("y", Tensor::zeros(DataType::Bytes, [6]).unwrap(), &inputs).shape().to_vec()
        };
        assert_eq!(shaped(false, &[-1, 2]), [3, 2]);
        assert_eq!(shaped(true, &[1]), [6, 1]);
        assert_eq!(shaped(true, &[-1]), [2, 3]);
        assert_eq!(shaped(false, &[4]), [6]);
    }
}
