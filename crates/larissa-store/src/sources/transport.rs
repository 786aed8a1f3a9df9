//! Carries `object_store`'s requests on our client.
//!
//! `object_store` fails a whole listing over one key such as `a//b`, and lists both `/a` and `a/` as `a`. So the keys
//! of a listing pass through it percent-encoded. They also gain a mark, since it drops an Azure name that is no longer
//! than the prefix.

use async_trait::async_trait;
use http::HeaderMap;
use http_body_util::BodyExt;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpResponseBody, HttpService,
};
use object_store::path::Path;
use object_store::{ClientOptions, RetryConfig};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use quick_xml::events::{BytesText, Event};
use quick_xml::{Reader, Writer};

use crate::fault::Fault;
use crate::network::{self, Network};

const MARK: char = '_';

/// Marks a request whose answer is a listing.
#[derive(Clone)]
pub(super) struct IsListing;

#[derive(Clone, Debug)]
pub(super) struct Transport(reqwest::Client);

impl Transport {
    pub(super) fn new(network: &Network) -> Result<Self, Fault> {
        network.client().map(Self)
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, Fault> {
        let is_listing = request.extensions().get::<IsListing>().is_some();
        let request = request.map(|body| body.as_bytes().cloned().unwrap_or_default());
        let request = reqwest::Request::try_from(request).map_err(|_| Fault::lasting("an endpoint is not a URL"))?;
        let host = network::host(request.url());
        let response = self.0.execute(request).await.map_err(|cause| network::broken(&host, &cause))?;
        let mut response = network::accept(response).await?;
        if is_listing {
            let page = wrap_names(&network::read_listing(&mut response).await?);
            let page =
                page.ok_or_else(|| Fault::lasting(format_args!("{host} did not answer with a whole listing")))?;
            return Ok(HttpResponse::new(page.into()));
        }
        drop_unreadable(response.headers_mut());
        let on_error = move |cause| carry(network::broken(&host, &cause));
        Ok(http::Response::from(response).map(|body| HttpResponseBody::new(body.map_err(on_error))))
    }
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        self.send(request).await.map_err(carry)
    }
}

/// Retries are ours, so that all services have the same.
pub(super) fn no_retries() -> RetryConfig {
    RetryConfig { max_retries: 0, ..RetryConfig::default() }
}

/// `object_store` fails a download over a `Content-Disposition` or a user's metadata that is not ASCII.
fn drop_unreadable(headers: &mut HeaderMap) {
    let unreadable = headers.iter().filter(|(_, value)| value.to_str().is_err());
    for name in unreadable.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
        headers.remove(name);
    }
}

fn carry(fault: Fault) -> HttpError {
    HttpError::new(HttpErrorKind::Unknown, fault)
}

/// Gives nothing for a page that `object_store` would take for an empty or a last one, and is not.
fn wrap_names(page: &[u8]) -> Option<Vec<u8>> {
    let (mut reader, mut writer) = (Reader::from_reader(page), Writer::new(Vec::new()));
    let (mut is_listing, mut is_cut, mut can_go_on) = (false, false, false);
    loop {
        let event = reader.read_event().ok()?;
        writer.write_event(event.borrow()).ok()?;
        match event {
            Event::Start(start) => {
                let name = start.local_name();
                if !matches!(name.as_ref(), b"Key" | b"Name" | b"IsTruncated") {
                    can_go_on |= name.as_ref() == b"NextContinuationToken";
                    continue;
                }
                let raw = reader.read_text(start.name()).ok()?.decode().ok()?;
                is_cut |= name.as_ref() == b"IsTruncated" && raw == "true";
                // A name that XML cannot hold gets a control character, which has it left out and reported.
                let is_encoded = start.try_get_attribute("Encoded").ok()?.is_some_and(|it| *it.value == *b"true");
                let text = quick_xml::escape::unescape(&raw).ok().filter(|_| !is_encoded);
                let text = text.unwrap_or_else(|| format!("{raw}\0").into());
                let wrapped = format!("{MARK}{}", utf8_percent_encode(&text, NON_ALPHANUMERIC));
                writer.write_event(Event::Text(BytesText::new(&wrapped))).ok()?;
                writer.write_event(Event::End(start.to_end())).ok()?;
            }
            Event::End(end) => {
                is_listing = matches!(end.local_name().as_ref(), b"ListBucketResult" | b"EnumerationResults")
            }
            Event::Eof => return (is_listing && (can_go_on || !is_cut)).then(|| writer.into_inner()),
            _ => {}
        }
    }
}

pub(super) fn unwrap_name(name: &Path) -> String {
    let name = name.as_ref();
    percent_decode_str(name.strip_prefix(MARK).unwrap_or(name)).decode_utf8_lossy().into_owned()
}
