use std::collections::BTreeMap;

use candle_core::{Device, Tensor};
use larissa_backend::{Batch, Signature};

use crate::{Error, Result, convert};

/// A Candle model with its weights loaded. All of a model's instances call the same one, possibly at once.
pub trait Network: Send + Sync + 'static {
    /// The tensors that it takes and gives. Without this, `config.pbtxt` must list them.
    fn signature(&self) -> Option<Signature> {
        None
    }

    /// Computes at least the [wanted outputs](Batch::wanted_outputs), with as many rows as the inputs have.
    fn forward(&self, inputs: &Inputs) -> Result<Outputs>;
}

/// Tensors by name, on any device.
#[derive(Clone, Debug, Default)]
pub struct Outputs(BTreeMap<String, Tensor>);

impl Outputs {
    /// None yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one, in place of any with the same name.
    pub fn insert(&mut self, name: impl Into<String>, tensor: Tensor) {
        self.0.insert(name.into(), tensor);
    }

    /// The one with this name.
    pub fn get(&self, name: &str) -> Option<&Tensor> {
        self.0.get(name)
    }
}

impl<Name: Into<String>> FromIterator<(Name, Tensor)> for Outputs {
    fn from_iter<I: IntoIterator<Item = (Name, Tensor)>>(tensors: I) -> Self {
        Self(tensors.into_iter().map(|(name, tensor)| (name.into(), tensor)).collect())
    }
}

impl<Name: Into<String>, const N: usize> From<[(Name, Tensor); N]> for Outputs {
    fn from(tensors: [(Name, Tensor); N]) -> Self {
        tensors.into_iter().collect()
    }
}

/// One batch, on its way to a [`Network`].
#[derive(Debug)]
pub struct Inputs<'a> {
    pub(crate) batch: &'a Batch,
    pub(crate) device: &'a Device,
}

impl Inputs<'_> {
    /// Copies an input to the model's device. `BOOL` becomes `U8`; Candle has no `BYTES`, `INT8`, `UINT16` or `UINT64`.
    pub fn tensor(&self, name: &str) -> Result<Tensor> {
        self.optional(name)?.ok_or_else(|| missing(name))
    }

    /// As [`tensor`](Self::tensor), for an input that callers may leave out.
    pub fn optional(&self, name: &str) -> Result<Option<Tensor>> {
        self.batch.inputs().get(name).map(|tensor| convert::to_candle(name, tensor, self.device)).transpose()
    }

    /// The batch in host memory, for reading strings or checking values.
    pub fn batch(&self) -> &Batch {
        self.batch
    }

    /// Where the model's weights are.
    pub fn device(&self) -> &Device {
        self.device
    }
}

pub(crate) fn missing(input: &str) -> Error {
    Error::invalid_input(format_args!("input {input:?} is missing"))
}
