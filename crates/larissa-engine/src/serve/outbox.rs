//! Every way that a queued request ends. Each is counted before its caller hears of it.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::time::Instant;

use larissa_scheduler::{InOrder, Refusal, Refused};
use larissa_tensor::TensorMap;

use super::job::Job;
use crate::statistics::Stages;
use crate::sync::lock;
use crate::{Error, ErrorKind, FailureReason, Response, Statistics};

type Outcome = Result<Response, Error>;
type Callback = Box<dyn FnOnce(Outcome) + Send>;

pub(super) struct Reply {
    callback: Callback,
    turn: Option<u64>,
}

pub(super) struct Outbox {
    model: String,
    statistics: Mutex<Statistics>,
    recent_latencies: usize,
    /// Present under `preserve_ordering`.
    line: Option<Mutex<Line>>,
}

#[derive(Default)]
struct Line {
    order: InOrder<Option<(Callback, Outcome)>>,
    released: VecDeque<(Callback, Outcome)>,
    /// Some thread is calling back. Callbacks run with no lock held, since they may submit requests of their own.
    delivering: bool,
}

impl Outbox {
    pub(super) fn new(model: &str, in_order: bool, recent_latencies: usize) -> Self {
        Self {
            model: model.to_owned(),
            statistics: Mutex::default(),
            recent_latencies,
            line: in_order.then(Mutex::default),
        }
    }

    pub(super) fn statistics(&self) -> Statistics {
        lock(&self.statistics).clone()
    }

    pub(super) fn expect(&self, callback: Callback) -> Reply {
        Reply { callback, turn: self.line.as_ref().map(|line| lock(line).order.take_turn()) }
    }

    pub(super) fn answer(&self, jobs: Vec<Job>, answers: Vec<TensorMap>, stages: &Stages) {
        let (rows, arrivals) = (jobs.iter().map(|job| job.request.rows).sum(), jobs.iter().map(|job| job.arrived));
        lock(&self.statistics).record_batch(rows, stages, arrivals, self.recent_latencies);
        for (job, outputs) in jobs.into_iter().zip(answers) {
            self.deliver(job.reply, Some(Ok(Response { outputs })));
        }
    }

    pub(super) fn fail(&self, job: Job, error: Error) {
        if error.kind() == ErrorKind::Internal {
            tracing::warn!("{error}");
        }
        self.end_badly(job, FailureReason::Backend, Some(error));
    }

    pub(super) fn expire(&self, job: Job) {
        let waited = job.arrived.elapsed();
        let (reason, kind, limit) = match job.urgency.deadline {
            Some(deadline) if deadline <= Instant::now() => {
                (FailureReason::Cancelled, ErrorKind::DeadlineExceeded, "deadline")
            }
            _ => (FailureReason::Rejected, ErrorKind::Unavailable, "timeout"),
        };
        let error =
            Error::new(kind, &self.model, format_args!("the request's {limit} passed after {waited:.1?} in the queue"));
        self.end_badly(job, reason, Some(error));
    }

    pub(super) fn cancel(&self, job: Job) {
        self.end_badly(job, FailureReason::Cancelled, None);
    }

    /// The error goes back to whoever submitted the job, not to its callback.
    pub(super) fn refuse(&self, Refused { job, reason }: Refused<Job>) -> Error {
        let counted = if reason == Refusal::Closed { FailureReason::Other } else { FailureReason::Rejected };
        self.end_badly(job, counted, None);
        Error::new(ErrorKind::Unavailable, &self.model, reason)
    }

    fn end_badly(&self, job: Job, reason: FailureReason, error: Option<Error>) {
        lock(&self.statistics).record_failure(reason, job.arrived);
        self.deliver(job.reply, error.map(Err));
    }

    fn deliver(&self, Reply { callback, turn }: Reply, outcome: Option<Outcome>) {
        let delivery = outcome.map(|outcome| (callback, outcome));
        let Some((line, turn)) = self.line.as_ref().zip(turn) else { return delivery.into_iter().for_each(call_back) };
        let mut guard = lock(line);
        let released = guard.order.finish(turn, delivery);
        guard.released.extend(released.into_iter().flatten());
        if std::mem::replace(&mut guard.delivering, true) {
            return;
        }
        while let Some(delivery) = guard.released.pop_front() {
            drop(guard);
            call_back(delivery);
            guard = lock(line);
        }
        guard.delivering = false;
    }
}

/// One caller's panic must not take the instance's thread, and everyone else's answers, with it.
fn call_back((callback, outcome): (Callback, Outcome)) {
    _ = catch_unwind(AssertUnwindSafe(|| callback(outcome)));
}
