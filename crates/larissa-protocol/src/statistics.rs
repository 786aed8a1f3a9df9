use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The answer of the statistics extension.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct StatisticsResponse {
    /// One for each version asked about.
    pub model_stats: Vec<ModelStatistics>,
}

/// What one version of a model has done since it loaded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ModelStatistics {
    /// The model.
    pub name: String,
    /// The version.
    pub version: String,
    /// When it last answered, in milliseconds since 1970; 0 if never.
    pub last_inference: u64,
    /// Rows answered.
    pub inference_count: u64,
    /// Batches run.
    pub execution_count: u64,
    /// Counts and times by request.
    pub inference_stats: InferStatistics,
    /// Counts and times by batch size.
    pub batch_stats: Vec<BatchStatistics>,
}

/// Counts and times by request. The stages count only requests that succeeded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct InferStatistics {
    /// From arrival to answer.
    pub success: StatisticDuration,
    /// From arrival to error.
    pub fail: StatisticDuration,
    /// Waiting for an instance.
    pub queue: StatisticDuration,
    /// Merging inputs.
    pub compute_input: StatisticDuration,
    /// Running the model.
    pub compute_infer: StatisticDuration,
    /// Sharing out the outputs.
    pub compute_output: StatisticDuration,
    /// Finding a response in the cache.
    pub cache_hit: StatisticDuration,
    /// Not finding a response in the cache, and storing it.
    pub cache_miss: StatisticDuration,
}

/// Counts and times for the batches of one size.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct BatchStatistics {
    /// Rows in each.
    pub batch_size: u64,
    /// Merging inputs.
    pub compute_input: StatisticDuration,
    /// Running the model.
    pub compute_infer: StatisticDuration,
    /// Sharing out the outputs.
    pub compute_output: StatisticDuration,
}

/// How often something happened, and how long it took in all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct StatisticDuration {
    /// How often.
    pub count: u64,
    /// Nanoseconds in all.
    pub ns: u64,
}

impl StatisticDuration {
    /// `total` wraps at 64 bits of nanoseconds, which keeps the difference between two readings right.
    pub fn new(count: u64, total: Duration) -> Self {
        Self { count, ns: total.as_nanos() as u64 }
    }
}
