use std::fmt;
use std::time::Instant;

/// A queue discipline, as a state machine.
///
/// Every job that [`offer`](Policy::offer) accepts leaves exactly once: in a batch, through
/// [`expire`](Policy::expire), or through [`withdraw`](Policy::withdraw). `now` never goes backwards.
///
/// A [`Scheduler`](crate::Scheduler) calls these under its lock, so they should be quick, and must neither panic nor
/// call the scheduler. To change only part of what another policy does, write a [`Layer`](crate::Layer).
pub trait Policy {
    /// What is queued.
    type Job;

    /// Queues a job under a ticket that is greater than any before, or hands the job back.
    fn offer(&mut self, ticket: Ticket, job: Self::Job, now: Instant) -> Result<(), Refused<Self::Job>>;

    /// Takes back a job whose caller has left. `None` if it is no longer queued.
    fn withdraw(&mut self, ticket: Ticket, now: Instant) -> Option<Self::Job>;

    /// Removes the jobs that have waited too long, or can no longer run.
    ///
    /// A driver calls it before [`next`](Policy::next), with the same `now`, whenever an expiry is due.
    fn expire(&mut self, now: Instant) -> Vec<Self::Job>;

    /// When [`expire`](Policy::expire) will next have something to do. After that call, it is later than its `now`.
    fn next_expiry(&self) -> Option<Instant>;

    /// What a free worker should do. Workers are numbered from 0, and asking says that the last batch is finished.
    fn next(&mut self, worker: usize, now: Instant) -> Next<Self::Job>;

    /// Says that a worker's batch is finished, where it does not ask for another at once.
    fn finish(&mut self, worker: usize, now: Instant) {
        _ = (worker, now);
    }

    /// Says that the workers from this number up will ask for no more.
    fn dismiss(&mut self, from: usize) {
        _ = from;
    }

    /// Whether a job may be for one worker only.
    fn pins_jobs(&self) -> bool {
        false
    }

    /// Stops holding jobs back in the hope of a larger batch, from now on.
    ///
    /// Once the queue is closed as well, a worker that is told [`Next::Idle`] never asks again.
    fn hurry(&mut self);

    /// The number of jobs queued.
    fn len(&self) -> usize;

    /// Whether no job is queued.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<P: Policy + ?Sized> Policy for Box<P> {
    type Job = P::Job;

    fn offer(&mut self, ticket: Ticket, job: Self::Job, now: Instant) -> Result<(), Refused<Self::Job>> {
        P::offer(self, ticket, job, now)
    }

    fn withdraw(&mut self, ticket: Ticket, now: Instant) -> Option<Self::Job> {
        P::withdraw(self, ticket, now)
    }

    fn expire(&mut self, now: Instant) -> Vec<Self::Job> {
        P::expire(self, now)
    }

    fn next_expiry(&self) -> Option<Instant> {
        P::next_expiry(self)
    }

    fn next(&mut self, worker: usize, now: Instant) -> Next<Self::Job> {
        P::next(self, worker, now)
    }

    fn finish(&mut self, worker: usize, now: Instant) {
        P::finish(self, worker, now);
    }

    fn dismiss(&mut self, from: usize) {
        P::dismiss(self, from);
    }

    fn pins_jobs(&self) -> bool {
        P::pins_jobs(self)
    }

    fn hurry(&mut self) {
        P::hurry(self);
    }

    fn len(&self) -> usize {
        P::len(self)
    }
}

/// A policy's answer to a free worker. Every driver must act on each of these, so there will be no others.
#[derive(Debug, PartialEq, Eq)]
pub enum Next<J> {
    /// Run these jobs together. There is at least one.
    Run(Vec<J>),
    /// Ask again at this time, or when a job arrives.
    WaitUntil(Instant),
    /// Ask again when a job arrives.
    Idle,
}

/// Names a queued job. The driver counts them up, so their order is that of arrival.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Ticket(pub u64);

/// A job that was not queued, and why.
#[derive(thiserror::Error)]
#[error("{reason}")]
#[non_exhaustive]
pub struct Refused<J> {
    /// The job, untouched.
    pub job: J,
    /// Why it was refused.
    pub reason: Refusal,
}

impl<J> Refused<J> {
    /// Hands a job back.
    pub fn new(job: J, reason: Refusal) -> Self {
        Self { job, reason }
    }
}

/// Leaves the job out, so that this is an error whatever the job holds.
impl<J> fmt::Debug for Refused<J> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Refused").field("reason", &self.reason).finish_non_exhaustive()
    }
}

/// Why a job was not queued.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// Too many jobs are waiting.
    #[error("the queue is full, with {limit} requests waiting")]
    QueueFull {
        /// How many may.
        limit: usize,
    },
    /// The job is larger than any batch.
    #[error("a request of size {size} can never fit in a batch of at most {limit}")]
    TooLarge {
        /// The job's size.
        size: usize,
        /// That of the largest batch.
        limit: usize,
    },
    /// The job continues a sequence that is not open.
    #[error("it has not been started, or has ended, been idle too long or had a request cancelled")]
    NoSequence,
    /// The job would start one sequence too many.
    #[error("it has its limit of {limit} sequences open")]
    TooManySequences {
        /// How many may be open.
        limit: usize,
    },
    /// Every worker has been dismissed.
    #[error("it has no workers")]
    NoWorkers,
    /// The scheduler has been closed.
    #[error("the queue is closed")]
    Closed,
    /// A reason of the policy's own why it cannot take the job now, in words for the caller.
    #[error("{0}")]
    Declined(String),
}
