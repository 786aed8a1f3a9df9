use http::HeaderMap;
use larissa_api::{Api, ApiError, Status};
pub(crate) use larissa_api::{RequestBody, discard_body as discard, read_body as read};
use serde::de::DeserializeOwned;

use crate::coding::Coding;
use crate::offload::{LARGE_TEXT, offload};
use crate::response::Failure;

/// For the calls that carry no tensors or files.
pub(crate) const SMALL: usize = 1 << 20;

/// Reads a body of JSON, decompresses it and has it decoded, off the I/O thread if that may take long.
pub(crate) async fn decode_text<T: Send + 'static>(
    api: &Api,
    headers: &HeaderMap,
    body: &mut impl RequestBody,
    limit: usize,
    decode: impl FnOnce(&[u8]) -> Result<T, ApiError> + Send + 'static,
) -> Result<T, Failure> {
    let (coding, bytes) = (Coding::of_request(headers)?, read(body, limit, 0).await?);
    let limits = api.limits();
    offload(coding.is_some() || bytes.len() > LARGE_TEXT, move || {
        let text = match coding {
            Some(coding) if !bytes.is_empty() => coding.decompress(&bytes, limit)?,
            _ => bytes,
        };
        limits.check_nesting(&text)?;
        Ok(decode(&text)?)
    })
    .await
}

/// No body at all asks for the defaults.
pub(crate) async fn read_json<T: DeserializeOwned + Default + Send + 'static>(
    api: &Api,
    headers: &HeaderMap,
    body: &mut impl RequestBody,
    limit: usize,
) -> Result<T, Failure> {
    let decode = |text: &[u8]| {
        if text.trim_ascii().is_empty() {
            return Ok(T::default());
        }
        serde_json::from_slice(text.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(text)).map_err(|error| {
            ApiError::new(Status::InvalidArgument, format_args!("the body: {:.500}", error.to_string()))
        })
    };
    decode_text(api, headers, body, limit, decode).await
}
