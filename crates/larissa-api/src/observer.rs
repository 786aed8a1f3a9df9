//! Lets logs and tracing systems hear of requests.

use std::sync::Arc;

use larissa_engine::Trace;

use crate::Api;

/// What a request's headers say about where it belongs.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Caller<'a> {
    /// W3C's `traceparent`, unchecked.
    pub traceparent: Option<&'a str>,
    /// `X-Request-Id`.
    pub request_id: Option<&'a str>,
}

pub(crate) type Observer = dyn Fn(Caller<'_>) -> Option<Trace> + Send + Sync;

impl Api {
    /// Asks `observer` for a trace of each request to a model. There can be several.
    pub fn observe(mut self, observer: impl Fn(Caller<'_>) -> Option<Trace> + Send + Sync + 'static) -> Self {
        self.observers = self.observers.iter().cloned().chain([Arc::new(observer) as Arc<Observer>]).collect();
        self
    }

    /// What the observers want of a request with these headers, for a route that calls the engine itself.
    pub fn trace_for(&self, headers: &http::HeaderMap) -> Option<Trace> {
        self.observers.first()?;
        let [traceparent, request_id] = ["traceparent", "x-request-id"].map(|name| headers.get(name)?.to_str().ok());
        self.observers.iter().filter_map(|observer| observer(Caller { traceparent, request_id })).reduce(Trace::and)
    }
}
