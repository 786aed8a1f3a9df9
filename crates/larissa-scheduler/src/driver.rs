use std::fmt;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::{Next, Policy, Refusal, Refused, Ticket};

/// Runs a [`Policy`] on the real clock, between callers on any thread and workers that block.
///
/// Nothing spins. The first job that can expire starts one extra thread, so that it is turned away on time even
/// while every worker is busy. Share it by reference or in an `Arc`. Dropping it closes it.
pub struct Scheduler<P: Policy> {
    shared: Arc<Shared<P>>,
}

struct Shared<P: Policy> {
    state: Mutex<State<P>>,
    work: Condvar,
    alarm: Condvar,
    on_expired: Box<dyn Fn(P::Job) + Send + Sync>,
}

/// A job's ticket, with the lock that it was queued under.
type Queued<'a, P> = (Ticket, MutexGuard<'a, State<P>>);

struct State<P> {
    policy: P,
    tickets_issued: u64,
    closed: bool,
    /// Those with this number or a higher one are dismissed.
    workers: usize,
    sleeping_workers: usize,
    /// A worker has been signalled and is not up yet. It will see later arrivals too, which saves their system calls.
    wake_pending: bool,
    timekeeper: Timekeeper,
}

#[derive(Clone, Copy)]
enum Timekeeper {
    NotStarted,
    Awake,
    Sleeping { until: Option<Instant> },
}

