//! The metrics that models keep.

use larissa_engine::{Metric, MetricKind};

use super::exposition::{Exposition, Labels};

pub(super) fn write(out: &mut Exposition, metrics: &[Metric]) {
    for family in metrics.chunk_by(|a, b| a.spec().name == b.spec().name) {
        let spec = family[0].spec();
        out.family(&spec.name, spec.kind.name(), &spec.help.replace('\\', r"\\").replace('\n', r"\n"));
        family.iter().for_each(|metric| series(out, metric));
    }
}

fn series(out: &mut Exposition, metric: &Metric) {
    let labels = metric.spec().labels.iter().fold(Labels::default(), |labels, (name, value)| labels.with(name, value));
    if !matches!(metric.spec().kind, MetricKind::Histogram(_)) {
        return out.sample("", &labels, number(metric.value()));
    }
    let buckets = metric.buckets();
    buckets.iter().for_each(|&(bound, count)| out.sample("_bucket", &labels.with("le", number(bound)), count));
    out.sample("_sum", &labels, number(metric.value()));
    out.sample("_count", &labels, buckets.last().map_or(0, |&(_, count)| count));
}

fn number(value: f64) -> String {
    if value.is_infinite() { format!("{value:+}").replace("inf", "Inf") } else { value.to_string() }
}
