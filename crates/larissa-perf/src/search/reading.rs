//! What a candidate was found to do, and how that stands against the limits.

use serde::Serialize;

use crate::{Candidate, Measurement};

/// One candidate's figures.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reading {
    /// Requests answered a second.
    pub throughput: f64,
    /// The 99th percentile of their latency.
    pub p99_ms: f64,
    /// The server's memory, if it is known.
    pub memory_bytes: Option<u64>,
    /// Why the candidate cannot be used, whatever its figures.
    pub failure: Option<String>,
}

impl Reading {
    /// A candidate that worked.
    pub fn new(throughput: f64, p99_ms: f64) -> Self {
        Self { throughput, p99_ms, ..Self::default() }
    }

    /// One that did not.
    pub fn failed(why: impl Into<String>) -> Self {
        Self { failure: Some(why.into()), ..Self::default() }
    }

    /// The median of each figure, or any failure. There is at least one reading.
    pub(super) fn median(readings: &[Self]) -> Self {
        let median = |figure: fn(&Self) -> f64| {
            let mut figures: Vec<_> = readings.iter().map(figure).collect();
            figures.sort_by(f64::total_cmp);
            figures[figures.len() / 2]
        };
        readings.iter().find(|reading| reading.failure.is_some()).cloned().unwrap_or_else(|| Self {
            // Memory that was needed once may be needed again.
            memory_bytes: readings.iter().filter_map(|reading| reading.memory_bytes).max(),
            ..Self::new(median(|reading| reading.throughput), median(|reading| reading.p99_ms))
        })
    }
}

/// A measurement in which any request failed is a failure.
impl From<&Measurement> for Reading {
    fn from(measurement: &Measurement) -> Self {
        match (&measurement.first_error, measurement.latency) {
            (Some(error), _) => Self::failed(error),
            (None, None) => Self::failed("no request was answered in time"),
            (None, Some(latency)) => Self::new(measurement.throughput, latency.p99_ms),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Limits {
    pub(crate) p99_ms: Option<f64>,
    pub(crate) memory_bytes: Option<u64>,
}

impl Limits {
    /// The largest share of a limit that it takes. Memory that is unknown is not within a limit.
    pub(super) fn strain(self, reading: &Reading) -> f64 {
        let memory = |limit| reading.memory_bytes.map_or(f64::INFINITY, |bytes| bytes as f64 / limit as f64);
        match reading.failure {
            Some(_) => f64::INFINITY,
            None => self.p99_ms.map_or(0.0, |limit| reading.p99_ms / limit).max(self.memory_bytes.map_or(0.0, memory)),
        }
    }

    pub(super) fn is_too_slow(self, reading: &Reading) -> bool {
        self.p99_ms.is_some_and(|limit| reading.p99_ms > limit)
    }

    pub(super) fn judge(self, candidate: Candidate, reading: Reading, is_finalist: bool) -> Trial {
        Trial { candidate, is_within_limits: self.strain(&reading) <= 1.0, reading, is_finalist }
    }

    /// Higher is better. Outside the limits it is negative and shows the way back in.
    pub(super) fn merit(self, trial: &Trial) -> f64 {
        if trial.is_within_limits { trial.reading.throughput } else { -self.strain(&trial.reading) }
    }
}

/// A candidate that was measured.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Trial {
    /// What was tried.
    #[serde(flatten)]
    pub candidate: Candidate,
    /// What it did.
    #[serde(flatten)]
    pub reading: Reading,
    /// Whether that meets every limit.
    #[serde(rename = "within_limits")]
    pub is_within_limits: bool,
    /// Whether it was measured again, so that its figures are medians.
    #[serde(rename = "finalist")]
    pub(crate) is_finalist: bool,
}
