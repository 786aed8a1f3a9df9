//! A whole policy: the shortest input goes first. Long ones starve for as long as short ones keep the model busy.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use larissa_engine::scheduler::{Job, Next, Policy, Refused, Ticket};
use larissa_engine::{PolicyContext, QueuedRequest};

use crate::length;

pub(crate) struct ShortestFirst {
    /// In order of arrival.
    waiting: BTreeMap<Ticket, QueuedRequest>,
    max_size: usize,
    delay: Duration,
}

impl ShortestFirst {
    pub(crate) fn new(model: &PolicyContext) -> Self {
        // The engine warns of any other setting of `dynamic_batching`.
        model.honour("dynamic_batching.max_queue_delay_microseconds");
        let delay = model.config().dynamic_batching.as_ref().map_or(0, |it| it.max_queue_delay_microseconds);
        Self { waiting: BTreeMap::new(), max_size: model.max_size(), delay: Duration::from_micros(delay) }
    }
}

impl Policy for ShortestFirst {
    type Job = QueuedRequest;

    fn offer(&mut self, ticket: Ticket, request: QueuedRequest, _: Instant) -> Result<(), Refused<QueuedRequest>> {
        self.waiting.insert(ticket, request);
        Ok(())
    }

    fn withdraw(&mut self, ticket: Ticket, _: Instant) -> Option<QueuedRequest> {
        self.waiting.remove(&ticket)
    }

    fn expire(&mut self, now: Instant) -> Vec<QueuedRequest> {
        let late = self.waiting.extract_if(.., |_, request| request.deadline().is_some_and(|at| at <= now));
        late.map(|(_, request)| request).collect()
    }

    fn next_expiry(&self) -> Option<Instant> {
        self.waiting.values().filter_map(Job::deadline).min()
    }

    fn next(&mut self, _worker: usize, now: Instant) -> Next<QueuedRequest> {
        let shortest = self.waiting.values().min_by_key(|request| length(request));
        let Some((oldest, shortest)) = self.waiting.values().next().zip(shortest) else { return Next::Idle };
        if now < oldest.arrived() + self.delay {
            return Next::WaitUntil(oldest.arrived() + self.delay);
        }
        let (group, mut room) = (shortest.group(), self.max_size);
        let batch = self.waiting.extract_if(.., |_, request| {
            let joins = request.group() == group && request.size() <= room;
            room -= if joins { request.size() } else { 0 };
            joins
        });
        Next::Run(batch.map(|(_, request)| request).collect())
    }

    fn hurry(&mut self) {
        self.delay = Duration::ZERO;
    }

    fn len(&self) -> usize {
        self.waiting.len()
    }
}
