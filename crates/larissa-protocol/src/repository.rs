//! The messages of the model repository extension. The model's name travels beside each.

use std::collections::BTreeMap;
use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::ProtocolError;

pub(crate) const CONFIG: &str = "config";
pub(crate) const FILE_PREFIX: &str = "file:";
pub(crate) const UNLOAD_DEPENDENTS: &str = "unload_dependents";

/// Asks which models a server has. The answer is a list of [`IndexEntry`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct IndexRequest {
    /// Whether to list only the versions that are ready.
    pub ready: bool,
}

/// One version of a model. A model that was never loaded has one entry, with only a name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct IndexEntry {
    /// The model.
    pub name: String,
    /// The version.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// Such as `READY`, `LOADING` or `UNAVAILABLE`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub state: String,
    /// Why it is in that state.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

/// Asks for a model to be loaded, or loaded again.
///
/// Its JSON is `{"parameters": {"config": "...", "file:1/model.onnx": "BASE64"}}`.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoadRequest {
    /// A model config as JSON, to use in place of the repository's.
    pub config: Option<String>,
    /// Files to use in place of the repository's, by their path in the model's folder, such as `1/model.onnx`.
    ///
    /// The paths are as the caller wrote them: a server must check them before it writes any file.
    pub files: BTreeMap<String, Bytes>,
}

impl LoadRequest {
    pub(crate) fn unknown(name: &str) -> ProtocolError {
        ProtocolError::parameter(name, format_args!("unknown; expected {CONFIG} or {FILE_PREFIX}VERSION/NAME"))
    }
}

impl fmt::Debug for LoadRequest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes: BTreeMap<_, _> = self.files.iter().map(|(path, contents)| (path, contents.len())).collect();
        formatter.debug_struct("LoadRequest").field("config", &self.config).field("file_sizes", &sizes).finish()
    }
}

/// Asks for a model to be unloaded.
///
/// Its JSON is `{"parameters": {"unload_dependents": true}}`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnloadRequest {
    /// Whether the models that were loaded for its sake, such as an ensemble's steps, go too.
    pub unload_dependents: bool,
}

impl UnloadRequest {
    pub(crate) fn unknown(name: &str) -> ProtocolError {
        ProtocolError::parameter(name, format_args!("unknown; expected {UNLOAD_DEPENDENTS}"))
    }
}
