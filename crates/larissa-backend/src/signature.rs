use larissa_tensor::DataType;

/// The tensors that a model's own files declare.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signature {
    /// What the model takes.
    pub inputs: Vec<TensorSpec>,
    /// What the model gives.
    pub outputs: Vec<TensorSpec>,
}

impl Signature {
    /// Lists a model's tensors.
    pub fn new(inputs: impl IntoIterator<Item = TensorSpec>, outputs: impl IntoIterator<Item = TensorSpec>) -> Self {
        Self { inputs: inputs.into_iter().collect(), outputs: outputs.into_iter().collect() }
    }
}

/// One tensor of a [`Signature`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TensorSpec {
    /// Its name in the model.
    pub name: String,
    /// The type of its elements.
    pub datatype: DataType,
    /// Its whole shape, with any batch dimension, where -1 means any size. `None` if even the rank is unknown.
    pub shape: Option<Vec<i64>>,
    /// Whether the model runs without this input.
    pub optional: bool,
}

impl TensorSpec {
    /// A tensor that is not optional.
    pub fn new(name: impl Into<String>, datatype: DataType, shape: impl Into<Option<Vec<i64>>>) -> Self {
        Self { name: name.into(), datatype, shape: shape.into(), optional: false }
    }
}
