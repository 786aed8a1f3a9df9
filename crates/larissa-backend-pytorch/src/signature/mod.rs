//! Works out the tensors that a config leaves out.

mod example;
mod starter;
mod trial;

use larissa_backend::config::{Input, ModelConfig, Output};
use larissa_backend::tensor::DataType;
use larissa_backend::{Need, Signature, TensorSpec};

pub(crate) use self::example::traced_inputs;
pub(crate) use self::trial::tried_outputs;

/// The tensors of a complete config.
pub(crate) fn of(config: &ModelConfig) -> Signature {
    let spec = |name: &str, datatype: Option<DataType>, dims: &[i64]| {
        let shape: Vec<_> = (config.max_batch_size > 0).then_some(-1).into_iter().chain(dims.iter().copied()).collect();
        TensorSpec::new(name, datatype.unwrap_or(DataType::Bytes), shape)
    };
    let input = |input: &Input| {
        let need = if input.optional { Need::Optional } else { Need::Required };
        spec(&input.name, input.data_type, input.model_dims()).with_need(need)
    };
    let output = |output: &Output| spec(&output.name, output.data_type, output.model_dims());
    Signature::new(config.input.iter().map(input), config.output.iter().map(output))
}
