//! Every way that a queued request ends. Each is counted before its caller hears of it.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use larissa_backend::Receipt;
use larissa_scheduler::{InOrder, Refusal, Refused, Turn};
use larissa_tensor::TensorMap;

use super::job::QueuedRequest;
use super::room::Taken;
use crate::builder::Settings;
use crate::cache::{Cache, Key};
use crate::error::brief;
use crate::request::Context;
use crate::sync::lock;
use crate::{Error, ErrorKind, FailureReason, Response, Stages, Statistics, Trace};

pub(crate) type Delivery = larissa_backend::Delivery<Error>;

pub(crate) enum Listener {
    Once(Box<dyn FnOnce(Result<Response, Error>) + Send>),
    Many(Box<dyn FnMut(Delivery) + Send>),
}

/// A request that has yet to end.
pub(crate) struct Reply {
    listener: Listener,
    turn: Option<Turn>,
    pub(crate) arrived: Instant,
    rows: usize,
    /// With the request's id.
    trace: Option<Box<(Trace, String)>>,
    /// Where its response goes in the cache, and how long the search there took.
    pub(super) miss: Option<Box<(Arc<Cache>, Key, Duration)>>,
    pub(super) room: Option<Taken>,
}

pub(crate) struct Outbox {
    model: String,
    version: String,
    statistics: Mutex<Statistics>,
    recent_latencies: usize,
    /// Present under `preserve_ordering`.
    line: Option<Mutex<Line>>,
}

#[derive(Default)]
struct Line {
    order: InOrder<Option<(Listener, Delivery)>>,
    released: VecDeque<(Listener, Delivery)>,
    /// Some thread is calling back. Callbacks run with no lock held, since they may submit requests of their own.
    delivering: bool,
}

impl Reply {
    pub(super) fn is_stream(&self) -> bool {
        matches!(self.listener, Listener::Many(_))
    }

    /// Passes on one response of several.
    pub(crate) fn send(&mut self, response: Response, receipt: Receipt) {
        if let Listener::Many(listener) = &mut self.listener {
            _ = catch_unwind(AssertUnwindSafe(|| listener(Delivery::part(response, receipt))));
        }
    }
}

impl Outbox {
    pub(super) fn new(model: &str, version: &str, in_order: bool, settings: &Settings) -> Self {
        Self {
            model: model.to_owned(),
            version: version.to_owned(),
            statistics: Mutex::default(),
            recent_latencies: settings.recent_latencies,
            line: in_order.then(Mutex::default),
        }
    }

    pub(super) fn statistics(&self) -> Statistics {
        lock(&self.statistics).clone()
    }

    pub(super) fn expect(&self, listener: Listener, arrived: Instant, rows: usize, context: &Context) -> Reply {
        let turn = self.line.as_ref().map(|line| lock(line).order.take_turn());
        let trace = context.trace.clone().map(|trace| Box::new((trace, context.id.clone())));
        Reply { listener, turn, arrived, rows, trace, miss: None, room: None }
    }

    pub(super) fn answer(&self, jobs: Vec<QueuedRequest>, answers: impl Iterator<Item = TensorMap>, stages: &Stages) {
        let mut statistics = lock(&self.statistics);
        statistics.record_batch(jobs.iter().map(|job| job.reply.rows).sum(), stages);
        for QueuedRequest { reply, .. } in &jobs {
            statistics.record_success(reply.rows, reply.arrived, stages, self.recent_latencies);
        }
        drop(statistics);
        jobs.into_iter().zip(answers).for_each(|(job, outputs)| self.end_well(job.reply, Some(outputs.into()), stages));
    }

    /// Ends a request by itself. The first of a batch to succeed gives `batch_rows`, so that the batch is counted once.
    pub(crate) fn succeed(&self, reply: Reply, last: Option<Response>, stages: &Stages, batch_rows: Option<usize>) {
        let mut statistics = lock(&self.statistics);
        batch_rows.into_iter().for_each(|rows| statistics.record_batch(rows, stages));
        statistics.record_success(reply.rows, reply.arrived, stages, self.recent_latencies);
        drop(statistics);
        self.end_well(reply, last, stages);
    }

    pub(super) fn answer_from_cache(&self, reply: Reply, response: Response) {
        lock(&self.statistics).record_cache_hit(reply.arrived.elapsed());
        self.deliver(reply, Some(Delivery::last(Ok(response))), None);
    }

    pub(crate) fn fail(&self, reply: Reply, error: Error) {
        self.end_badly(reply, FailureReason::Backend, Some(error));
    }

