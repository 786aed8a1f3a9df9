use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use http::{HeaderName, HeaderValue, Uri};
use larissa_engine::Trace;

use crate::context::Context;
use crate::courier::{Courier, Errand};
use crate::spans;
use crate::wire::{Attribute, Resource};

/// Past this many requests' spans, more are dropped, so that a slow collector never slows a model.
const BACKLOG: usize = 8192;

/// Why an [`Exporter`] cannot start. None quotes a URL or a header's value, which may hold a secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ExporterError {
    #[error("the collector's address must be an http or https URL")]
    Url,
    #[error("the header {0:?} has a name or a value that HTTP does not allow")]
    Header(String),
    #[error("cannot start a thread: {0}")]
    Thread(std::io::Error),
}

/// Makes traces whose spans go to one collector. Clones share its thread.
#[derive(Clone, Debug)]
pub struct Exporter(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    errands: SyncSender<Errand>,
    ratio: f64,
    has_overflowed: AtomicBool,
}

/// Chooses what an [`Exporter`] sends.
#[derive(Clone)]
#[must_use]
pub struct ExporterBuilder {
    url: String,
    headers: Vec<(String, String)>,
    resource: BTreeMap<String, String>,
    ratio: f64,
}

impl ExporterBuilder {
    /// The share that is traced of the requests with no `traceparent`. All by default. The others' callers decide.
    pub fn sample(mut self, ratio: f64) -> Self {
        self.ratio = ratio;
        self
    }

    /// Sends a header with every batch.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Describes this process. `service.name` is `larissa` by default.
    pub fn resource(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.resource.insert(key.into(), value.into());
        self
    }

    /// Starts its thread. Nothing is sent until there is a span.
    pub fn start(self) -> Result<Exporter, ExporterError> {
        let url = self.url.parse::<Uri>().ok().filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
        let header = |(name, value): (String, String)| {
            name.parse::<HeaderName>().ok().zip(value.parse::<HeaderValue>().ok()).ok_or(ExporterError::Header(name))
        };
        let courier = Courier {
            url: url.ok_or(ExporterError::Url)?,
            headers: self.headers.into_iter().map(header).collect::<Result<_, _>>()?,
            resource: Resource {
                attributes: self.resource.into_iter().map(|(key, text)| Attribute::new(key, text)).collect(),
            },
        };
        let (errands, inbox) = mpsc::sync_channel(BACKLOG);
        std::thread::Builder::new()
            .name("telemetry".into())
            .spawn(move || courier.run(&inbox))
            .map_err(ExporterError::Thread)?;
        Ok(Exporter(Arc::new(Shared { errands, ratio: self.ratio, has_overflowed: AtomicBool::new(false) })))
    }
}

/// Leaves out the URL and the headers, which may hold a secret.
impl fmt::Debug for ExporterBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ExporterBuilder")
            .field("resource", &self.resource)
            .field("ratio", &self.ratio)
            .finish_non_exhaustive()
    }
}

impl Exporter {
    /// `url` is the whole address, which usually ends in `/v1/traces`.
    pub fn builder(url: impl Into<String>) -> ExporterBuilder {
        let builder = ExporterBuilder { url: url.into(), headers: Vec::new(), resource: BTreeMap::new(), ratio: 1.0 };
        builder.resource("service.name", "larissa")
    }

    /// A trace for one request, if it is sampled. It joins the caller's if there is a valid `traceparent`.
    pub fn trace(&self, traceparent: Option<&str>) -> Option<Trace> {
        let context = traceparent.and_then(Context::parse).unwrap_or_else(|| Context::fresh(self.0.ratio));
        let (shared, salt) = (context.is_sampled.then(|| Arc::clone(&self.0))?, fastrand::u64(..));
        Some(Trace::new(move |span| {
            let sent = shared.errands.try_send(Errand::Send(spans::of(span, context, salt)));
            if sent.is_err() && !shared.has_overflowed.swap(true, Ordering::Relaxed) {
                tracing::warn!("spans are being lost: they come faster than the collector takes them");
            }
        }))
    }

    /// Waits until the spans so far have been posted, or for this long.
    pub fn flush(&self, patience: Duration) {
        let (waiter, done) = mpsc::channel();
        if self.0.errands.try_send(Errand::Flush(waiter)).is_ok() {
            _ = done.recv_timeout(patience);
        }
    }
}
