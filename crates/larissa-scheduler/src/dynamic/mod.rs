mod group;
mod lineup;
mod options;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::time::{Duration, Instant};

use self::group::{Member, Rank};
use self::lineup::Lineup;
pub use self::options::{BatchingOptions, OnTimeout, QueuePolicy};
use crate::{Next, Policy, Refusal, Refused, Ticket};

/// What a [`DynamicBatcher`] needs to know about a job. Each method is asked once, on arrival.
pub trait Job {
    /// Only jobs of equal groups share a batch.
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

    /// The longest wait asked for. It counts where the [`QueuePolicy`] allows overrides.
    fn timeout(&self) -> Option<Duration> {
        None
    }

    /// When the caller stops listening. The job expires then, whatever the policy.
    fn deadline(&self) -> Option<Instant> {
        None
    }
}

/// Forms batches from whatever is queued when a worker is free.
///
/// 1. Jobs go in strict priority order, then arrival order. A job is never split, nor overtaken within its group.
/// 2. A group that can make a preferred size goes at once, with the largest it can make.
/// 3. Any other group waits until its oldest job has been held for the delay, then sends as much as fits.
/// 4. Of the groups that need not wait, the one with the best-placed job goes first, so none starves within a level.
pub struct DynamicBatcher<J: Job> {
    options: BatchingOptions,
    entries: BTreeMap<Ticket, Entry<J>>,
    lineup: Lineup<J::Group>,
    alarms: BTreeSet<(Instant, Ticket)>,
    /// Jobs waiting on each level that has a limit of its own; all other levels count under `None`.
    occupancy: BTreeMap<Option<u64>, usize>,
    tickets_issued: u64,
    /// The jobs in the batch of each worker that shares.
    running: Vec<usize>,
}

struct Entry<J: Job> {
    job: J,
    group: J::Group,
    rank: Rank,
    rejected_at: Option<Instant>,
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
            tickets_issued: 0,
        }
    }

    fn occupancy_of(&mut self, level: u64) -> &mut usize {
        self.occupancy.entry(self.options.policy_of(level).max_jobs.map(|_| level)).or_default()
    }

    /// Removes a job from everything but its group.
    fn forget(&mut self, ticket: Ticket) -> Option<Entry<J>> {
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

impl<J: Job> Policy for DynamicBatcher<J> {
    type Job = J;

    fn offer(&mut self, job: J, now: Instant) -> Result<Ticket, Refused<J>> {
        let size = job.size().max(1);
        if size > self.options.max_size {
            return Err(Refused { job, reason: Refusal::TooLarge { size, limit: self.options.max_size } });
        }
        let level = self.options.level_for(job.priority());
        let policy = self.options.policy_of(level);
        let limit = policy.max_jobs.unwrap_or(self.options.capacity);
        let waiting = self.occupancy_of(level);
        if *waiting >= limit {
            return Err(Refused { job, reason: Refusal::QueueFull { limit } });
        }
        *waiting += 1;

        let ticket = Ticket(self.tickets_issued);
        self.tickets_issued += 1;
        let timeout = policy.timeout_for(job.timeout()).and_then(|timeout| now.checked_add(timeout));
        let (rejected_at, delayed_at) = match policy.on_timeout {
            OnTimeout::Reject => (timeout.into_iter().chain(job.deadline()).min(), None),
            OnTimeout::Delay => (job.deadline(), timeout),
        };
        self.alarms.extend([rejected_at, delayed_at].into_iter().flatten().map(|at| (at, ticket)));
        let (group, rank) = (job.group(), Rank { level, timed_out: false, ticket });
        self.lineup.edit(&group, &self.options, |group| group.insert(rank, Member { size, arrived: now }));
        self.entries.insert(ticket, Entry { job, group, rank, rejected_at, delayed_at });
        Ok(ticket)
    }

    fn withdraw(&mut self, ticket: Ticket, _now: Instant) -> Option<J> {
        let entry = self.forget(ticket)?;
        self.lineup.edit(&entry.group, &self.options, |group| {
            group.remove(entry.rank);
        });
        Some(entry.job)
    }

    fn expire(&mut self, now: Instant) -> Vec<J> {
        let mut expired = Vec::new();
        while let Some(&(at, ticket)) = self.alarms.first().filter(|(at, _)| *at <= now) {
            self.alarms.pop_first();
            if self.entries.get(&ticket).is_some_and(|entry| entry.rejected_at == Some(at)) {
                expired.extend(self.withdraw(ticket, now));
            } else {
                self.move_behind_its_level(ticket);
            }
        }
        expired
    }

    fn next_expiry(&self) -> Option<Instant> {
        self.alarms.first().map(|(at, _)| *at)
    }

    fn next(&mut self, worker: usize, now: Instant) -> Next<J> {
        let worker = worker % self.running.len();
        self.running[worker] = 0;
        let Some((key, group)) = self.lineup.first_ready(now) else {
            return self.lineup.next_release().map_or(Next::Idle, Next::WaitUntil);
        };
        let delay = self.options.max_delay;
        let overdue = !delay.is_zero() && group.oldest_arrival().is_some_and(|oldest| now - oldest >= delay);
        let (key, mut tickets) = (key.clone(), group.plan(&self.options, overdue));
        tickets.truncate((self.entries.len() + self.running.iter().sum::<usize>()).div_ceil(self.running.len()));
        self.running[worker] = tickets.len();
        let entries: Vec<_> = tickets.into_iter().filter_map(|ticket| self.forget(ticket)).collect();
        self.lineup.edit(&key, &self.options, |group| {
            for entry in &entries {
                group.remove(entry.rank);
            }
        });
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
        let mut take = |worker, arrivals| {
            (0..arrivals).for_each(|_| assert!(batcher.offer((), now).is_ok()));
            if let Next::Run(jobs) = batcher.next(worker, now) { jobs.len() } else { 0 }
        };
        assert_eq!([take(0, 1), take(1, 31), take(0, 1), take(1, 16), take(0, 0), take(0, 1)], [1, 16, 16, 16, 0, 1]);
    }
}
