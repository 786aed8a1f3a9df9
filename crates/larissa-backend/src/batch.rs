use std::sync::{Arc, OnceLock};

use larissa_tensor::{Concatenation, Tensor, TensorMap};

use crate::BackendError;

/// One or more requests, as one tensor for each input.
///
/// Types and shapes have been checked against the config, and `reshape` has been applied.
#[derive(Clone, Debug)]
pub struct Batch {
    pieces: Vec<(Arc<str>, Concatenation)>,
    merged: OnceLock<TensorMap>,
    wanted_outputs: Vec<Arc<str>>,
}

impl Batch {
    /// Makes a batch out of tensors or concatenations. Outside the engine, this is how to call an
    /// [`Instance`](crate::Instance) directly.
    pub fn new(
        inputs: impl IntoIterator<Item = (impl Into<Arc<str>>, impl Into<Concatenation>)>,
        wanted_outputs: impl IntoIterator<Item = impl Into<Arc<str>>>,
    ) -> Self {
        Self {
            pieces: inputs.into_iter().map(|(name, input)| (name.into(), input.into())).collect(),
            merged: OnceLock::new(),
            wanted_outputs: wanted_outputs.into_iter().map(Into::into).collect(),
        }
    }

    /// Every input. An optional one that the callers left out is absent.
    pub fn inputs(&self) -> &TensorMap {
        self.merged
            .get_or_init(|| self.pieces.iter().map(|(name, input)| (Arc::clone(name), input.to_tensor())).collect())
    }

    /// Every input, before its requests' rows are copied together.
    pub fn pieces(&self) -> impl ExactSizeIterator<Item = (&str, &Concatenation)> + Clone {
        self.pieces.iter().map(|(name, input)| (&**name, input))
    }

    /// The input of this name.
    pub fn input(&self, name: &str) -> Result<&Tensor, BackendError> {
        Ok(self.inputs().require(name)?)
    }

    /// The outputs that some caller asked for. The others need not be computed.
    pub fn wanted_outputs(&self) -> &[Arc<str>] {
        &self.wanted_outputs
    }

    /// Whether this is one of the [wanted outputs](Self::wanted_outputs).
    pub fn wants(&self, output: &str) -> bool {
        self.wanted_outputs.iter().any(|wanted| **wanted == *output)
    }
}
