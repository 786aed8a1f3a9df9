use std::fmt;

use candle_core::Device;
use candle_nn::VarBuilder;
use larissa_backend::LoadContext;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::weights::{self, read_json};
use crate::{Error, Result};

pub(crate) const CONFIG_FILE: &str = "config.json";

/// A version folder's `config.json` and weights.
pub struct Checkpoint<'a> {
    context: &'a LoadContext,
    config: Map<String, Value>,
    weights: VarBuilder<'static>,
}

impl<'a> Checkpoint<'a> {
    pub(crate) fn read_config(context: &LoadContext) -> Result<Map<String, Value>> {
        read_json(&context.version_folder().join(CONFIG_FILE))
    }

    pub(crate) fn open(context: &'a LoadContext, config: Map<String, Value>, device: &Device) -> Result<Self> {
        Ok(Self { context, config, weights: weights::map(context, device)? })
    }

    /// The whole of `config.json`.
    pub fn config<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.config).map_err(|error| Error::internal(format_args!("{CONFIG_FILE}: {error}")))
    }

    /// One field of `config.json`. Ask for an `Option` if it may be absent or null.
    pub fn field<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        let value = self.config.get(key);
        T::deserialize(value.unwrap_or(&Value::Null)).map_err(|error| match value {
            Some(_) => Error::internal(format_args!("{key:?} in {CONFIG_FILE}: {error}")),
            None => Error::internal(format_args!("{CONFIG_FILE} has no {key:?}")),
        })
    }

    /// Reads weights onto the model's device, as `F32` unless [`to_dtype`](VarBuilder::to_dtype) says otherwise.
    pub fn weights(&self) -> VarBuilder<'_> {
        self.weights.clone()
    }

    /// The folder, the `config.pbtxt` and its parameters.
    pub fn context(&self) -> &LoadContext {
        self.context
    }
}

impl fmt::Debug for Checkpoint<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checkpoint").field("folder", &self.context.version_folder()).finish_non_exhaustive()
    }
}
