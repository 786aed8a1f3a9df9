mod custom;
mod exposition;
mod gpus;
mod host;
mod models;

use std::convert::Infallible;
use std::fmt;
use std::future::{Ready, ready};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use http::Method;
use larissa_cuda::Monitor;
use larissa_engine::Engine;

use self::exposition::Exposition;
use self::host::Host;
use self::models::Samples;
use crate::response::{self, Failure, ResponseBody};

/// `GET /metrics`, in Prometheus's text format and under Triton's names. Nothing is measured between scrapes.
///
/// It answers at any path that ends in `/metrics`, and at `/`, which is what a router leaves of a path that it nests.
#[derive(Clone)]
pub struct MetricsService {
    engine: Engine,
    host: Option<Arc<Host>>,
    gpus: Option<Arc<Monitor>>,
    latency_counters: bool,
    quantiles: Arc<[f64]>,
}

impl MetricsService {
    /// Reports on the models of an [`Engine`] or an [`Api`](crate::Api), and on the host.
    pub fn new(engine: impl Into<Engine>) -> Self {
        Self { engine: engine.into(), host: None, gpus: None, latency_counters: true, quantiles: Arc::default() }
            .host_interval(Duration::from_secs(2))
    }

    /// The shortest time that `nv_cpu_utilization` is averaged over, or `None` to leave the host's gauges out.
    pub fn host_interval(mut self, interval: impl Into<Option<Duration>>) -> Self {
        self.host = interval.into().map(|interval| Arc::new(Host::new(interval)));
        self
    }

    /// Reports on the GPUs too.
    pub fn gpus(mut self, monitor: impl Into<Option<Monitor>>) -> Self {
        self.gpus = monitor.into().map(Arc::new);
        self
    }

    /// Whether the `nv_inference_*_duration_us` counters are reported. On by default.
    pub fn latency_counters(mut self, on: bool) -> Self {
        self.latency_counters = on;
        self
    }

    /// Reports `nv_inference_*_summary_us` with these quantiles, of the last minute's requests that the engine
    /// [keeps](larissa_engine::EngineBuilder::recent_latencies).
    pub fn latency_summaries(mut self, quantiles: impl IntoIterator<Item = f64>) -> Self {
        self.quantiles = quantiles.into_iter().collect();
        self
    }

    /// The text of one scrape.
    pub fn render(&self) -> String {
        let (mut out, samples) = (Exposition::default(), Samples::take(&self.engine));
        samples.counts(&mut out);
        samples.cache(&mut out);
        samples.histograms(&mut out);
        if self.latency_counters {
            samples.latency_counters(&mut out);
        }
        if !self.quantiles.is_empty() {
            samples.latency_summaries(&mut out, &self.quantiles);
        }
        custom::write(&mut out, &self.engine.custom_metrics());
        self.host.iter().for_each(|host| host.write(&mut out));
        self.gpus.iter().for_each(|monitor| gpus::write(&mut out, &monitor.read()));
        out.into_text()
    }
}

impl fmt::Debug for MetricsService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MetricsService").field("quantiles", &self.quantiles).finish_non_exhaustive()
    }
}

impl<B> tower_service::Service<http::Request<B>> for MetricsService {
    type Response = http::Response<ResponseBody>;
    type Error = Infallible;
    type Future = Ready<Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<B>) -> Self::Future {
        let allowed = match request.uri().path().trim_end_matches('/') {
            path if path.is_empty() || path.ends_with("/metrics") => {
                Failure::check_method(request.method(), Method::GET)
            }
            path => Err(Failure::unknown_path(path, "this port serves /metrics")),
        };
        let scrape = |()| {
            response::ok(
                "text/plain; version=0.0.4; charset=utf-8",
                vec![only_named(self.render(), request.uri().query()).into()],
            )
        };
        ready(Ok(allowed.map_or_else(Failure::into_response, scrape)))
    }
}

/// Keeps the families that the query names with `name[]`, as Prometheus's Java client does. With none, it keeps all.
fn only_named(text: String, query: Option<&str>) -> String {
    let query = percent_encoding::percent_decode_str(query.unwrap_or_default()).decode_utf8_lossy();
    let names: std::collections::BTreeSet<_> = query.split('&').filter_map(|it| it.strip_prefix("name[]=")).collect();
    let mut is_wanted = false;
    let keep = |line: &&str| {
        let family = line.strip_prefix("# HELP ").and_then(|rest| rest.split(' ').next());
        is_wanted = family.map_or(is_wanted, |family| names.contains(family));
        is_wanted
    };
    if names.is_empty() { text } else { text.split_inclusive('\n').filter(keep).collect() }
}
