use std::time::Instant;

use crate::{Next, Policy, Refused, Ticket};

/// Changes part of what a [`Policy`] does. Each method passes the call on unless it is overridden, as will any that
/// policies gain later.
///
/// ```
/// use std::time::Instant;
///
/// use larissa_scheduler::{BatchingOptions, DynamicBatcher, Job, Layer, Layered, Policy};
/// use larissa_scheduler::{Refusal, Refused, Scheduler, Ticket};
///
/// struct Errand(u64);
///
/// impl Job for Errand {
///     type Group = ();
///
///     fn group(&self) {}
///
///     fn priority(&self) -> Option<u64> {
///         Some(self.0)
///     }
/// }
///
/// struct UrgentOnlyWhenBusy;
///
/// impl<P: Policy<Job = Errand>> Layer<P> for UrgentOnlyWhenBusy {
///     fn offer(&mut self, inner: &mut P, ticket: Ticket, job: Errand, now: Instant) -> Result<(), Refused<Errand>> {
///         if job.0 > 1 && !inner.is_empty() {
///             return Err(Refused::new(job, Refusal::Declined("only urgent errands may wait".into())));
///         }
///         inner.offer(ticket, job, now)
///     }
/// }
///
/// let policy = Layered::new(UrgentOnlyWhenBusy, DynamicBatcher::new(BatchingOptions::new(8)));
/// let scheduler = Scheduler::new(policy, drop);
/// assert_eq!([2, 2, 1].map(|priority| scheduler.submit(Errand(priority)).is_ok()), [true, false, true]);
/// ```
pub trait Layer<P: Policy> {
    /// In place of [`Policy::offer`].
    fn offer(&mut self, inner: &mut P, ticket: Ticket, job: P::Job, now: Instant) -> Result<(), Refused<P::Job>> {
        inner.offer(ticket, job, now)
    }

    /// In place of [`Policy::withdraw`].
    fn withdraw(&mut self, inner: &mut P, ticket: Ticket, now: Instant) -> Option<P::Job> {
        inner.withdraw(ticket, now)
    }

    /// In place of [`Policy::expire`].
    fn expire(&mut self, inner: &mut P, now: Instant) -> Vec<P::Job> {
        inner.expire(now)
    }

    /// In place of [`Policy::next_expiry`].
    fn next_expiry(&self, inner: &P) -> Option<Instant> {
        inner.next_expiry()
    }

    /// In place of [`Policy::next`].
    fn next(&mut self, inner: &mut P, worker: usize, now: Instant) -> Next<P::Job> {
        inner.next(worker, now)
    }

    /// In place of [`Policy::finish`]. It is not called for a batch whose worker asks for the [`next`](Self::next).
    fn finish(&mut self, inner: &mut P, worker: usize, now: Instant) {
        inner.finish(worker, now);
    }

    /// In place of [`Policy::dismiss`].
    fn dismiss(&mut self, inner: &mut P, from: usize) {
        inner.dismiss(from);
    }

    /// In place of [`Policy::pins_jobs`].
    fn pins_jobs(&self, inner: &P) -> bool {
        inner.pins_jobs()
    }

    /// In place of [`Policy::hurry`].
    fn hurry(&mut self, inner: &mut P) {
        inner.hurry();
    }

    /// In place of [`Policy::len`].
    fn len(&self, inner: &P) -> usize {
        inner.len()
    }
}

/// A policy under a [`Layer`].
#[derive(Clone, Debug)]
pub struct Layered<L, P> {
    layer: L,
    inner: P,
}

impl<L: Layer<P>, P: Policy> Layered<L, P> {
    /// Every call goes to `layer`, with `inner` to pass it on to.
    pub fn new(layer: L, inner: P) -> Self {
        Self { layer, inner }
    }
}

impl<L: Layer<P>, P: Policy> Policy for Layered<L, P> {
    type Job = P::Job;

    fn offer(&mut self, ticket: Ticket, job: P::Job, now: Instant) -> Result<(), Refused<P::Job>> {
        self.layer.offer(&mut self.inner, ticket, job, now)
    }

    fn withdraw(&mut self, ticket: Ticket, now: Instant) -> Option<P::Job> {
        self.layer.withdraw(&mut self.inner, ticket, now)
    }

    fn expire(&mut self, now: Instant) -> Vec<P::Job> {
        self.layer.expire(&mut self.inner, now)
    }

    fn next_expiry(&self) -> Option<Instant> {
        self.layer.next_expiry(&self.inner)
    }

    fn next(&mut self, worker: usize, now: Instant) -> Next<P::Job> {
        self.layer.next(&mut self.inner, worker, now)
    }

    fn finish(&mut self, worker: usize, now: Instant) {
        self.layer.finish(&mut self.inner, worker, now);
    }

    fn dismiss(&mut self, from: usize) {
        self.layer.dismiss(&mut self.inner, from);
    }

    fn pins_jobs(&self) -> bool {
        self.layer.pins_jobs(&self.inner)
    }

    fn hurry(&mut self) {
        self.layer.hurry(&mut self.inner);
    }

    fn len(&self) -> usize {
        self.layer.len(&self.inner)
    }
}
