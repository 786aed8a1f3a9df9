mod group;
mod lineup;
mod options;
mod overload;
mod pace;
mod patience;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::hash::Hash;
use std::time::{Duration, Instant};

use self::group::{Member, Rank};
use self::lineup::Lineup;
pub use self::options::{BatchingOptions, OnTimeout, Overload, QueueLimits};
use self::pace::Pace;
use self::patience::Departures;
use crate::{Next, Policy, Refusal, Refused, Ticket};

/// What a [`DynamicBatcher`] needs to know about a job. The answers must not change while it is queued.
pub trait Job {
    /// Only jobs of equal groups share a batch. Where any may, this is `()`.
    type Group: Hash + Eq + Clone;

    /// This job's group.
    fn group(&self) -> Self::Group;

    /// How much of a batch this job takes up.
    fn size(&self) -> usize {
        1
    }

    /// The priority level asked for; 1 is the highest.
    fn priority(&self) -> Option<u64> {
        None
    }

    /// The longest wait asked for. It counts where the [`QueueLimits`] allows overrides.
    fn timeout(&self) -> Option<Duration> {
        None
    }

    /// When the caller stops listening. The job expires then, whatever the limits of its level.
    fn deadline(&self) -> Option<Instant> {
        None
    }

    /// Whether it is so large that even a short batch of its like [may not pay](BatchingOptions::split_long_batches).
    fn is_bulky(&self) -> bool {
        false
    }

    /// Tells a job that is about to expire that it is for its deadline, which may not have passed yet.
    fn miss_deadline(&mut self) {}
}

/// Forms batches from whatever is queued when a worker is free.
///
/// 1. Jobs go in strict priority order, then arrival order. A job is never split, nor overtaken within its group.
/// 2. A group that can make a preferred size goes at once, with the largest it can make.
/// 3. Any other group waits until its oldest job has been held for the delay, then sends as much as fits.
/// 4. Of the groups that need not wait, the one with the best-placed job goes first, so none starves within a level.
///
/// [`Overload`] makes exceptions to these.
pub struct DynamicBatcher<J: Job> {
    options: BatchingOptions,
    /// Boxed, since taking the oldest from a node moves all the others.
    entries: BTreeMap<Ticket, Box<Entry<J>>>,
    lineup: Lineup<J::Group>,
    alarms: BTreeSet<(Instant, Ticket)>,
    /// Jobs waiting on each level that has a limit of its own; all other levels count under `None`.
    occupancy: BTreeMap<Option<u64>, usize>,
    /// The jobs in the batch of each worker that shares.
    running: Vec<usize>,
    /// The start, group and size of each busy worker's batch, where batches are timed.
    runs: BTreeMap<usize, (Instant, J::Group, usize)>,
    /// One more than the highest number of any worker that has asked.
    workers: usize,
    pace: Pace<J::Group>,
    departures: Departures,
    is_turn_of_oldest: bool,
    batches_split: u64,
}

struct Entry<J: Job> {
    job: J,
    group: J::Group,
    rank: Rank,
    member: Member,
    rejected_at: Option<Instant>,
    is_rejected_for_deadline: bool,
    delayed_at: Option<Instant>,
}

impl<J: Job> DynamicBatcher<J> {
    /// An empty queue.
    pub fn new(options: BatchingOptions) -> Self {
        Self {
            running: vec![0; options.sharers],
            options,
            entries: BTreeMap::new(),
            lineup: Lineup::new(),
            alarms: BTreeSet::new(),
            occupancy: BTreeMap::new(),
            runs: BTreeMap::new(),
            workers: 1,
            pace: Pace::new(),
            departures: Departures::default(),
            is_turn_of_oldest: false,
            batches_split: 0,
        }
    }

    fn occupancy_of(&mut self, level: u64) -> &mut usize {
        self.occupancy.entry(self.options.limits_of(level).max_jobs.map(|_| level)).or_default()
    }

    /// Removes a job from everything but its group.
    fn forget(&mut self, ticket: Ticket) -> Option<Box<Entry<J>>> {
        let entry = self.entries.remove(&ticket)?;
        for at in [entry.rejected_at, entry.delayed_at].into_iter().flatten() {
            self.alarms.remove(&(at, ticket));
        }
        let waiting = self.occupancy_of(entry.rank.level);
        *waiting -= 1;
        if *waiting == 0 {
            self.occupancy.remove(&Some(entry.rank.level));
        }
        Some(entry)
    }

