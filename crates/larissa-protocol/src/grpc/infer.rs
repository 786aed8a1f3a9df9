use std::collections::BTreeMap;

use bytes::Bytes;

use super::pb::infer_parameter::ParameterChoice;
use super::pb::model_infer_request::{InferInputTensor, InferRequestedOutputTensor};
use super::pb::model_infer_response::InferOutputTensor;
use super::{pb, tensor};
use crate::{InferRequest, InferResponse, NamedTensor, Parameter, Parameters, ProtocolError, RequestedOutput};

type WireParameters = BTreeMap<String, pb::InferParameter>;

/// The model's name and version are not carried over.
impl TryFrom<pb::ModelInferRequest> for InferRequest {
    type Error = ProtocolError;

    fn try_from(request: pb::ModelInferRequest) -> Result<Self, ProtocolError> {
        let output = |output: InferRequestedOutputTensor| {
            Ok(RequestedOutput { name: output.name, parameters: read_parameters(output.parameters)? })
        };
        Ok(Self {
            id: request.id,
            parameters: read_parameters(request.parameters)?,
            inputs: read_tensors("input", request.inputs.into_iter(), request.raw_input_contents)?,
            outputs: request.outputs.into_iter().map(output).collect::<Result<_, ProtocolError>>()?,
        })
    }
}

/// The model's name and version are left empty.
impl From<InferRequest> for pb::ModelInferRequest {
    fn from(request: InferRequest) -> Self {
        let output = |RequestedOutput { name, parameters }| InferRequestedOutputTensor {
            name,
            parameters: write_parameters(parameters),
        };
        let (inputs, raw_input_contents) = request.inputs.into_iter().map(write_tensor).unzip();
        Self {
            id: request.id,
            parameters: write_parameters(request.parameters),
            inputs,
            outputs: request.outputs.into_iter().map(output).collect(),
            raw_input_contents,
            ..Self::default()
        }
    }
}

impl TryFrom<pb::ModelInferResponse> for InferResponse {
    type Error = ProtocolError;

    fn try_from(response: pb::ModelInferResponse) -> Result<Self, ProtocolError> {
        let outputs =
            response.outputs.into_iter().map(|InferOutputTensor { name, datatype, shape, parameters, contents }| {
                InferInputTensor { name, datatype, shape, parameters, contents }
            });
        Ok(Self {
            id: response.id,
            model_name: response.model_name,
            model_version: response.model_version,
            parameters: read_parameters(response.parameters)?,
            outputs: read_tensors("output", outputs, response.raw_output_contents)?,
        })
    }
}

impl From<InferResponse> for pb::ModelInferResponse {
    fn from(response: InferResponse) -> Self {
        let as_output = |(InferInputTensor { name, datatype, shape, parameters, contents }, raw)| {
            (InferOutputTensor { name, datatype, shape, parameters, contents }, raw)
        };
        let (outputs, raw_output_contents) = response.outputs.into_iter().map(write_tensor).map(as_output).unzip();
        Self {
            model_name: response.model_name,
            model_version: response.model_version,
            id: response.id,
            parameters: write_parameters(response.parameters),
            outputs,
            raw_output_contents,
        }
    }
}

fn read_tensors(
    role: &'static str,
    tensors: impl ExactSizeIterator<Item = InferInputTensor>,
    raw: Vec<Bytes>,
) -> Result<Vec<NamedTensor>, ProtocolError> {
    if !raw.is_empty() && raw.len() != tensors.len() {
        let names: Vec<_> = tensors.take(16).map(|tensor| format!("{:.80}", tensor.name)).collect();
        let message = format!("raw_{role}_contents has {} entries; it needs one for each {role}: {names:?}", raw.len());
        return Err(ProtocolError::Message(message));
    }
    let mut raw = raw.into_iter();
    let read = |wire: InferInputTensor| match tensor::read(&wire.datatype, &wire.shape, wire.contents, raw.next()) {
        Ok(tensor) => Ok(NamedTensor { name: wire.name, tensor, parameters: read_parameters(wire.parameters)? }),
        Err(problem) => Err(ProtocolError::tensor(role, &wire.name, problem)),
    };
    tensors.map(read).collect()
}

fn write_tensor(NamedTensor { name, tensor, parameters }: NamedTensor) -> (InferInputTensor, Bytes) {
    let wire = InferInputTensor {
        name,
        datatype: tensor.datatype().name().to_owned(),
        shape: tensor.shape().iter().map(|&size| size as i64).collect(),
        parameters: write_parameters(parameters),
        contents: None,
    };
    (wire, tensor.as_bytes().clone())
}

fn read_parameters(parameters: WireParameters) -> Result<Parameters, ProtocolError> {
    let read = |(name, wire): (String, pb::InferParameter)| {
        let value = match wire.parameter_choice.ok_or_else(|| ProtocolError::parameter(&name, "it has no value"))? {
            ParameterChoice::BoolParam(value) => Parameter::Bool(value),
            ParameterChoice::Int64Param(value) => Parameter::Int(value),
            ParameterChoice::Uint64Param(value) => Parameter::Uint(value),
            ParameterChoice::DoubleParam(value) => Parameter::Float(value),
            ParameterChoice::StringParam(value) => Parameter::String(value),
        };
        Ok((name, value))
    };
    parameters.into_iter().map(read).collect()
}

fn write_parameters(parameters: Parameters) -> WireParameters {
    parameters.into_iter().map(|(name, value)| (name, value.into())).collect()
}

impl From<Parameter> for pb::InferParameter {
    fn from(parameter: Parameter) -> Self {
        let choice = match parameter {
            Parameter::Bool(value) => ParameterChoice::BoolParam(value),
            Parameter::Int(value) => ParameterChoice::Int64Param(value),
            Parameter::Uint(value) => ParameterChoice::Uint64Param(value),
            Parameter::Float(value) => ParameterChoice::DoubleParam(value),
            Parameter::String(value) => ParameterChoice::StringParam(value),
            other => ParameterChoice::StringParam(serde_json::to_string(&other).unwrap_or_default()),
        };
        Self { parameter_choice: Some(choice) }
    }
}
