use std::collections::BTreeMap;
use std::time::Duration;

use larissa_tensor::Tensor;
use serde::{Deserialize, Serialize};

use crate::parameters::{count, flag, mismatch};
use crate::{Parameter, Parameters, ProtocolError, Role, SharedRange, SharedTensor};

/// An inference request. The model's name and version travel beside it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InferRequest {
    /// Sent back in the response. Empty means none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub id: String,
    /// Settings for this request.
    #[serde(default, skip_serializing_if = "Parameters::is_empty")]
    pub parameters: Parameters,
    /// The tensors to run on.
    pub inputs: Vec<NamedTensor>,
    /// Further inputs, which are in shared memory. The codecs list them with the others, but serde keeps them apart.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shared_inputs: Vec<SharedTensor>,
    /// The outputs wanted. Empty means all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<RequestedOutput>,
}

impl InferRequest {
    /// A request for all outputs.
    pub fn new(inputs: impl IntoIterator<Item = NamedTensor>) -> Self {
        Self { inputs: inputs.into_iter().collect(), ..Self::default() }
    }

    /// Sets [`id`](Self::id).
    pub fn with_id(mut self, id: impl Into<String>) -> Self {
        self.id = id.into();
        self
    }

    /// Sets one of the [`parameters`](Self::parameters).
    pub fn with_parameter(mut self, name: impl Into<String>, value: impl Into<Parameter>) -> Self {
        self.parameters.insert(name.into(), value.into());
        self
    }

    /// The one of [`inputs`](Self::inputs) with this name, or an error that lists the names there are.
    pub fn input(&self, name: &str) -> Result<&Tensor, ProtocolError> {
        find(&self.inputs, Role::Input, name)
    }

    /// The parameter `priority`, where 1 is the highest and 0 means unset.
    pub fn priority(&self) -> Result<Option<u64>, ProtocolError> {
        Ok(count(&self.parameters, "priority")?.filter(|&level| level > 0))
    }

    /// The parameter `timeout`, which is in microseconds, and where 0 means unset.
    pub fn timeout(&self) -> Result<Option<Duration>, ProtocolError> {
        Ok(count(&self.parameters, "timeout")?.filter(|&micros| micros > 0).map(Duration::from_micros))
    }

    /// The parameter `sequence_id`: a number above 0 or a string of up to 1,024 bytes. 0 and `""` mean unset.
    pub fn sequence_id(&self) -> Result<Option<&Parameter>, ProtocolError> {
        match self.parameters.get("sequence_id") {
            None | Some(Parameter::Int(0) | Parameter::Uint(0)) => Ok(None),
            Some(id @ (Parameter::Int(1..) | Parameter::Uint(_))) => Ok(Some(id)),
            Some(id @ Parameter::String(text)) if text.len() <= 1024 => Ok(Some(id).filter(|_| !text.is_empty())),
            Some(other) => Err(mismatch("sequence_id", "an integer of 0 or more, or up to 1024 bytes of text", other)),
        }
    }

    /// A parameter that is true or false, such as `sequence_start`. Unset means false.
    pub fn flag(&self, name: &str) -> Result<bool, ProtocolError> {
        Ok(flag(&self.parameters, name)?.unwrap_or(false))
    }

    /// Which outputs are wanted in binary, by the parameters `binary_data_output` and `binary_data`.
    pub fn binary_outputs(&self) -> Result<BinaryOutputs, ProtocolError> {
        let default = flag(&self.parameters, "binary_data_output")?.unwrap_or(false);
        let mut choice = BinaryOutputs { default, by_name: BTreeMap::new() };
        for output in &self.outputs {
            if let Some(binary) = flag(&output.parameters, "binary_data").map_err(|error| output.blame(error))? {
                choice.by_name.insert(output.name.clone(), binary);
            }
        }
        Ok(choice)
    }
}

