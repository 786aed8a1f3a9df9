use std::collections::BTreeMap;
use std::time::Duration;

/// The settings of a [`DynamicBatcher`](super::DynamicBatcher).
#[derive(Clone, Debug)]
#[must_use]
pub struct BatchingOptions {
    pub(super) max_size: usize,
    /// Ascending, never empty, and none above `max_size`.
    pub(super) preferred_sizes: Vec<usize>,
    pub(super) max_delay: Duration,
    pub(super) capacity: usize,
    pub(super) sharers: usize,
    pub(super) overload: Overload,
    pub(super) splits_long_batches: bool,
    levels: u64,
    default_level: u64,
    default_limits: QueueLimits,
    level_limits: BTreeMap<u64, QueueLimits>,
}

impl BatchingOptions {
    /// The default for [`capacity`](Self::capacity).
    pub const DEFAULT_CAPACITY: usize = 16_384;

    /// Batches whose jobs' sizes add up to at most `max_size`, formed with no delay.
    pub fn new(max_size: usize) -> Self {
        let max_size = max_size.max(1);
        Self {
            max_size,
            preferred_sizes: vec![max_size],
            max_delay: Duration::ZERO,
            capacity: Self::DEFAULT_CAPACITY,
            sharers: 1,
            overload: Overload::Ignore,
            splits_long_batches: false,
            levels: 1,
            default_level: 1,
            default_limits: QueueLimits::new(),
            level_limits: BTreeMap::new(),
        }
    }

    /// Sizes at which a batch leaves without waiting. Each is clamped to the maximum, which is also the default.
    pub fn preferred_sizes(mut self, sizes: impl IntoIterator<Item = usize>) -> Self {
        self.preferred_sizes = sizes.into_iter().map(|size| size.clamp(1, self.max_size)).collect();
        self.preferred_sizes.sort_unstable();
        if self.preferred_sizes.is_empty() {
            self.preferred_sizes.push(self.max_size);
        }
        self
    }

    /// How long the oldest job of a batch may be held back for others to join it.
    pub fn max_delay(mut self, delay: Duration) -> Self {
        self.max_delay = delay;
        self
    }

    /// Keeps each batch to an even share, for this many workers, of the jobs that are waiting or being run.
    ///
    /// Otherwise a steady set of callers settles into one large batch and some tiny ones. This overrules preferred sizes.
    pub fn share_between(mut self, workers: usize) -> Self {
        self.sharers = workers.max(1);
        self
    }

    /// Whether batches that take over 200 ms are halved, for as long as that costs no throughput. Off by default.
    ///
    /// On a processor, large batches outgrow the caches.
    pub fn split_long_batches(mut self, on: bool) -> Self {
        self.splits_long_batches = on;
        self
    }

    /// What it does when callers give up before they are answered. By default, nothing.
    pub fn overload(mut self, overload: Overload) -> Self {
        self.overload = overload;
        self
    }

    /// Priority levels from 1, the highest, to `levels`. A job that names none of them gets `default_level`.
    pub fn priority_levels(mut self, levels: u64, default_level: u64) -> Self {
        self.levels = levels.max(1);
        self.default_level = default_level.clamp(1, self.levels);
        self
    }

    /// The limits of every level that has none of its own.
    pub fn default_limits(mut self, limits: QueueLimits) -> Self {
        self.default_limits = limits;
        self
    }

    /// The limits of one level.
    pub fn level_limits(mut self, level: u64, limits: QueueLimits) -> Self {
        self.level_limits.insert(level, limits);
        self
    }

    /// How many jobs may wait, all together, on the levels that set no [`QueueLimits::max_jobs`].
    pub fn capacity(mut self, jobs: usize) -> Self {
        self.capacity = jobs;
        self
    }

    pub(super) fn level_for(&self, priority: Option<u64>) -> u64 {
        priority.filter(|level| (1..=self.levels).contains(level)).unwrap_or(self.default_level)
    }

    pub(super) fn limits_of(&self, level: u64) -> QueueLimits {
        *self.level_limits.get(&level).unwrap_or(&self.default_limits)
    }

    pub(super) fn is_preferred(&self, size: usize) -> bool {
        self.preferred_sizes.binary_search(&size).is_ok()
    }

    pub(super) fn largest_preferred(&self) -> usize {
        self.preferred_sizes.last().copied().unwrap_or(self.max_size)
    }
}

/// What a batcher does when callers give up before they are answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Overload {
    /// Nothing: a job leaves only at its deadline.
    Ignore,
    /// It learns how long batches take, and from those who are withdrawn how long callers wait. A job that cannot meet
    /// its deadline expires early, and a batch is kept short enough for its members.
    KeepOrder,
    /// That, and while the oldest job has waited too long, the newest of its level go first. Every other batch is
    /// then for the jobs that have outwaited all who left.
    FavourNewest,
}

/// The limits of one priority level.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct QueueLimits {
    pub(super) max_jobs: Option<usize>,
    pub(super) on_timeout: OnTimeout,
    timeout: Option<Duration>,
    allow_override: bool,
}

impl QueueLimits {
    /// No timeout, and no limit but the batcher's capacity.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many jobs may wait on this level.
    pub fn max_jobs(mut self, jobs: usize) -> Self {
        self.max_jobs = Some(jobs);
        self
    }

    /// How long a job may wait.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Lets a job's own [`timeout`](super::Job::timeout) shorten the wait. It can never lengthen it.
    pub fn allow_timeout_override(mut self, allow: bool) -> Self {
        self.allow_override = allow;
        self
    }

    /// What becomes of a job that times out.
    pub fn on_timeout(mut self, action: OnTimeout) -> Self {
        self.on_timeout = action;
        self
    }

    pub(super) fn timeout_for(&self, asked: Option<Duration>) -> Option<Duration> {
        asked.filter(|_| self.allow_override).into_iter().chain(self.timeout).min()
    }
}

/// What becomes of a job that times out in the queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnTimeout {
    /// It leaves through [`Policy::expire`](crate::Policy::expire).
    #[default]
    Reject,
    /// It goes behind every job of its level that has not timed out.
    Delay,
}
