//! `POST /v2/models/NAME/generate` and `generate_stream`.

use bytes::Bytes;
use futures_util::StreamExt;
use http::header::CACHE_CONTROL;
use http::{HeaderMap, HeaderValue};
use larissa_api::{Api, ApiError, InferStream};
use larissa_engine::Model;
use larissa_protocol::{ErrorBody, InferResponse, rest};

use crate::body::{self, RequestBody};
use crate::response::{self, Failure, JSON, Response};

pub(crate) async fn start(
    api: &Api,
    model: &Model,
    headers: &HeaderMap,
    body: &mut impl RequestBody,
    limit: usize,
) -> Result<InferStream, Failure> {
    let target = model.clone();
    let request = body::decode_text(api, headers, body, limit, move |text| {
        let request = rest::decode_generate(text, &larissa_api::input_metadata(&target));
        request.map_err(|error| ApiError::invalid(target.name(), error))
    });
    Ok(api.infer_stream(model, request.await?, headers, None)?)
}

pub(crate) async fn once(mut responses: InferStream) -> Result<Response, Failure> {
    let (first, second) = (responses.next().await.transpose()?, responses.next().await.transpose()?);
    let (Some(response), None) = (first, second) else {
        let why = "it did not answer exactly once; use generate_stream";
        return Err(ApiError::invalid(&responses.blank().model_name, why).into());
    };
    Ok(response::ok(JSON, vec![encode(&response)?.into()]))
}

/// Server-sent events. An error is the last of them.
pub(crate) fn stream(responses: InferStream) -> Response {
    let events = responses.scan(false, |has_failed, outcome| {
        let event = (!*has_failed).then(|| {
            let json = outcome.and_then(|response| encode(&response)).unwrap_or_else(|error| {
                *has_failed = true;
                serde_json::to_vec(&ErrorBody::new(error.to_string())).unwrap_or_default()
            });
            Bytes::from([b"data: ", &json[..], b"\n\n"].concat())
        });
        std::future::ready(event)
    });
    let mut response = response::streamed("text/event-stream; charset=utf-8", events.boxed());
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    // Otherwise nginx holds events back.
    response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

fn encode(response: &InferResponse) -> Result<Vec<u8>, ApiError> {
    rest::encode_generate(response).map_err(|error| ApiError::invalid(&response.model_name, error))
}
