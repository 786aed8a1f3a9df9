//! What a server's answer, or the lack of one, means.

use std::ops::Range;
use std::time::{Duration, SystemTime};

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
    let json = serde_json::from_str::<serde_json::Value>(&body).unwrap_or_default();
    let googles = || json["error"]["errors"][0]["reason"].as_str();
    let code = header(&response, "x-error-code").or_else(|| element("<Code>")).or_else(googles).filter(is_word);
    // Between an opt-in region and another, S3 may name the bucket's only in its message.
    let constraint = || match element("<Message>The ")?.split_once(" location constraint")?.0 {
        "unspecified" => Some("us-east-1"),
        region => Some(region),
    };
    let region = header(&response, "x-amz-bucket-region").or_else(|| element("<Region>")).or_else(constraint);
    let region = region.filter(is_word);
    let (kind, advice) = meaning(status.as_u16(), code.unwrap_or_default(), region);
    let wait = asked_wait(&response).filter(|wait| kind == Kind::Passing && !wait.is_zero());

    let mut message = format!("{} answered {status}", host(response.url()));
    message.extend(code.map(|code| format!(" ({code})")));
    message.extend(wait.map(|wait| format!(", and asked for a pause of {} s", wait.as_secs())));
    message.extend(advice.map(|advice| format!("; {advice}")));
    let mut fault = if matches!(status.as_u16(), 412 | 416) { Fault::changed() } else { Fault::new(kind, message) };
    fault.wait = wait;
    Err(fault)
}

/// Gives advice too, where the status alone would point to the wrong fix.
fn meaning(status: u16, code: &str, region: Option<&str>) -> (Kind, Option<&'static str>) {
    let kind = match (status, code, region) {
        (301 | 302 | 307, _, Some(region))
        | (400, "AuthorizationHeaderMalformed" | "IllegalLocationConstraintException", Some(region)) => {
            Kind::Elsewhere(region.to_owned())
        }
        (_, "IllegalLocationConstraintException" | "PermanentRedirect", _) => {
            return (Kind::Lasting, Some("set AWS_REGION to the bucket's region"));
        }
        (_, "InvalidObjectState" | "BlobArchived", _) => {
            return (Kind::Lasting, Some("restore it from the archive tier"));
        }
        (_, "RequestTimeTooSkewed", _) => return (Kind::Lasting, Some("set this machine's clock")),
        // S3 and STS give these the status of a bad request.
        (400, "RequestTimeout" | "Throttling" | "ThrottlingException" | "IDPCommunicationError", _) => Kind::Passing,
        (401 | 403, ..) | (400, "ExpiredToken" | "InvalidToken", _) | (409, "PublicAccessNotPermitted", _) => {
            Kind::Denied
        }
        (404, ..) => Kind::Missing,
        (408 | 429 | 500 | 502.., ..) => Kind::Passing,
        (400..500, ..) => Kind::Rejected,
        _ => Kind::Lasting,
    };
    (kind, None)
}

fn asked_wait(response: &Response) -> Option<Duration> {
    // The Hub sends `RateLimit: "api";r=0;t=55` with every answer, so it counts only when no requests remain.
    let limits = header(response, "ratelimit").filter(|_| response.status() == StatusCode::TOO_MANY_REQUESTS);
    let reset = |limit: &str| {
        let number = |name| limit.split(';').find_map(|part| part.trim().strip_prefix(name)?.parse::<u64>().ok());
        // The time is rounded down.
        number("t=").filter(|_| number("r=") == Some(0)).map(|seconds| Duration::from_secs(seconds.saturating_add(1)))
    };
    limits.and_then(|limits| limits.split(',').filter_map(reset).max()).or_else(|| {
        let text = header(response, "retry-after")?;
        let until = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
        text.parse().ok().map(Duration::from_secs).or_else(until)
    })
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

/// Checks that the body has this range, or else the whole, of a file of `size` bytes. Gives how much comes before it.
pub(super) fn check_extent(response: &Response, range: Option<Range<u64>>, size: u64) -> Result<u64, Fault> {
    if header(response, "x-goog-stored-content-encoding") == Some("gzip") {
        return Err(Fault::lasting("it is stored with Content-Encoding: gzip; upload it uncompressed"));
    }
    let (is_as_listed, before) = match range.unwrap_or(0..size) {
        Range { start, end } if response.status() == StatusCode::PARTIAL_CONTENT => {
            (header(response, CONTENT_RANGE.as_str()) == Some(&format!("bytes {start}-{}/{size}", end - 1)), 0)
        }
        // A cache in front of the Hub may answer a resumed download with the whole file.
        Range { start, end } if end == size => (response.content_length().is_none_or(|length| length == size), start),
        _ => return Err(Fault::lasting(format_args!("{} does not honour range requests", host(response.url())))),
    };
    if is_as_listed { Ok(before) } else { Err(Fault::changed()) }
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