impl<P: Policy + Send + 'static> Scheduler<P> {
    /// `on_expired` gets each job that waited too long. It is called with no lock held, and should be quick.
    pub fn new(policy: P, on_expired: impl Fn(P::Job) + Send + Sync + 'static) -> Self {
        let (timekeeper, workers) = (Timekeeper::NotStarted, usize::MAX);
        let state = State {
            policy,
            tickets_issued: 0,
            closed: false,
            workers,
            sleeping_workers: 0,
            wake_pending: false,
            timekeeper,
        };
        let state = Mutex::new(state);
        let shared = Shared { state, work: Condvar::new(), alarm: Condvar::new(), on_expired: Box::new(on_expired) };
        Self { shared: Arc::new(shared) }
    }

    /// Queues a job, or hands it back. Never waits.
    pub fn submit(&self, job: P::Job) -> Result<Ticket, Refused<P::Job>> {
        self.queue(job).map(|(ticket, state)| {
            self.shared.offer_work(state);
            ticket
        })
    }

    /// As [`submit`](Self::submit), but wakes nobody. The caller must soon [`stand_in`](Self::stand_in), or withdraw it.
    pub fn submit_quietly(&self, job: P::Job) -> Result<Ticket, Refused<P::Job>> {
        self.queue(job).map(|(ticket, _)| ticket)
    }

    /// Runs one batch on this thread, in place of worker 0, which spares very short batches a switch each way.
    ///
    /// It does so only if every worker is asleep, and `is_worth_it` agrees, given the number of jobs queued. Otherwise
    /// it wakes a worker. Returns whether it ran one. It needs the workers to have been [counted](Self::limit_workers).
    pub fn stand_in(&self, is_worth_it: impl FnOnce(usize) -> bool, run: impl FnOnce(Vec<P::Job>)) -> bool {
        let (mut state, now) = self.shared.turn_away_expired(self.shared.lock());
        let may = state.sleeping_workers == state.workers && !state.wake_pending && !state.policy.pins_jobs();
        if may
            && is_worth_it(state.policy.len())
            && let Next::Run(batch) = state.policy.next(0, now)
        {
            drop(state);
            run(batch);
            self.shared.lock().policy.finish(0, Instant::now());
            return true;
        }
        self.shared.offer_work(state);
        false
    }

    fn queue(&self, job: P::Job) -> Result<Queued<'_, P>, Refused<P::Job>> {
        let mut state = self.shared.lock();
        if state.closed {
            return Err(Refused::new(job, Refusal::Closed));
        }
        if state.workers == 0 {
            return Err(Refused::new(job, Refusal::NoWorkers));
        }
        let ticket = Ticket(state.tickets_issued);
        state.tickets_issued += 1;
        state.policy.offer(ticket, job, Instant::now())?;
        self.watch_expiry(&mut state);
        Ok((ticket, state))
    }

    fn watch_expiry(&self, state: &mut State<P>) {
        let Some(expiry) = state.policy.next_expiry() else { return };
        match state.timekeeper {
            Timekeeper::NotStarted => {
                let shared = Arc::clone(&self.shared);
                // Without the thread, workers still expire jobs before each batch, and the next job tries again.
                if std::thread::Builder::new().name("queue-timer".into()).spawn(move || shared.keep_time()).is_ok() {
                    state.timekeeper = Timekeeper::Awake;
                }
            }
            Timekeeper::Sleeping { until } if until.is_none_or(|until| expiry < until) => {
                state.timekeeper = Timekeeper::Awake;
                self.shared.alarm.notify_one();
            }
            Timekeeper::Sleeping { .. } | Timekeeper::Awake => {}
        }
    }

    /// Takes back a job whose caller has left. `None` if it is no longer queued.
    pub fn withdraw(&self, ticket: Ticket) -> Option<P::Job> {
        let mut state = self.shared.lock();
        let job = state.policy.withdraw(ticket, Instant::now())?;
        self.watch_expiry(&mut state);
        if state.workers == 0 {
            // The last worker may have stayed only for this job.
            self.shared.work.notify_all();
        }
        // What is left may now add up to a preferred size.
        self.shared.offer_work(state);
        Some(job)
    }

    /// Blocks until there is a batch for the worker of this number. `None` once the scheduler is closed and has none,
    /// or the worker is [dismissed](Self::limit_workers).
    ///
    /// Give each worker a number of its own, from 0: a policy takes this call for the end of that worker's last batch.
    pub fn next_batch(&self, worker: usize) -> Option<Vec<P::Job>> {
        self.pull(worker, None::<fn()>).map(|(batch, _)| batch)
    }

    /// As [`next_batch`](Self::next_batch), for a worker that needs a permit to run.
    ///
    /// Jobs stay in the queue while `acquire` blocks, so they can still expire, leave and gain company.
    pub fn next_batch_with<T>(&self, worker: usize, acquire: impl FnMut() -> T) -> Option<(Vec<P::Job>, T)> {
        self.pull(worker, Some(acquire)).and_then(|(batch, permit)| Some((batch, permit?)))
    }

    /// Up to `most` further batches for a worker that is [the only one](Self::limit_workers), of those that are ready now. Never waits.
    ///
    /// A job that is taken can no longer expire, so none is while any has less than a second left.
    pub fn batches_ahead(&self, most: usize) -> Vec<Vec<P::Job>> {
        let (mut state, now) = (self.shared.lock(), Instant::now());
        let is_pressing = state.policy.next_expiry().is_some_and(|expiry| expiry < now + Duration::from_secs(1));
        let most = if is_pressing || state.workers > 1 { 0 } else { most };
        let next = || if let Next::Run(batch) = state.policy.next(0, now) { Some(batch) } else { None };
        std::iter::from_fn(next).take(most).collect()
    }

    fn pull<T>(&self, worker: usize, mut acquire: Option<impl FnMut() -> T>) -> Option<(Vec<P::Job>, Option<T>)> {
        let shared = &*self.shared;
        let mut state = shared.lock();
        loop {
            let (mut now, mut permit);
            permit = None;
            (state, now) = shared.turn_away_expired(state);
            if let Some(acquire) = acquire.as_mut().filter(|_| !state.policy.is_empty()) {
                drop(state);
                permit = Some(acquire());
                (state, now) = shared.turn_away_expired(shared.lock());
            }
            let must_drain = worker == 0 && !state.policy.is_empty();
            if worker >= state.workers && !must_drain {
                // The signal that woke it may have been meant for a job.
                shared.offer_work(state);
                return None;
            }
            let next = state.policy.next(worker, now);
            self.watch_expiry(&mut state);
            let until = match next {
                Next::Run(batch) => {
                    shared.offer_work(state);
                    return Some((batch, permit));
                }
                Next::Idle if state.closed => {
                    shared.alarm.notify_one();
                    return None;
                }
                Next::Idle => None,
                Next::WaitUntil(at) => Some(at),
            };
            drop(permit);
            state.sleeping_workers += 1;
            state = sleep(&shared.work, state, until);
            state.sleeping_workers -= 1;
            state.wake_pending = false;
        }
    }
}

