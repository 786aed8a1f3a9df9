use std::fmt;
use std::time::{Duration, Instant};

use larissa_backend::{Cancellation, SequenceId};
use larissa_tensor::{Parameters, Tensor};

use super::outbox::Reply;
use crate::contract::{Admitted, ShapeGroup};
use crate::request::{Context, Urgency};

/// A request that fits its model, as a [policy](crate::EngineBuilder::policy) sees it.
///
/// Its size, group, priority, timeout and deadline are those of a [`Job`](larissa_scheduler::Job).
pub struct QueuedRequest {
    pub(super) request: Admitted,
    pub(super) group: ShapeGroup,
    /// Its rows, or 1 where the model does not merge requests.
    pub(super) size: usize,
    pub(super) urgency: Urgency,
    pub(super) context: Context,
    pub(super) reply: Reply,
    /// Present where the backend takes calls.
    pub(super) cancellation: Option<Cancellation>,
    /// Its sequence's place on the instance.
    pub(super) slot: usize,
    pub(super) misses_deadline: bool,
}

impl QueuedRequest {
    /// The caller's name for it, or nothing.
    pub fn id(&self) -> &str {
        &self.context.id
    }

    /// The caller's settings.
    pub fn parameters(&self) -> &Parameters {
        &self.context.parameters
    }

    /// The input at this place in the config's list, after any `reshape`. `None` if it was left out.
    pub fn input(&self, place: usize) -> Option<&Tensor> {
        self.request.inputs().get(place)?.as_ref()
    }

    /// When it came.
    pub fn arrived(&self) -> Instant {
        self.reply.arrived
    }
}

impl fmt::Debug for QueuedRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueuedRequest").field("id", &self.id()).field("size", &self.size).finish_non_exhaustive()
    }
}

impl larissa_scheduler::Job for QueuedRequest {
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

    /// Merging copies it, and pushes it out of the caches. A backend that takes calls merges nothing.
    fn is_bulky(&self) -> bool {
        const BULKY_BYTES: usize = 256 << 10;
        let bytes: usize = self.request.inputs().iter().flatten().map(|input| input.as_bytes().len()).sum();
        bytes >= BULKY_BYTES && self.cancellation.is_none()
    }

    fn miss_deadline(&mut self) {
        self.misses_deadline = true;
    }
}

impl larissa_scheduler::SequenceJob for QueuedRequest {
    type Id = Option<SequenceId>;

    fn sequence(&self) -> Self::Id {
        self.context.sequence.as_ref().map(|step| step.id.clone())
    }

    fn starts(&self) -> bool {
        self.context.sequence.as_ref().is_some_and(|step| step.starts)
    }

    fn ends(&self) -> bool {
        self.context.sequence.as_ref().is_some_and(|step| step.ends)
    }

    fn deadline(&self) -> Option<Instant> {
        self.urgency.deadline
    }

    fn seat(&mut self, slot: usize) {
        self.slot = slot;
    }
}
