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
    pub need: Need,
    /// The names of this output's classes. They are used where the config has no `label_filename`.
    pub labels: Vec<String>,
}

/// Whether a model runs without an input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Need {
    /// It does not.
    #[default]
    Required,
    /// It does, and auto-complete lists the input as optional.
    Optional,
    /// It does, and only a config that lists the input offers it to callers.
    Unlisted,
}

impl TensorSpec {
    /// A required tensor with no labels.
    pub fn new(name: impl Into<String>, datatype: DataType, shape: impl Into<Option<Vec<i64>>>) -> Self {
        Self { name: name.into(), datatype, shape: shape.into(), need: Need::Required, labels: Vec::new() }
    }

    /// Sets [`need`](Self::need).
    pub fn with_need(mut self, need: Need) -> Self {
        self.need = need;
        self
    }

    /// Sets [`labels`](Self::labels).
    pub fn with_labels(mut self, labels: impl Into<Vec<String>>) -> Self {
        self.labels = labels.into();
        self
    }
}
