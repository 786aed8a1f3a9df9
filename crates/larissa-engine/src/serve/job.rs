use std::time::{Duration, Instant};

use super::outbox::Reply;
use crate::contract::{Admitted, ShapeGroup};
use crate::request::Urgency;

/// A request in the queue.
pub(crate) struct Job {
    pub(super) request: Admitted,
    pub(super) group: ShapeGroup,
    /// Its rows, or a whole batch where the model does not merge requests.
    pub(super) size: usize,
    pub(super) urgency: Urgency,
    pub(super) arrived: Instant,
    pub(super) reply: Reply,
}

impl larissa_scheduler::Job for Job {
    type Group = ShapeGroup;

    fn group(&self) -> ShapeGroup {
        self.group.clone()
    }

    fn size(&self) -> usize {
        self.size
    }

    fn priority(&self) -> Option<u64> {
        self.urgency.priority
    }

    fn timeout(&self) -> Option<Duration> {
        self.urgency.timeout
    }

    fn deadline(&self) -> Option<Instant> {
        self.urgency.deadline
    }
}
