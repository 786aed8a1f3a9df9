use std::fmt::Display;
use std::time::Duration;

use larissa_engine::{Engine, FailureReason, Histogram, Latencies, Statistics, Timing};

use super::exposition::{Exposition, Labels};

/// One part of a request's time: its name in Triton's families, its description, and where to read it.
type Stage = (&'static str, &'static str, fn(&Statistics) -> Timing, fn(&Latencies) -> Duration);

const STAGES: [Stage; 5] = [
    ("request", "from arrival to answer", |s| s.success.timing(), |l| l.total),
    ("queue", "waiting for an instance", |s| s.queue.timing(), |l| l.queue),
    ("compute_input", "merging inputs", |s| s.compute.input, |l| l.input),
    ("compute_infer", "running the model", |s| s.compute.infer, |l| l.infer),
    ("compute_output", "sharing out outputs", |s| s.compute.output, |l| l.output),
];

const REASONS: [(FailureReason, &str); 4] = [
    (FailureReason::Rejected, "REJECTED"),
    (FailureReason::Cancelled, "CANCELED"),
    (FailureReason::Backend, "BACKEND"),
    (FailureReason::Other, "OTHER"),
];

const SUMMARY_WINDOW: Duration = Duration::from_secs(60);

/// Every model's statistics at one moment.
pub(super) struct Samples(Vec<(Labels, Statistics)>);

impl Samples {
    pub(super) fn take(engine: &Engine) -> Self {
        let sample = |model: larissa_engine::Model| {
            let labels = Labels::default().with("model", model.name()).with("version", model.version());
            (labels.with_tags(&model.config().metric_tags), model.statistics())
        };
        Self(engine.models().into_iter().map(sample).collect())
    }

    pub(super) fn counts(&self, out: &mut Exposition) {
        out.family("nv_inference_request_success", "counter", "Requests answered");
        self.each(out, |statistics| statistics.success.timing().count);
        out.family("nv_inference_request_failure", "counter", "Requests that fitted their model and still failed");
        for (labels, statistics) in &self.0 {
            for (reason, name) in REASONS {
                out.sample("", &labels.with("reason", name), statistics.failures.get(&reason).map_or(0, |t| t.count));
            }
        }
        out.family("nv_inference_count", "counter", "Rows answered");
        self.each(out, Statistics::rows);
        out.family("nv_inference_exec_count", "counter", "Batches run");
        self.each(out, Statistics::executions);
        out.family("nv_inference_pending_request_count", "gauge", "Requests waiting for an instance");
        self.each(out, |statistics| statistics.queued);
    }

    pub(super) fn cache(&self, out: &mut Exposition) {
        type Pick = fn(&Statistics) -> Timing;
        let kinds: [(_, _, Pick); 2] = [("hits", "hit", |it| it.cache_hits), ("misses", "miss", |it| it.cache_misses)];
        if self.0.iter().all(|(_, it)| it.cache_hits.count + it.cache_misses.count == 0) {
            return;
        }
        for (many, one, timing) in kinds {
            out.family(&format!("nv_cache_num_{many}_per_model"), "counter", &format!("Response cache {many}"));
            self.each(out, |statistics| timing(statistics).count);
            out.family(
                &format!("nv_cache_{one}_duration_per_model"),
                "counter",
                &format!("Microseconds in cache {many}"),
            );
            self.each(out, |statistics| timing(statistics).total.as_micros());
        }
    }

    pub(super) fn latency_counters(&self, out: &mut Exposition) {
        for (stage, meaning, timing, _) in STAGES {
            out.family(&format!("nv_inference_{stage}_duration_us"), "counter", &format!("Microseconds {meaning}"));
            self.each(out, |statistics| timing(statistics).total.as_micros());
        }
    }

    pub(super) fn latency_summaries(&self, out: &mut Exposition, quantiles: &[f64]) {
        for (stage, meaning, timing, latency) in STAGES {
            out.family(&format!("nv_inference_{stage}_summary_us"), "summary", &format!("Microseconds {meaning}"));
            for (labels, statistics) in &self.0 {
                let recent = statistics.recent.iter().filter(|request| request.finished.elapsed() < SUMMARY_WINDOW);
                let mut sorted: Vec<_> = recent.map(latency).collect();
                sorted.sort_unstable();
                for quantile in quantiles {
                    let rank = (quantile * sorted.len() as f64).ceil() as usize;
                    let value =
                        sorted.get(rank.saturating_sub(1)).map_or(f64::NAN, |time| time.as_nanos() as f64 / 1e3);
                    out.sample("", &labels.with("quantile", quantile), value);
                }
                out.sample("_sum", labels, timing(statistics).total.as_micros());
                out.sample("_count", labels, timing(statistics).count);
            }
        }
    }

    pub(super) fn histograms(&self, out: &mut Exposition) {
        out.family("larissa_request_duration_seconds", "histogram", "Time from a request's arrival to its answer");
        self.0.iter().for_each(|(labels, statistics)| durations(out, labels, &statistics.success));
        out.family("larissa_queue_duration_seconds", "histogram", "Time that a request waited for an instance");
        self.0.iter().for_each(|(labels, statistics)| durations(out, labels, &statistics.queue));
        out.family("larissa_batch_size", "histogram", "Rows in a batch");
        for (labels, statistics) in &self.0 {
            let up_to = |rows: usize| statistics.batches.range(..=rows).map(|(_, stages)| stages.infer.count).sum();
            let buckets = (0..=10).map(|power| 1 << power).map(|rows| (rows, up_to(rows)));
            histogram(out, labels, buckets, statistics.rows(), statistics.executions());
        }
    }

    fn each<T: Display>(&self, out: &mut Exposition, value: impl Fn(&Statistics) -> T) {
        self.0.iter().for_each(|(labels, statistics)| out.sample("", labels, value(statistics)));
    }
}

fn durations(out: &mut Exposition, labels: &Labels, times: &Histogram) {
    let buckets = times.cumulative().map(|(bound, count)| (bound.as_secs_f64(), count));
    histogram(out, labels, buckets, times.timing().total.as_secs_f64(), times.timing().count);
}

fn histogram(
    out: &mut Exposition,
    labels: &Labels,
    buckets: impl Iterator<Item = (impl Display, u64)>,
    sum: impl Display,
    count: u64,
) {
    buckets.for_each(|(bound, below)| out.sample("_bucket", &labels.with("le", bound), below));
    out.sample("_bucket", &labels.with("le", "+Inf"), count);
    out.sample("_sum", labels, sum);
    out.sample("_count", labels, count);
}