    /// As [`fail`](Self::fail), for an error that has not been in the log.
    pub(super) fn blame(&self, reply: Reply, request_id: &str, error: Error) {
        if error.kind() == ErrorKind::Internal {
            tracing::warn!(request_id = Some(brief(request_id)).filter(|id| !id.is_empty()), "{error}");
        }
        self.fail(reply, error);
    }

    pub(super) fn expire(&self, job: QueuedRequest, in_sequence: bool) {
        let waited = job.reply.arrived.elapsed();
        let passed = |limit| format!("the request's {limit} passed after {waited:.1?} in the queue");
        let (reason, kind, why) = match job.urgency.deadline {
            Some(deadline) if deadline <= Instant::now() => {
                (FailureReason::Cancelled, ErrorKind::DeadlineExceeded, passed("deadline"))
            }
            _ if job.misses_deadline => {
                let why =
                    format!("after {waited:.1?} in the queue, too little is left of the request's deadline to run it");
                (FailureReason::Rejected, ErrorKind::DeadlineExceeded, why)
            }
            _ if in_sequence => {
                let why = "the sequence has ended, because an earlier request of it was cancelled or ran out of time";
                (FailureReason::Cancelled, ErrorKind::InvalidInput, why.to_owned())
            }
            _ => (FailureReason::Rejected, ErrorKind::Unavailable, passed("timeout")),
        };
        self.end_badly(job.reply, reason, Some(Error::new(kind, &self.model, why)));
    }

    pub(crate) fn cancel(&self, reply: Reply) {
        self.end_badly(reply, FailureReason::Cancelled, None);
    }

    /// The error goes back to whoever submitted the job, not to its listener.
    pub(super) fn refuse(&self, Refused { job, reason, .. }: Refused<QueuedRequest>) -> Error {
        if let (Refusal::NoSequence, Some(step)) = (&reason, &job.context.sequence) {
            let why = format!("sequence {:.200} cannot go on: {reason}; set sequence_start", step.id.to_string());
            self.deliver(job.reply, None, None);
            return Error::new(ErrorKind::InvalidInput, &self.model, why);
        }
        let is_hopeless = matches!(reason, Refusal::TooLarge { .. });
        let kind = if is_hopeless { ErrorKind::InvalidInput } else { ErrorKind::Unavailable };
        let error = Error::new(kind, &self.model, &reason);
        if reason != Refusal::Closed {
            return self.reject(job.reply, error);
        }
        self.end_badly(job.reply, FailureReason::Other, None);
        error
    }

    /// As [`refuse`](Self::refuse), for want of room.
    pub(super) fn reject(&self, mut reply: Reply, error: Error) -> Error {
        self.report(&mut reply, None, Some(&error));
        self.end_badly(reply, FailureReason::Rejected, None);
        error
    }

    fn report(&self, reply: &mut Reply, stages: Option<&Stages>, error: Option<&Error>) {
        if let Some((trace, request_id)) = reply.trace.take().as_deref() {
            trace.report([&self.model, &self.version, request_id], reply.arrived, stages.copied(), error);
        }
    }

    fn end_well(&self, mut reply: Reply, last: Option<Response>, stages: &Stages) {
        if let Some(((cache, key, search), response)) = reply.miss.take().map(|miss| *miss).zip(last.as_ref()) {
            let started = Instant::now();
            cache.insert(key, response);
            lock(&self.statistics).cache_misses.add(search + started.elapsed());
        }
        self.deliver(reply, Some(last.map_or_else(Delivery::end, |last| Delivery::last(Ok(last)))), Some(stages));
    }

    fn end_badly(&self, reply: Reply, reason: FailureReason, error: Option<Error>) {
        lock(&self.statistics).record_failure(reason, reply.arrived);
        self.deliver(reply, error.map(|error| Delivery::last(Err(error))), None);
    }

    fn deliver(&self, mut reply: Reply, last: Option<Delivery>, stages: Option<&Stages>) {
        reply.room = None;
        if reply.trace.is_some() {
            let left =
                last.is_none().then(|| Error::new(ErrorKind::Unavailable, &self.model, "the request was cancelled"));
            let failure = last.as_ref().and_then(|last| last.outcome.as_ref()?.as_ref().err());
            self.report(&mut reply, stages, failure.or(left.as_ref()));
        }
        let delivery = last.map(|last| (reply.listener, last));
        let Some((line, turn)) = self.line.as_ref().zip(reply.turn) else {
            return delivery.into_iter().for_each(call_back);
        };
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
fn call_back((listener, last): (Listener, Delivery)) {
    _ = catch_unwind(AssertUnwindSafe(|| match listener {
        Listener::Once(listener) => listener(last.outcome.unwrap_or_else(|| Ok(Response::default()))),
        Listener::Many(mut listener) => listener(last),
    }));
}
