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

impl ServerMetadata {
    /// A server with no extensions yet.
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        Self { name: name.into(), version: version.into(), extensions: Vec::new() }
    }

    /// Adds to [`extensions`](Self::extensions).
    pub fn with_extension(mut self, extension: impl Into<String>) -> Self {
        self.extensions.push(extension.into());
        self
    }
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

impl ModelMetadata {
    /// A model with no versions or tensors yet.
    pub fn new(name: impl Into<String>, platform: impl Into<String>) -> Self {
        Self { name: name.into(), platform: platform.into(), ..Self::default() }
    }

    /// Adds to [`inputs`](Self::inputs).
    pub fn with_input(mut self, input: TensorMetadata) -> Self {
        self.inputs.push(input);
        self
    }

    /// Adds to [`outputs`](Self::outputs).
    pub fn with_output(mut self, output: TensorMetadata) -> Self {
        self.outputs.push(output);
        self
    }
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
