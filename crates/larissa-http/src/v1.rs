//! KServe's V1 protocol, for models that list their tensors.

use futures_util::{StreamExt, TryStreamExt};
use http::{HeaderMap, StatusCode};
use larissa_api::{Api, ApiError, Status};
use larissa_engine::{Model, Parameter};
use larissa_protocol::rest::{self, Layout};
use larissa_protocol::{InferRequest, InferResponse, NamedTensor, TensorMetadata};
use serde_json::json;

use crate::body::{self, RequestBody};
use crate::offload::{LARGE_OUTPUT, offload};
use crate::response::{self, Failure, JSON, Response, json};

/// Instances that do not fit one batch are run in parts, this many at once.
const PARTS_AT_ONCE: usize = 8;
const MOST_PARTS: usize = 65_536;

pub(crate) fn list(api: &Api) -> Response {
    let mut names: Vec<_> = api.engine().models().iter().map(|model| model.name().to_owned()).collect();
    names.dedup();
    json(&json!({"models": names}))
}

pub(crate) fn readiness(api: &Api, name: &str, version: Option<&str>) -> Result<Response, Failure> {
    match api.model_readiness(name, version) {
        Ok(()) => Ok(json(&json!({"name": name, "ready": true}))),
        Err(error) if error.status() == Status::Unavailable => {
            let mut response = json(&json!({"name": name, "ready": false, "error": error.to_string()}));
            *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
            Ok(response)
        }
        Err(error) => Err(error.into()),
    }
}

pub(crate) async fn predict(
    api: &Api,
    model: &Model,
    headers: &HeaderMap,
    body: &mut impl RequestBody,
    limit: usize,
) -> Result<Response, Failure> {
    let target = model.clone();
    let parts = body::decode_text(api, headers, body, limit, move |text| {
        let inputs = larissa_api::input_metadata(&target);
        let parts =
            rest::decode_v1(text, &inputs).map_err(|error| error.to_string()).and_then(|(mut request, layout)| {
                check_signature(&mut request, &target)?;
                divide(request, layout, &inputs, target.config().max_batch_size as usize)
            });
        parts.map_err(|why| ApiError::invalid(target.name(), why))
    });
    let run = |(request, layout)| async move {
        let response = api.infer(model, request, headers, None).await?;
        Ok::<_, ApiError>((with_scalars(response, model), layout))
    };
    let answers: Vec<_> =
        futures_util::stream::iter(parts.await?).map(run).buffered(PARTS_AT_ONCE).try_collect().await?;

    let outputs = answers.iter().flat_map(|(response, _)| &response.outputs);
    let (bytes, name) = (outputs.map(|output| output.tensor.as_bytes().len()).sum::<usize>(), model.name().to_owned());
    offload(bytes > LARGE_OUTPUT, move || {
        let text = rest::encode_v1(&answers).map_err(|error| ApiError::invalid(&name, error))?;
        Ok(response::ok(JSON, vec![text.into()]))
    })
    .await
}

/// A SavedModel is served with one of its signatures, and a caller who wants another must not get this one's answer.
fn check_signature(request: &mut InferRequest, model: &Model) -> Result<(), String> {
    let config = model.config();
    let served = config.parameter("TF_SIGNATURE_DEF").unwrap_or("serving_default");
    match request.parameters.remove("signature_name") {
        Some(Parameter::String(asked)) if asked != served && config.platform == "tensorflow_savedmodel" => {
            Err(format!(
                "it serves the signature {served:?}, not {asked:.200?}; the parameter TF_SIGNATURE_DEF in its config chooses"
            ))
        }
        _ => Ok(()),
    }
}

/// V2 shows a scalar as one element, and V1 has no need to.
fn with_scalars(mut response: InferResponse, model: &Model) -> InferResponse {
    let scalars = model.config().output.iter().filter(|output| output.model_dims().is_empty());
    for scalar in scalars {
        for NamedTensor { tensor, .. } in response.outputs.iter_mut().filter(|output| output.name == scalar.name) {
            if let Some(Ok(bare)) = tensor.shape().strip_suffix(&[1]).map(|shape| tensor.clone().reshape(shape)) {
                *tensor = bare;
            }
        }
    }
    response
}

/// Into requests that the model can take: V1's callers do not know its `max_batch_size`.
fn divide(
    mut request: InferRequest,
    layout: Layout,
    inputs: &[TensorMetadata],
    max_batch_size: usize,
) -> Result<Vec<(InferRequest, Layout)>, String> {
    let Layout::Rows(rows) = layout else { return Ok(vec![(request, layout)]) };
    let first = request.inputs.first().and_then(|it| Some((it, inputs.iter().find(|input| input.name == it.name)?)));
    let (has_rows, most) = match first.map(|(given, input)| (given.tensor.shape().len(), &input.shape[..])) {
        _ if max_batch_size > 0 => (true, max_batch_size),
        Some((rank, shape)) if rank > shape.len() => (false, 1),
        Some((_, [1, ..])) => (true, 1),
        _ => (true, rows),
    };
    if rows.div_ceil(most) > MOST_PARTS {
        return Err(format!("it takes at most {} instances in one request, not {rows}", most * MOST_PARTS));
    }
    let sizes: Vec<_> = (0..rows).step_by(most).map(|start| most.min(rows - start)).collect();
    if sizes.len() * request.parameters.len() > MOST_PARTS {
        return Err(format!("{rows} instances are too many to send with {} parameters", request.parameters.len()));
    }
    let tensors = std::mem::take(&mut request.inputs);
    let layout_of = |size| if has_rows { Layout::Rows(size) } else { Layout::Single };
    let mut parts: Vec<_> = sizes.iter().map(|&size| (request.clone(), layout_of(size))).collect();
    for NamedTensor { name, tensor, .. } in tensors {
        let misfit = |error| format!("input {name:?}: {error}");
        for ((part, _), piece) in parts.iter_mut().zip(tensor.split(&sizes).map_err(misfit)?) {
            let shape = piece.shape()[usize::from(!has_rows)..].to_vec();
            part.inputs.push(NamedTensor::new(&name, piece.reshape(shape).map_err(misfit)?));
        }
    }
    Ok(parts)
}
