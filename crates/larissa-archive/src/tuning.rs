use std::time::Duration;

use larissa_config::ModelConfig;
use serde_json::{Map, Value};

/// How a model is served. TorchServe takes these from several places, and each may leave any of them out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tuning {
    /// `minWorkers`: how many run.
    pub min_workers: Option<u32>,
    /// `maxWorkers`, which is only shown.
    pub max_workers: Option<u32>,
    /// `batchSize`, in requests.
    pub batch_size: Option<u32>,
    /// `maxBatchDelay`, in milliseconds.
    pub max_batch_delay: Option<u32>,
    /// `responseTimeout`, in seconds.
    pub response_timeout: Option<u32>,
    /// `startupTimeout`, in seconds.
    pub startup_timeout: Option<u32>,
    /// `jobQueueSize`, in requests.
    pub job_queue_size: Option<u32>,
    /// `clientTimeoutInMills`: the longest wait in the queue, in milliseconds.
    pub client_timeout: Option<u32>,
}

impl Tuning {
    /// The config parameter that carries [`response_timeout`](Self::response_timeout) to the backend.
    pub const RESPONSE_TIMEOUT: &str = "response_timeout";
    /// The config parameter that carries [`startup_timeout`](Self::startup_timeout) to the backend.
    pub const STARTUP_TIMEOUT: &str = "startup_timeout";
    /// TorchServe's default for [`max_batch_delay`](Self::max_batch_delay).
    pub const DEFAULT_BATCH_DELAY: u32 = 100;

    pub(crate) const KEYS: [&str; 8] = [
        "minWorkers",
        "maxWorkers",
        "batchSize",
        "maxBatchDelay",
        "responseTimeout",
        "startupTimeout",
        "jobQueueSize",
        "clientTimeoutInMills",
    ];

    /// As in TorchServe, 0 counts as left out where it would make no sense.
    pub(crate) fn read(object: &Map<String, Value>) -> Result<Self, String> {
        let [min, max, size, delay, response, startup, queue, client] = Self::KEYS.map(|key| {
            let read = |value: &Value| {
                let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
                text.parse::<u32>().map_err(|_| format!("{key} must be a whole number, 0 or more, not {text:.40}"))
            };
            object.get(key).filter(|value| !value.is_null()).map(read).transpose()
        });
        let positive = |count: Option<u32>| count.filter(|&count| count > 0);
        Ok(Self {
            min_workers: min?,
            max_workers: max?,
            batch_size: positive(size?),
            max_batch_delay: delay?,
            response_timeout: positive(response?),
            startup_timeout: positive(startup?),
            job_queue_size: positive(queue?),
            client_timeout: positive(client?),
        })
    }

    /// Its own settings, and `other`'s where it has none.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self {
            min_workers: self.min_workers.or(other.min_workers),
            max_workers: self.max_workers.or(other.max_workers),
            batch_size: self.batch_size.or(other.batch_size),
            max_batch_delay: self.max_batch_delay.or(other.max_batch_delay),
            response_timeout: self.response_timeout.or(other.response_timeout),
            startup_timeout: self.startup_timeout.or(other.startup_timeout),
            job_queue_size: self.job_queue_size.or(other.job_queue_size),
            client_timeout: self.client_timeout.or(other.client_timeout),
        }
    }

    /// Writes all but the workers into a config, except where that has settings of its own.
    pub fn complete(&self, config: &mut ModelConfig) {
        let micros = |millis: u32| Duration::from_millis(millis.into()).as_micros() as u64;
        if config.max_batch_size == 0 && config.dynamic_batching.is_none() && config.sequence_batching.is_none() {
            let size = self.batch_size.unwrap_or(1);
            // A config that lists tensors has said, by leaving the size out, that they have no batch dimension.
            if size > 1 && config.input.is_empty() && config.output.is_empty() {
                config.max_batch_size = size.try_into().unwrap_or(i32::MAX);
            }
            let batching = config.dynamic_batching.insert(Default::default());
            if config.max_batch_size > 1 {
                batching.max_queue_delay_microseconds =
                    micros(self.max_batch_delay.unwrap_or(Self::DEFAULT_BATCH_DELAY));
            }
            let queue = batching.default_queue_policy.insert(Default::default());
            queue.max_queue_size = self.job_queue_size.unwrap_or(0);
            queue.default_timeout_microseconds = self.client_timeout.map_or(0, micros);
        }
        let timeouts = [(Self::RESPONSE_TIMEOUT, self.response_timeout), (Self::STARTUP_TIMEOUT, self.startup_timeout)];
        for (key, seconds) in timeouts.into_iter().filter_map(|(key, seconds)| Some((key, seconds?))) {
            if config.parameter(key).is_none() {
                config.parameters.entry(key.to_owned()).or_default().string_value = seconds.to_string();
            }
        }
    }
}