/// Which of a response's tensors follow its JSON as raw bytes. The default is none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BinaryOutputs {
    default: bool,
    by_name: BTreeMap<String, bool>,
}

impl BinaryOutputs {
    /// Every one.
    pub fn all() -> Self {
        Self { default: true, by_name: BTreeMap::new() }
    }

    /// Whether the output of this name does.
    pub fn contains(&self, name: &str) -> bool {
        *self.by_name.get(name).unwrap_or(&self.default)
    }
}

/// An input or an output.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NamedTensor {
    /// Its name in the model.
    pub name: String,
    /// Its type, shape and elements.
    pub tensor: Tensor,
    /// Settings for this tensor.
    pub parameters: Parameters,
}

impl NamedTensor {
    /// A tensor with no parameters.
    pub fn new(name: impl Into<String>, tensor: Tensor) -> Self {
        Self { name: name.into(), tensor, parameters: Parameters::new() }
    }
}

/// An output that a request asks for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RequestedOutput {
    /// Its name in the model.
    pub name: String,
    /// Settings for this output.
    #[serde(default, skip_serializing_if = "Parameters::is_empty")]
    pub parameters: Parameters,
}

impl RequestedOutput {
    /// An output with no parameters.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), parameters: Parameters::new() }
    }

    /// The parameter `classification`: how many top classes to send in place of the tensor. 0 means unset.
    pub fn classification(&self) -> Result<Option<usize>, ProtocolError> {
        let classes = count(&self.parameters, "classification").map_err(|error| self.blame(error))?;
        Ok(classes.filter(|&classes| classes > 0).map(|classes| usize::try_from(classes).unwrap_or(usize::MAX)))
    }

    /// Where in shared memory it should be written, if anywhere.
    pub fn shared_range(&self) -> Result<Option<SharedRange>, ProtocolError> {
        SharedRange::from_parameters(&self.parameters).map_err(|error| self.blame(error))
    }

    fn blame(&self, error: ProtocolError) -> ProtocolError {
        ProtocolError::output(&self.name, error)
    }
}

/// The answer to an [`InferRequest`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InferResponse {
    /// The request's id. Empty means none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub id: String,
    /// The model that answered.
    pub model_name: String,
    /// The version that answered. Empty means that the model has no versions.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub model_version: String,
    /// Facts about this response.
    #[serde(default, skip_serializing_if = "Parameters::is_empty")]
    pub parameters: Parameters,
    /// The results.
    pub outputs: Vec<NamedTensor>,
    /// The results that were written to shared memory. The codecs list them with the others, but serde keeps them apart.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shared_outputs: Vec<SharedTensor>,
}

impl InferResponse {
    /// A response with no outputs yet.
    pub fn new(model_name: impl Into<String>, model_version: impl Into<String>) -> Self {
        Self { model_name: model_name.into(), model_version: model_version.into(), ..Self::default() }
    }

    /// Sets [`id`](Self::id).
    pub fn with_id(mut self, id: impl Into<String>) -> Self {
        self.id = id.into();
        self
    }

    /// Adds to [`outputs`](Self::outputs).
    pub fn with_output(mut self, name: impl Into<String>, tensor: Tensor) -> Self {
        self.outputs.push(NamedTensor::new(name, tensor));
        self
    }

    /// The one of [`outputs`](Self::outputs) with this name, or an error that lists the names there are.
    pub fn output(&self, name: &str) -> Result<&Tensor, ProtocolError> {
        find(&self.outputs, Role::Output, name)
    }
}

fn find<'a>(tensors: &'a [NamedTensor], role: Role, name: &str) -> Result<&'a Tensor, ProtocolError> {
    tensors.iter().find(|named| named.name == name).map(|named| &named.tensor).ok_or_else(|| {
        let present: Vec<_> = tensors.iter().take(16).map(|named| format!("{:.80}", named.name)).collect();
        ProtocolError::tensor(role, name, format_args!("it is missing; there are {present:?}"))
    })
}
