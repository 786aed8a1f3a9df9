//! The tensors of the model under test, as the model itself sees them.

use std::sync::Arc;

use larissa_config::{Input, ModelConfig, Output};
use larissa_tensor::{Concatenation, DataType, Tensor, TensorError, TensorMap};

use crate::{Batch, Need, Signature, TensorSpec};

pub(super) struct Ports {
    config: ModelConfig,
    /// The inputs that are not made up.
    given: TensorMap,
}

impl Ports {
    pub(super) fn new(mut config: ModelConfig, signature: Option<Signature>, given: TensorMap) -> Result<Self, String> {
        let Signature { inputs, outputs } = signature.unwrap_or_default();
        let batch_dims = usize::from(config.max_batch_size > 0);
        let dims = |spec: &TensorSpec| spec.shape.iter().flatten().copied().skip(batch_dims).collect::<Vec<_>>();
        if config.input.is_empty() {
            config.input.extend(inputs.iter().filter(|spec| spec.need != Need::Unlisted).map(|spec| {
                let mut input = Input::new(&spec.name, spec.datatype, dims(spec));
                input.optional = spec.need == Need::Optional;
                input
            }));
        }
        if config.output.is_empty() {
            config.output.extend(outputs.iter().map(|spec| Output::new(&spec.name, spec.datatype, dims(spec))));
        }
        let names: Vec<_> = config.input.iter().map(|input| input.name.as_str()).collect();
        if let Some((name, _)) = given.iter().find(|(name, _)| !names.contains(name)) {
            return Err(format!("the kit was given an input {name:?}, but the model has {names:?}"));
        }
        match config.problems().first() {
            Some(problem) => Err(problem.to_string()),
            None if config.output.is_empty() => Err("neither the config nor the signature lists an output".into()),
            None => Ok(Self { config, given }),
        }
    }

    pub(super) fn config(&self) -> &ModelConfig {
        &self.config
    }

    pub(super) fn max_rows(&self) -> usize {
        self.config.max_batch_size as usize
    }

    pub(super) fn has_required_input(&self) -> bool {
        self.config.input.iter().any(|input| !input.optional)
    }

    /// A request of one row.
    pub(super) fn sample(&self, variable_size: usize, seed: u64) -> Result<TensorMap, TensorError> {
        let sample = |(index, input): (u64, &Input)| {
            if let Some(given) = self.given.get(&input.name) {
                return Ok((input.name.clone(), given.clone()));
            }
            let sizes = self.whole_shape(input.model_dims(), 1).into_iter();
            let shape: Vec<_> = sizes.map(|size| usize::try_from(size).unwrap_or(variable_size)).collect();
            let datatype = input.data_type.unwrap_or(DataType::Bytes);
            Ok((input.name.clone(), Tensor::sample(datatype, shape, seed << 32 | index)?))
        };
        (0..).zip(&self.config.input).map(sample).collect()
    }

    /// A batch that asks for every output.
    pub(super) fn batch(
        &self,
        inputs: impl IntoIterator<Item = (impl Into<Arc<str>>, impl Into<Concatenation>)>,
    ) -> Batch {
        Batch::new(inputs, self.config.output.iter().map(|output| output.name.as_str()))
    }

    /// Returns the outputs that the config lists.
    pub(super) fn check_outputs(&self, produced: &TensorMap, rows: usize) -> Result<TensorMap, String> {
        let check = |output: &Output| {
            let (name, expected) = (&output.name, self.whole_shape(output.model_dims(), rows));
            let tensor = produced.require(name).map_err(|error| error.to_string())?;
            let (datatype, shape) = (tensor.datatype(), tensor.shape());
            let sizes_fit = shape.iter().zip(&expected).all(|(&size, &fixed)| fixed < 0 || size as i64 == fixed);
            if Some(datatype) == output.data_type && shape.len() == expected.len() && sizes_fit {
                return Ok((name.clone(), tensor.clone()));
            }
            let wanted = output.data_type.unwrap_or(datatype);
            Err(format!("output {name:?} should be {wanted} {expected:?}, but is {datatype} {shape:?}"))
        };
        self.config.output.iter().map(check).collect()
    }

    fn whole_shape(&self, dims: &[i64], rows: usize) -> Vec<i64> {
        (self.max_rows() > 0).then_some(rows as i64).into_iter().chain(dims.iter().copied()).collect()
    }
}
