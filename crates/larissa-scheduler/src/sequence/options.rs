use std::time::Duration;

use crate::BatchingOptions;

/// The shape of a [`SequenceBatcher`](super::SequenceBatcher).
#[derive(Clone, Debug)]
#[must_use]
pub struct SequenceOptions {
    pub(super) workers: usize,
    pub(super) slots: usize,
    pub(super) max_size: usize,
    pub(super) preferred_sizes: Vec<usize>,
    pub(super) max_delay: Duration,
    pub(super) max_idle: Duration,
    pub(super) capacity: usize,
    pub(super) max_sequences: usize,
}

impl SequenceOptions {
    /// Each of `workers` holds up to `slots` sequences, and runs a job of each at once, with no delay.
    pub fn new(workers: usize, slots: usize) -> Self {
        Self {
            workers: workers.max(1),
            slots: slots.max(1),
            max_size: slots.max(1),
            preferred_sizes: Vec::new(),
            max_delay: Duration::ZERO,
            max_idle: Duration::from_secs(1),
            capacity: BatchingOptions::DEFAULT_CAPACITY,
            max_sequences: usize::MAX,
        }
    }

    /// The most jobs in a batch. Those that have waited longest go first.
    pub fn max_size(mut self, jobs: usize) -> Self {
        self.max_size = jobs.max(1);
        self
    }

    /// Sizes at which a batch leaves without waiting, as a full one always does.
    pub fn preferred_sizes(mut self, sizes: impl IntoIterator<Item = usize>) -> Self {
        self.preferred_sizes = sizes.into_iter().filter(|&size| size > 0).collect();
        self
    }

    /// How long the oldest job of a batch may be held back for others to join it.
    pub fn max_delay(mut self, delay: Duration) -> Self {
        self.max_delay = delay;
        self
    }

    /// How long a sequence keeps its slot with nothing queued or running. One second by default.
    pub fn max_idle(mut self, idle: Duration) -> Self {
        self.max_idle = idle;
        self
    }

    /// How many sequences may hold a slot or wait for one. By default, as many as the slots and the capacity allow.
    pub fn max_sequences(mut self, count: usize) -> Self {
        self.max_sequences = count;
        self
    }

    /// How many jobs may wait, all together.
    pub fn capacity(mut self, jobs: usize) -> Self {
        self.capacity = jobs;
        self
    }
}