    fn remove(&mut self, ticket: Ticket) -> Option<Box<Entry<J>>> {
        let entry = self.forget(ticket)?;
        self.lineup.edit(&entry.group, &self.options, |group| {
            group.remove(entry.rank);
        });
        Some(entry)
    }

    /// Always, where overload is ignored.
    fn has_idle_worker(&self) -> bool {
        self.options.overload == Overload::Ignore || self.runs.len() < self.workers
    }

    /// One who leaves beside an idle worker was only held for company, which says nothing of overload.
    fn note_departure(&mut self, waited: Duration, now: Instant) {
        if !self.has_idle_worker() {
            self.departures.record(waited, now);
        }
    }

    fn split_if_long(&mut self, key: &J::Group, tickets: &mut Vec<Ticket>) {
        const LONG: Duration = Duration::from_millis(200);
        // Now and then one stays whole, in case its timing was bad luck.
        const RETRY_EVERY: u64 = 64;
        let Some(sizes) = self.lineup.group(key).map(|group| group.running_sizes().take(tickets.len())) else { return };
        let whole = sizes.clone().last().unwrap_or(1);
        let is_bulky = tickets.first().and_then(|first| self.entries.get(first)).is_some_and(|it| it.job.is_bulky());
        let paying = self.pace.paying_size(key, whole, if is_bulky { Duration::ZERO } else { LONG });
        self.batches_split += u64::from(paying < whole);
        if paying < whole && !self.batches_split.is_multiple_of(RETRY_EVERY) {
            tickets.truncate(sizes.take_while(|&size| size <= paying).count().max(1));
        }
    }

    fn move_behind_its_level(&mut self, ticket: Ticket) {
        let Some(entry) = self.entries.get_mut(&ticket) else { return };
        let before = entry.rank;
        entry.rank.timed_out = true;
        self.lineup.edit(&entry.group, &self.options, |group| {
            if let Some(member) = group.remove(before) {
                group.insert(entry.rank, member);
            }
        });
    }
}

impl<J: Job> fmt::Debug for DynamicBatcher<J> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DynamicBatcher")
            .field("options", &self.options)
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}

impl<J: Job> Policy for DynamicBatcher<J> {
    type Job = J;

    fn offer(&mut self, ticket: Ticket, job: J, now: Instant) -> Result<(), Refused<J>> {
        let size = job.size().max(1);
        if size > self.options.max_size {
            return Err(Refused::new(job, Refusal::TooLarge { size, limit: self.options.max_size }));
        }
        let level = self.options.level_for(job.priority());
        let limits = self.options.limits_of(level);
        let limit = limits.max_jobs.unwrap_or(self.options.capacity);
        let waiting = self.occupancy_of(level);
        if *waiting >= limit {
            return Err(Refused::new(job, Refusal::QueueFull { limit }));
        }
        *waiting += 1;

        let timeout = limits.timeout_for(job.timeout()).and_then(|timeout| now.checked_add(timeout));
        let (group, rank) = (job.group(), Rank { level, timed_out: false, ticket });
        let member = Member { size, arrived: now, deadline: job.deadline() };
        // An idle worker takes any job, so that one slow run cannot have all the later ones turned away.
        let least = || if self.has_idle_worker() { Duration::ZERO } else { self.pace.at_best(&group, size) };
        let last_start = member.deadline.map(|deadline| deadline.checked_sub(least()).unwrap_or(now));
        let (rejected_at, delayed_at) = match limits.on_timeout {
            OnTimeout::Reject => (timeout.into_iter().chain(last_start).min(), None),
            OnTimeout::Delay => (last_start, timeout),
        };
        self.alarms.extend([rejected_at, delayed_at].into_iter().flatten().map(|at| (at, ticket)));
        self.lineup.edit(&group, &self.options, |group| group.insert(rank, member));
        let is_rejected_for_deadline = last_start.is_some() && rejected_at == last_start;
        let entry = Entry { job, group, rank, member, rejected_at, is_rejected_for_deadline, delayed_at };
        self.entries.insert(ticket, Box::new(entry));
        Ok(())
    }

