use std::fmt;

use serde::Serialize;

use super::window::Window;
use crate::{Load, ServerSplit};

const TOO_BUSY: f64 = 0.9;

/// Lag matters once it is this share of the latency, and more than waking a thread explains.
const TOO_LATE_SHARE: f64 = 0.1;
const TOO_LATE_MS: f64 = 0.5;

/// How a model did under one load. Check its [warnings](Self::warnings) before trusting it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Measurement {
    /// What it was offered.
    pub load: Load,
    /// How long a stretch was counted.
    pub seconds: f64,
    /// Requests answered a second. Those that failed or were given up do not count.
    pub throughput: f64,
    /// Requests that succeeded before their callers gave up.
    pub answered: u64,
    /// Requests whose callers hung up.
    pub gave_up: u64,
    /// Requests that ended in an error.
    pub failed: u64,
    /// The first such error.
    pub first_error: Option<String>,
    /// That of the answered requests, if there were any.
    pub latency: Option<Latency>,
    /// Whether the windows agreed, if that was tested.
    pub(crate) stable: Option<bool>,
    /// The server's own account, if it has the statistics extension.
    pub server: Option<ServerSplit>,
    /// The share of the time for which the generator's threads were working.
    pub(crate) generator_busy: f64,
    /// Under a rate, how long after their times requests were sent, on average. It is part of the latency.
    pub(crate) send_lag_ms: Option<f64>,
}

/// The time from when a request was due to its answer's last byte, to three digits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Latency {
    pub mean_ms: f64,
    pub p50_ms: f64,
    pub p90_ms: f64,
    pub p95_ms: f64,
    pub p99_ms: f64,
    pub max_ms: f64,
}

/// A reason to doubt a [`Measurement`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Warning {
    /// The generator had no time to spare.
    #[non_exhaustive]
    GeneratorBusy { share: f64 },
    /// Requests were sent late.
    #[non_exhaustive]
    GeneratorLate { lag_ms: f64 },
    /// The time limit passed before the windows agreed.
    Unstable,
    /// No request ended in any way.
    Silence,
    /// Some requests failed.
    #[non_exhaustive]
    Failures { count: u64, first: String },
}

impl Measurement {
    pub(super) fn new(load: Load, window: Window, stable: Option<bool>, server: Option<ServerSplit>) -> Self {
        let (throughput, tally) = (window.throughput(), window.tally);
        let percentile = |percent| tally.latencies.value_at_percentile(percent) as f64 / 1e6;
        let latency = (tally.answered() > 0).then(|| Latency {
            mean_ms: tally.latencies.mean() / 1e6,
            p50_ms: percentile(50.0),
            p90_ms: percentile(90.0),
            p95_ms: percentile(95.0),
            p99_ms: percentile(99.0),
            max_ms: percentile(100.0),
        });
        Self {
            load,
            seconds: window.length.as_secs_f64(),
            throughput,
            answered: tally.answered(),
            gave_up: tally.gave_up,
            failed: tally.failed,
            first_error: tally.first_error,
            latency,
            stable,
            server,
            generator_busy: window.busy.div_duration_f64(window.length).min(1.0),
            send_lag_ms: (tally.begun > 0).then(|| tally.lag.as_secs_f64() * 1e3 / tally.begun as f64),
        }
    }

    /// What a reader should know before trusting it.
    pub fn warnings(&self) -> Vec<Warning> {
        let mean_ms = self.latency.map_or(0.0, |latency| latency.mean_ms);
        let lag_ms = self.send_lag_ms.filter(|&lag_ms| lag_ms > TOO_LATE_MS.max(TOO_LATE_SHARE * mean_ms));
        let warnings = [
            (self.generator_busy > TOO_BUSY).then_some(Warning::GeneratorBusy { share: self.generator_busy }),
            lag_ms.map(|lag_ms| Warning::GeneratorLate { lag_ms }),
            (self.stable == Some(false)).then_some(Warning::Unstable),
            (self.answered + self.gave_up + self.failed == 0).then_some(Warning::Silence),
            self.first_error.clone().map(|first| Warning::Failures { count: self.failed, first }),
        ];
        warnings.into_iter().flatten().collect()
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::GeneratorBusy { share } => {
                write!(f, "the generator was {:.0}% busy, so it may be the bottleneck", share * 100.0)
            }
            Self::GeneratorLate { lag_ms } => {
                write!(f, "the generator sent requests {lag_ms:.1} ms late on average, which counts as latency")
            }
            Self::Unstable => f.write_str("the figures had not settled by the time limit"),
            Self::Silence => f.write_str("no request ended within the time limit"),
            Self::Failures { count: 1, first } => write!(f, "a request failed with: {first}"),
            Self::Failures { count, first } => write!(f, "{count} requests failed, the first with: {first}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::super::window::tests::window;
    use super::*;

    #[test]
    fn percentiles_cover_every_window() {
        let joined = (1..=100).map(|latency_ms| window(1, latency_ms)).reduce(Window::join).unwrap();
        let measurement = Measurement::new(Load::Rate(1.0), joined, None, None);
        let Latency { mean_ms, p50_ms, p90_ms, p95_ms, p99_ms, max_ms } = measurement.latency.unwrap();
        let found = [mean_ms, p50_ms, p90_ms, p95_ms, p99_ms, max_ms];
        for (found, expected) in found.into_iter().zip([50.5, 50.0, 90.0, 95.0, 99.0, 100.0]) {
            assert!((found / expected - 1.0).abs() < 0.002, "{found} for {expected}");
        }
        assert_eq!(measurement.throughput, 1.0);
    }

    #[test]
    fn a_generator_that_is_the_bottleneck_says_so() {
        let warnings = |busy_ms, lag_ms| {
            let mut window = Window { busy: Duration::from_millis(busy_ms), ..window(1, 20) };
            window.tally.lag = Duration::from_millis(lag_ms);
            Measurement::new(Load::Rate(1.0), window, Some(true), None).warnings()
        };
        assert_eq!(warnings(800, 1), []);
        assert_eq!(warnings(950, 1), [Warning::GeneratorBusy { share: 0.95 }]);
        assert_eq!(warnings(800, 5), [Warning::GeneratorLate { lag_ms: 5.0 }]);
    }
}
