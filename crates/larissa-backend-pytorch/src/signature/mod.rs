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
pub(crate) fn of(config: &ModelConfig, written: &ModelConfig) -> Signature {
    let batched = config.max_batch_size > 0;
    let spec = |name: &str, datatype: Option<DataType>, dims: &[i64], is_written: bool| {
        let shape = batched.then_some(-1).into_iter().chain(dims.iter().copied()).collect::<Vec<_>>();
        // The file does not vouch for shapes that the config gave, and a free first size would turn batching on.
        TensorSpec::new(name, datatype.unwrap_or(DataType::Bytes), (batched || !is_written).then_some(shape))
    };
    let input = |input: &Input| {
        let need = if input.optional { Need::Optional } else { Need::Required };
        spec(&input.name, input.data_type, input.model_dims(), !written.input.is_empty()).with_need(need)
    };
    let output = |out: &Output| spec(&out.name, out.data_type, out.model_dims(), !written.output.is_empty());
    Signature::new(config.input.iter().map(input), config.output.iter().map(output))
}
