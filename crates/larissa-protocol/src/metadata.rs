use larissa_tensor::DataType;
use serde::{Deserialize, Serialize};

/// What a server says of itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ServerMetadata {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// The protocol extensions that it serves.
    #[serde(default)]
    pub extensions: Vec<String>,
}

/// What a server says of a model.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ModelMetadata {
    /// Its name.
    pub name: String,
    /// The versions served.
    pub versions: Vec<String>,
    /// What runs it, such as `onnxruntime_onnx`.
    pub platform: String,
    /// What callers send.
    pub inputs: Vec<TensorMetadata>,
    /// What callers get.
    pub outputs: Vec<TensorMetadata>,
}

/// One of a model's inputs or outputs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TensorMetadata {
    /// Its name.
    pub name: String,
    /// The type of its elements.
    #[serde(with = "crate::tensor_serde::datatype")]
    pub datatype: DataType,
    /// Its shape, with the batch dimension if it has one. -1 means any size.
    pub shape: Vec<i64>,
}

impl TensorMetadata {
    /// Describes a tensor.
    pub fn new(name: impl Into<String>, datatype: DataType, shape: impl Into<Vec<i64>>) -> Self {
        Self { name: name.into(), datatype, shape: shape.into() }
    }
}

/// The body of every HTTP error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ErrorBody {
    /// What went wrong.
    pub error: String,
}

impl ErrorBody {
    /// Wraps a message.
    pub fn new(error: impl Into<String>) -> Self {
        Self { error: error.into() }
    }
}