impl<P: Policy> Scheduler<P> {
    /// Stops holding jobs back in the hope of a larger batch. New jobs are still accepted.
    pub fn hurry(&self) {
        self.shared.lock().policy.hurry();
        self.shared.work.notify_all();
    }

    /// Refuses new jobs. Those already queued still run, without further delay.
    pub fn close(&self) {
        // In one step, or a worker could find it closed and idle while the policy still held jobs back.
        let mut state = self.shared.lock();
        state.closed = true;
        state.policy.hurry();
        drop(state);
        self.shared.alarm.notify_one();
        self.shared.work.notify_all();
    }

    /// Dismisses the workers from this number up, once they finish their batches. It can be raised again.
    ///
    /// At 0 new jobs are refused, and worker 0 stays for those that are queued. It does not suit a policy that
    /// [pins jobs](Policy::pins_jobs).
    pub fn limit_workers(&self, count: usize) {
        let mut state = self.shared.lock();
        state.workers = count;
        state.policy.dismiss(count);
        self.shared.work.notify_all();
    }

    /// Whether it is open, and has not dismissed this worker.
    pub fn employs(&self, worker: usize) -> bool {
        let state = self.shared.lock();
        !state.closed && worker < state.workers
    }

    /// The number of jobs waiting.
    pub fn queued(&self) -> usize {
        self.shared.lock().policy.len()
    }
}

impl<P: Policy> fmt::Debug for Scheduler<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scheduler").finish_non_exhaustive()
    }
}

impl<P: Policy> Drop for Scheduler<P> {
    fn drop(&mut self) {
        self.close();
    }
}

impl<P: Policy> Shared<P> {
    fn lock(&self) -> MutexGuard<'_, State<P>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Unlocks, then wakes a worker if one might have something to do.
    fn offer_work(&self, mut state: MutexGuard<'_, State<P>>) {
        if state.sleeping_workers == 0 || state.policy.is_empty() {
            return;
        }
        if state.policy.pins_jobs() {
            drop(state);
            self.work.notify_all();
        } else if !state.wake_pending {
            state.wake_pending = true;
            drop(state);
            self.work.notify_one();
        }
    }

    /// Returns with the lock held and a time at which no queued job has expired.
    fn turn_away_expired<'a>(&'a self, mut state: MutexGuard<'a, State<P>>) -> (MutexGuard<'a, State<P>>, Instant) {
        loop {
            let now = Instant::now();
            if state.policy.next_expiry().is_none_or(|expiry| expiry > now) {
                return (state, now);
            }
            let expired = state.policy.expire(now);
            self.offer_work(state);
            expired.into_iter().for_each(&self.on_expired);
            state = self.lock();
        }
    }

    fn keep_time(&self) {
        let mut state = self.lock();
        loop {
            (state, _) = self.turn_away_expired(state);
            let until = state.policy.next_expiry();
            if state.closed && (until.is_none() || state.policy.is_empty()) {
                return;
            }
            state.timekeeper = Timekeeper::Sleeping { until };
            state = sleep(&self.alarm, state, until);
            state.timekeeper = Timekeeper::Awake;
        }
    }
}

fn sleep<'a, T>(signal: &Condvar, guard: MutexGuard<'a, T>, until: Option<Instant>) -> MutexGuard<'a, T> {
    let Some(until) = until else { return signal.wait(guard).unwrap_or_else(PoisonError::into_inner) };
    let timeout = until.saturating_duration_since(Instant::now());
    signal.wait_timeout(guard, timeout).unwrap_or_else(PoisonError::into_inner).0
}
