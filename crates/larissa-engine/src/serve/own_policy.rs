//! What the engine still guarantees under a policy that is not one of the stock ones.

use std::time::Instant;

use larissa_scheduler::{Layer, Policy, Refusal, Refused, Ticket};

use super::{Core, QueuedRequest, queue};

/// Lets at most this many requests wait.
pub(crate) struct Bounded(pub(crate) usize);

impl<P: Policy> Layer<P> for Bounded {
    fn offer(&mut self, inner: &mut P, ticket: Ticket, job: P::Job, now: Instant) -> Result<(), Refused<P::Job>> {
        if inner.len() >= self.0 {
            return Err(Refused::new(job, Refusal::QueueFull { limit: self.0 }));
        }
        inner.offer(ticket, job, now)
    }
}

impl Core {
    /// Turns away the requests that are past their deadlines, and cuts the rest into batches that the model can take.
    pub(super) fn runnable(&self, jobs: Vec<QueuedRequest>) -> Vec<Vec<QueuedRequest>> {
        let (now, max_size) = (Instant::now(), queue::max_size(&self.config));
        let mut batches = Vec::<(usize, Vec<QueuedRequest>)>::new();
        for job in jobs {
            match batches.last_mut() {
                _ if job.urgency.deadline.is_some_and(|deadline| deadline <= now) => self.outbox.expire(job, false),
                Some((size, batch)) if *size + job.size <= max_size && batch[0].group == job.group => {
                    *size += job.size;
                    batch.push(job);
                }
                _ => batches.push((job.size, vec![job])),
            }
        }
        batches.into_iter().map(|(_, batch)| batch).collect()
    }
}
