//! `POST /v2/models/NAME/infer`.

use bytes::Bytes;
use http::header::CONTENT_ENCODING;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use larissa_api::{Api, ApiError, RequestLimits};
use larissa_engine::Model;
use larissa_protocol::{BinaryOutputs, InferRequest, InferResponse, rest};

use crate::body::{self, RequestBody};
use crate::coding::Coding;
use crate::offload::{LARGE_OUTPUT, LARGE_TEXT, offload};
use crate::raw;
use crate::response::{self, Failure, JSON, Response};

static HEADER_LENGTH: HeaderName = HeaderName::from_static(rest::HEADER_LENGTH);

/// A response smaller than this fits in one packet as it is.
const WORTH_COMPRESSING: usize = 1024;

pub(crate) async fn infer(
    api: &Api,
    model: Model,
    headers: &HeaderMap,
    body: &mut impl RequestBody,
    limit: usize,
) -> Result<Response, Failure> {
    let (coding, header_length) = (Coding::of_request(headers)?, header_length(headers)?);
    let mut bytes = body::read(body, limit, header_length.unwrap_or(0)).await?;
    if let Some(coding) = coding {
        // How large it will turn out cannot be told from here.
        bytes = offload(true, move || coding.decompress(&bytes, limit)).await?;
    }
    let (target, limits, large) = (model.clone(), api.limits(), header_length.unwrap_or(bytes.len()) > LARGE_TEXT);
    let (request, binary) = offload(large, move || Ok(decode(&target, limits, bytes, header_length)?)).await?;

    let response = api.infer(&model, request, headers, None).await?;

    let coding = Coding::for_response(headers);
    let work = response.outputs.iter().filter(|output| coding.is_some() || !binary.contains(&output.name));
    let work: usize = work.map(|output| output.tensor.as_bytes().len()).sum();
    offload(work > LARGE_OUTPUT, move || encode(&response, &binary, coding)).await
}

fn header_length(headers: &HeaderMap) -> Result<Option<usize>, Failure> {
    let parse = |value: &HeaderValue| {
        let text = String::from_utf8_lossy(value.as_bytes());
        text.parse()
            .map_err(|_| Failure::bad_request(format_args!("{HEADER_LENGTH} must be a count of bytes, not {text:.40}")))
    };
    headers.get(&HEADER_LENGTH).map(parse).transpose()
}

fn decode(
    model: &Model,
    limits: RequestLimits,
    body: Bytes,
    header_length: Option<usize>,
) -> Result<(InferRequest, BinaryOutputs), ApiError> {
    if header_length == Some(0) {
        return Ok((raw::request(model, body)?, BinaryOutputs::all()));
    }
    let json = header_length.and_then(|length| body.get(..length)).unwrap_or(&body);
    limits.check_nesting(json).map_err(|why| ApiError::invalid(model.name(), why))?;
    let decoded =
        rest::decode_request(body, header_length).and_then(|request| Ok((request.binary_outputs()?, request)));
    decoded.map(|(binary, request)| (request, binary)).map_err(|error| ApiError::invalid(model.name(), error))
}

fn encode(response: &InferResponse, binary: &BinaryOutputs, coding: Option<Coding>) -> Result<Response, Failure> {
    let encoded = rest::encode_response(response, binary).map_err(|e| ApiError::invalid(&response.model_name, e))?;
    let header_length = encoded.header_length();
    let mut chunks = encoded.into_chunks();
    let coding = coding.filter(|_| chunks.iter().map(Bytes::len).sum::<usize>() >= WORTH_COMPRESSING);
    if let Some(coding) = coding {
        chunks = vec![coding.compress(&chunks).map_err(|e| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, e))?];
    }
    let mut response = response::ok(if header_length.is_some() { "application/octet-stream" } else { JSON }, chunks);
    let headers = response.headers_mut();
    headers.extend(header_length.map(|length| (HEADER_LENGTH.clone(), length.into())));
    headers.extend(coding.map(|coding| (CONTENT_ENCODING, HeaderValue::from_static(coding.name()))));
    Ok(response)
}
