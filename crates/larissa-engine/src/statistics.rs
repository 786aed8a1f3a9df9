use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant, SystemTime};

/// What one version of a model has done since it loaded. Warm-up is left out, and so are requests that did not fit.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Statistics {
    /// When it last finished a batch.
    pub last_inference: Option<SystemTime>,
    /// Requests waiting now.
    pub queued: usize,
    /// Requests answered, from arrival to answer.
    pub success: Histogram,
    /// The wait of the requests answered.
    pub queue: Histogram,
    /// The stages of the requests answered. Each request counts the whole time of its batch.
    pub compute: ComputeTimings,
    /// The stages of the batches that succeeded, by their number of rows.
    pub batches: BTreeMap<usize, ComputeTimings>,
    /// Requests that failed, from arrival to error.
    pub failures: BTreeMap<FailureReason, Timing>,
    /// The last few requests answered, oldest first, if the engine was built to keep them.
    pub recent: VecDeque<Latencies>,
    /// Requests answered from the response cache, and the time that took. They count as successes too.
    pub cache_hits: Timing,
    /// Requests answered after the cache was searched in vain, and the time spent searching and storing.
    pub cache_misses: Timing,
    pub(crate) rows: u64,
}

impl Statistics {
    /// Rows answered, apart from those from the cache.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// Batches that succeeded.
    pub fn executions(&self) -> u64 {
        self.batches.values().map(|stages| stages.infer.count).sum()
    }

    /// Requests that failed, for any reason.
    pub fn failed(&self) -> Timing {
        let add = |sum: Timing, more: &Timing| Timing { count: sum.count + more.count, total: sum.total + more.total };
        self.failures.values().fold(Timing::default(), add)
    }

    pub(crate) fn record_batch(&mut self, rows: usize, stages: &Stages) {
        self.batches.entry(rows).or_default().add(stages.durations());
        self.last_inference = Some(SystemTime::now());
    }

    pub(crate) fn record_success(&mut self, rows: usize, arrived: Instant, stages: &Stages, keep: usize) {
        let [input, infer, output] = stages.durations();
        let (total, queue) = (stages.finished - arrived, stages.started - arrived);
        self.rows += rows as u64;
        self.success.add(total);
        self.queue.add(queue);
        self.compute.add([input, infer, output]);
        if keep > 0 {
            self.recent.drain(..(self.recent.len() + 1).saturating_sub(keep));
            self.recent.push_back(Latencies { finished: stages.finished, total, queue, input, infer, output });
        }
    }

    pub(crate) fn record_cache_hit(&mut self, took: Duration) {
        self.cache_hits.add(took);
        self.success.add(took);
        self.last_inference = Some(SystemTime::now());
    }

    pub(crate) fn record_failure(&mut self, reason: FailureReason, arrived: Instant) {
        self.failures.entry(reason).or_default().add(arrived.elapsed());
    }
}

/// When a batch passed each stage.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Stages {
    /// It left the queue.
    pub started: Instant,
    /// Its inputs were merged.
    pub merged: Instant,
    /// The model had run.
    pub ran: Instant,
    /// Its outputs were shared out.
    pub finished: Instant,
}

impl Stages {
    /// For work that ends now, and had nothing to merge or to share out.
    pub(crate) fn since(started: Instant) -> Self {
        let now = Instant::now();
        Self { started, merged: started, ran: now, finished: now }
    }

    fn durations(&self) -> [Duration; 3] {
        [self.merged - self.started, self.ran - self.merged, self.finished - self.ran]
    }
}

/// Why a request that fitted its model was not answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum FailureReason {
    /// The queue was full, or the request timed out in it.
    Rejected,
    /// Its caller left.
    Cancelled,
    /// The model failed on it.
    Backend,
    /// The model was stopping.
    Other,
}

/// How often something happened, and how long it took in all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// How often.
    pub count: u64,
    /// How long in all.
    pub total: Duration,
}

impl Timing {
    pub(crate) fn add(&mut self, duration: Duration) {
        self.count += 1;
        self.total += duration;
    }
}

/// The three stages of running a batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ComputeTimings {
    /// Merging the inputs.
    pub input: Timing,
    /// Running the model.
    pub infer: Timing,
    /// Checking and sharing out the outputs.
    pub output: Timing,
}

impl ComputeTimings {
    fn add(&mut self, [input, infer, output]: [Duration; 3]) {
        self.input.add(input);
        self.infer.add(infer);
        self.output.add(output);
    }
}

/// The times of one request.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Latencies {
    /// When it was answered.
    pub finished: Instant,
    /// From arrival to answer.
    pub total: Duration,
    /// Waiting for an instance.
    pub queue: Duration,
    /// Merging its batch's inputs.
    pub input: Duration,
    /// Running its batch.
    pub infer: Duration,
    /// Sharing out its batch's outputs.
    pub output: Duration,
}

const BOUNDS_IN_MICROSECONDS: [u64; 18] = [
    100, 250, 500, 1_000, 2_500, 5_000, 10_000, 25_000, 50_000, 100_000, 250_000, 500_000, 1_000_000, 2_500_000,
    5_000_000, 10_000_000, 30_000_000, 60_000_000,
];

/// Durations, counted in buckets from 100 microseconds to a minute.
#[derive(Clone, Debug, Default)]
pub struct Histogram {
    timing: Timing,
    counts: [u64; BOUNDS_IN_MICROSECONDS.len()],
}

impl Histogram {
    /// The count and the sum of all the durations.
    pub fn timing(&self) -> Timing {
        self.timing
    }

    /// Each bound, ascending, with how many durations were at most that long.
    pub fn cumulative(&self) -> impl Iterator<Item = (Duration, u64)> {
        BOUNDS_IN_MICROSECONDS.iter().zip(&self.counts).scan(0, |below, (&bound, count)| {
            *below += count;
            Some((Duration::from_micros(bound), *below))
        })
    }

    fn add(&mut self, duration: Duration) {
        self.timing.add(duration);
        let bucket = BOUNDS_IN_MICROSECONDS.iter().position(|&bound| duration <= Duration::from_micros(bound));
        bucket.into_iter().for_each(|bucket| self.counts[bucket] += 1);
    }
}
