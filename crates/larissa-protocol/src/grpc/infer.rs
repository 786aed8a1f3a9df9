use std::collections::BTreeMap;

use bytes::Bytes;

use super::pb::infer_parameter::ParameterChoice;
use super::pb::model_infer_request::{InferInputTensor, InferRequestedOutputTensor};
use super::pb::model_infer_response::InferOutputTensor;
use super::{pb, tensor};
use crate::shared_memory::REGION;
use crate::{
    InferRequest, InferResponse, NamedTensor, Parameter, Parameters, ProtocolError, RequestedOutput, Role, SharedRange,
    SharedTensor,
};

type WireParameters = BTreeMap<String, pb::InferParameter>;

/// The model's name and version are not carried over.
impl TryFrom<pb::ModelInferRequest> for InferRequest {
    type Error = ProtocolError;

    fn try_from(request: pb::ModelInferRequest) -> Result<Self, ProtocolError> {
        let output = |output: InferRequestedOutputTensor| {
            Ok(RequestedOutput { name: output.name, parameters: read_parameters(output.parameters)? })
        };
        let (inputs, shared_inputs) = read_tensors(Role::Input, request.inputs, request.raw_input_contents)?;
        Ok(Self {
            id: request.id,
            parameters: read_parameters(request.parameters)?,
            inputs,
            shared_inputs,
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
        let (mut inputs, raw_input_contents): (Vec<_>, _) = request.inputs.into_iter().map(write_tensor).unzip();
        inputs.extend(request.shared_inputs.into_iter().map(write_shared));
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
        let (outputs, shared_outputs) = read_tensors(Role::Output, outputs.collect(), response.raw_output_contents)?;
        Ok(Self {
            id: response.id,
            model_name: response.model_name,
            model_version: response.model_version,
            parameters: read_parameters(response.parameters)?,
            outputs,
            shared_outputs,
        })
    }
}

impl From<InferResponse> for pb::ModelInferResponse {
    fn from(response: InferResponse) -> Self {
        let as_output = |(InferInputTensor { name, datatype, shape, parameters, contents }, raw)| {
            (InferOutputTensor { name, datatype, shape, parameters, contents }, raw)
        };
        // Clients find an output's raw contents by its place, so a shared one has an empty entry.
        let shared = response.shared_outputs.into_iter().map(|output| (write_shared(output), Bytes::new()));
        let outputs = response.outputs.into_iter().map(write_tensor).chain(shared);
        let (outputs, raw_output_contents) = outputs.map(as_output).unzip();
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
    role: Role,
    tensors: Vec<InferInputTensor>,
    raw: Vec<Bytes>,
) -> Result<(Vec<NamedTensor>, Vec<SharedTensor>), ProtocolError> {
    let inline_names = tensors.iter().filter(|tensor| !tensor.parameters.contains_key(REGION)).map(|it| &it.name);
    let has_entry_for_shared = raw.len() == tensors.len();
    if !raw.is_empty() && !has_entry_for_shared && raw.len() != inline_names.clone().count() {
        let names: Vec<_> = inline_names.take(16).map(|name| format!("{name:.80}")).collect();
        let message = format!("raw_{role}_contents has {} entries; it needs one for each {role}: {names:?}", raw.len());
        return Err(ProtocolError::Message(message));
    }
    let (mut raw, mut inline, mut shared) = (raw.into_iter(), Vec::with_capacity(tensors.len()), Vec::new());
    for InferInputTensor { name, datatype, shape, parameters, contents } in tensors {
        let blame = |problem: String| ProtocolError::tensor(role, &name, problem);
        let ((datatype, shape), parameters) =
            (tensor::describe(&datatype, &shape).map_err(blame)?, read_parameters(parameters)?);
        let Some(range) = SharedRange::from_parameters(&parameters).map_err(|error| blame(error.to_string()))? else {
            let tensor = tensor::read(datatype, shape, contents, raw.next()).map_err(blame)?;
            inline.push(NamedTensor { name, tensor, parameters });
            continue;
        };
        let entry = has_entry_for_shared.then(|| raw.next()).flatten();
        if entry.is_some_and(|raw| !raw.is_empty()) || contents.is_some_and(|typed| typed != Default::default()) {
            return Err(blame("it is in shared memory, and has contents too".to_owned()));
        }
        shared.push(SharedTensor { name, datatype, shape, range });
    }
    Ok((inline, shared))
}

fn write_shared(SharedTensor { name, datatype, shape, range }: SharedTensor) -> InferInputTensor {
    let (shape, parameters) =
        (shape.iter().map(|&size| size as i64).collect(), write_parameters(range.to_parameters()));
    InferInputTensor { name, datatype: datatype.name().to_owned(), shape, parameters, contents: None }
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