    fn withdraw(&mut self, ticket: Ticket, now: Instant) -> Option<J> {
        let entry = self.remove(ticket)?;
        self.note_departure(now - entry.member.arrived, now);
        Some(entry.job)
    }

    fn expire(&mut self, now: Instant) -> Vec<J> {
        let mut expired = Vec::new();
        while let Some(&(at, ticket)) = self.alarms.first().filter(|(at, _)| *at <= now) {
            self.alarms.pop_first();
            if self.entries.get(&ticket).is_none_or(|entry| entry.rejected_at != Some(at)) {
                self.move_behind_its_level(ticket);
            } else if let Some(entry) = self.remove(ticket) {
                let Entry { mut job, member, is_rejected_for_deadline, .. } = *entry;
                if let Some(deadline) = member.deadline.filter(|_| is_rejected_for_deadline) {
                    self.note_departure(deadline.saturating_duration_since(member.arrived), now);
                    job.miss_deadline();
                }
                expired.push(job);
            }
        }
        expired
    }

    fn next_expiry(&self) -> Option<Instant> {
        self.alarms.first().map(|(at, _)| *at)
    }

    fn finish(&mut self, worker: usize, now: Instant) {
        let sharer = worker % self.running.len();
        (self.running[sharer], self.workers) = (0, self.workers.max(worker.saturating_add(1)));
        if let Some((started, group, size)) = self.runs.remove(&worker) {
            self.pace.record(group, size, now - started);
        }
    }

    fn dismiss(&mut self, from: usize) {
        self.workers = self.workers.min(from.max(1));
        self.runs.split_off(&from);
    }

    fn next(&mut self, worker: usize, now: Instant) -> Next<J> {
        self.finish(worker, now);
        let Some((key, group)) = self.lineup.first_ready(now) else {
            return self.lineup.next_release().map_or(Next::Idle, Next::WaitUntil);
        };
        let delay = self.options.max_delay;
        let overdue = !delay.is_zero() && group.oldest_arrival().is_some_and(|oldest| now - oldest >= delay);
        let (mut key, mut tickets) = (key.clone(), group.plan(&self.options, overdue));
        tickets.truncate((self.entries.len() + self.running.iter().sum::<usize>()).div_ceil(self.running.len()));
        if self.options.splits_long_batches && tickets.len() > 1 {
            self.split_if_long(&key, &mut tickets);
        }
        if self.options.overload != Overload::Ignore {
            (key, tickets) = self.adapt(key, tickets, now);
        }
        let sharer = worker % self.running.len();
        self.running[sharer] = tickets.len();
        let entries: Vec<_> = tickets.into_iter().filter_map(|ticket| self.forget(ticket)).collect();
        self.lineup.edit(&key, &self.options, |group| {
            for entry in &entries {
                group.remove(entry.rank);
            }
        });
        if self.options.overload != Overload::Ignore || self.options.splits_long_batches {
            self.runs.insert(worker, (now, key, entries.iter().map(|entry| entry.member.size).sum()));
        }
        Next::Run(entries.into_iter().map(|entry| entry.job).collect())
    }

    fn hurry(&mut self) {
        self.options.max_delay = Duration::ZERO;
        self.lineup.release_all();
    }

    fn len(&self) -> usize {
        self.entries.len()
    }
}

#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use super::*;

    impl Job for () {
        type Group = ();

        fn group(&self) {}
    }

    #[test]
    fn steady_callers_end_up_evenly_shared() {
        let (mut batcher, now) = (DynamicBatcher::new(BatchingOptions::new(32).share_between(2)), Instant::now());
        let mut tickets = (0..).map(Ticket);
        let mut take = |worker, arrivals| {
            (0..arrivals).for_each(|_| assert!(batcher.offer(tickets.next().unwrap(), (), now).is_ok()));
            if let Next::Run(jobs) = batcher.next(worker, now) { jobs.len() } else { 0 }
        };
        assert_eq!([take(0, 1), take(1, 31), take(0, 1), take(1, 16), take(0, 0), take(0, 1)], [1, 16, 16, 16, 0, 1]);
    }
}
