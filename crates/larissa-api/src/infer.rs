use std::time::Instant;

use larissa_engine::{Model, Request, Response};
use larissa_protocol::{InferRequest, InferResponse, NamedTensor, ProtocolError};

use crate::ApiError;

/// The one name with Triton's reserved prefix that its own client sends.
const EMPTY_FINAL_RESPONSE: &str = "triton_enable_empty_final_response";

/// Runs a V2 request. Dropping the future cancels it.
pub async fn infer(model: &Model, request: InferRequest, deadline: Option<Instant>) -> Result<InferResponse, ApiError> {
    let (request, envelope) = translate(model, request).map_err(|error| ApiError::invalid(model.name(), error))?;
    Ok(fill(envelope, model.infer(request.deadline(deadline)).await?))
}

/// The engine's form of a request, and a response to it that has no outputs yet.
fn translate(model: &Model, v2: InferRequest) -> Result<(Request, InferResponse), ProtocolError> {
    if let Some(name) = v2.parameters.keys().find(|name| name.starts_with("triton_") && *name != EMPTY_FINAL_RESPONSE) {
        let (name, problem) = (format!("{name:.200}"), "names that start with triton_ are reserved".to_owned());
        return Err(ProtocolError::Parameter { name, problem });
    }
    let tensor_parameters = v2.inputs.iter().map(|t| &t.parameters).chain(v2.outputs.iter().map(|t| &t.parameters));
    if tensor_parameters.into_iter().any(|parameters| parameters.contains_key("shared_memory_region")) {
        return Err(ProtocolError::Message("shared memory is not supported; send tensors in the message".to_owned()));
    }
    let mut request = Request::new().priority(v2.priority()?).timeout(v2.timeout()?);
    for input in v2.inputs {
        request = request.input(input.name, input.tensor);
    }
    for output in v2.outputs {
        request = match output.classification()? {
            Some(count) => request.top_classes(output.name, count),
            None => request.output(output.name),
        };
    }
    let mut envelope = InferResponse::new(model.name(), model.version());
    envelope.id = v2.id;
    Ok((request, envelope))
}

fn fill(mut envelope: InferResponse, response: Response) -> InferResponse {
    envelope.outputs = response.outputs.into_iter().map(|(name, tensor)| NamedTensor::new(&*name, tensor)).collect();
    envelope
}
