use std::sync::Arc;

use larissa_tensor::{Tensor, TensorMap};

use crate::BackendError;

/// One or more requests, merged into one tensor for each input.
///
/// Types and shapes have been checked against the config, and `reshape` has been applied.
#[derive(Clone, Debug)]
pub struct Batch {
    inputs: TensorMap,
    wanted_outputs: Vec<Arc<str>>,
}

impl Batch {
    /// Makes a batch. Outside the engine, this is how to call an [`Instance`](crate::Instance) directly.
    pub fn new(inputs: impl Into<TensorMap>, wanted_outputs: impl IntoIterator<Item = impl Into<Arc<str>>>) -> Self {
        Self { inputs: inputs.into(), wanted_outputs: wanted_outputs.into_iter().map(Into::into).collect() }
    }

    /// Every input. An optional one that the callers left out is absent.
    pub fn inputs(&self) -> &TensorMap {
        &self.inputs
    }

    /// The input of this name.
    pub fn input(&self, name: &str) -> Result<&Tensor, BackendError> {
        Ok(self.inputs.require(name)?)
    }

    /// The outputs that some caller asked for. The others need not be computed.
    pub fn wanted_outputs(&self) -> &[Arc<str>] {
        &self.wanted_outputs
    }
}
