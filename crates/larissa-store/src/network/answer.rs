//! What a server's answer, or the lack of one, means.

use std::ops::Range;

use http::StatusCode;
use http::header::CONTENT_RANGE;
use reqwest::Response;
use url::{Position, Url};

use crate::address::is_label;
use crate::fault::{Fault, Kind, first_cause};

const MAX_LISTING_BYTES: usize = 64 << 20;

/// Turns a refusal into a fault. Only its code is quoted, since S3's message may repeat the request's token.
pub(crate) async fn accept(mut response: Response) -> Result<Response, Fault> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let body = read_listing(&mut response).await.unwrap_or_default();
    let body = String::from_utf8_lossy(&body);
    let element = |name| Some(body.split_once(name)?.1.split_once('<')?.0);
    let is_word = |text: &&str| text.len() < 64 && is_label(text);
    let code = header(&response, "x-error-code").or_else(|| element("<Code>")).filter(is_word);
    let region = header(&response, "x-amz-bucket-region").or_else(|| element("<Region>")).filter(is_word);
    let kind = match (status.as_u16(), code, region) {
        (301 | 307, _, Some(region)) | (400, Some("AuthorizationHeaderMalformed"), Some(region)) => {
            Kind::Elsewhere(region.to_owned())
        }
        (401 | 403, ..) | (400, Some("ExpiredToken" | "InvalidToken"), _) => Kind::Denied,
        (404, ..) => Kind::Missing,
        (412 | 416, ..) => return Err(Fault::changed()),
        (408 | 429 | 500 | 502.., ..) => Kind::Passing,
        _ => Kind::Lasting,
    };
    let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
    Err(Fault::new(kind, format_args!("{} answered {status}{code}", host(response.url()))))
}

pub(crate) async fn read_listing(response: &mut Response) -> Result<Vec<u8>, Fault> {
    let (host, mut bytes) = (host(response.url()), Vec::new());
    while let Some(chunk) = response.chunk().await.map_err(|cause| broken(&host, &cause))? {
        if bytes.len() + chunk.len() > MAX_LISTING_BYTES {
            return Err(Fault::lasting(format_args!("{host} sent a page of more than 64 MiB")));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// Checks that the body is this range, or else the whole, of a file of `size` bytes.
pub(super) fn check_extent(response: &Response, range: Option<Range<u64>>, size: u64) -> Result<(), Fault> {
    if header(response, "x-goog-stored-content-encoding") == Some("gzip") {
        return Err(Fault::lasting("it is stored with Content-Encoding: gzip; upload it uncompressed"));
    }
    let is_as_listed = match range {
        None => response.content_length().is_none_or(|length| length == size),
        Some(_) if response.status() != StatusCode::PARTIAL_CONTENT => {
            return Err(Fault::lasting(format_args!("{} does not honour range requests", host(response.url()))));
        }
        Some(Range { start, end }) => {
            header(response, CONTENT_RANGE.as_str()) == Some(&format!("bytes {start}-{}/{size}", end - 1))
        }
    };
    if is_as_listed { Ok(()) } else { Err(Fault::changed()) }
}

pub(crate) fn broken(host: &str, error: &reqwest::Error) -> Fault {
    let cause = if error.is_timeout() { "it timed out".to_owned() } else { first_cause(error) };
    if cause.contains("certificate") {
        return Fault::lasting(format_args!("cannot trust {host}: {cause}; SSL_CERT_FILE names the authorities"));
    }
    let what = if error.is_connect() { "cannot connect to" } else { "lost the connection to" };
    // With no cause, the error would quote its URL.
    let cause = if std::error::Error::source(error).is_some() { &cause } else { "the request failed" };
    Fault::new(Kind::Passing, format_args!("{what} {host}: {cause}"))
}

pub(crate) fn host(url: &Url) -> String {
    url[Position::BeforeHost..Position::AfterPort].to_owned()
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}
