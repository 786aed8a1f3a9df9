mod options;
mod seating;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::hash::Hash;
use std::time::{Duration, Instant};

pub use self::options::SequenceOptions;
use self::seating::{Seat, Seating};
use crate::{Next, Policy, Refusal, Refused, Ticket};

/// What a [`SequenceBatcher`] needs to know about a job. The answers must not change while it is queued.
pub trait SequenceJob {
    /// Names a sequence.
    type Id: Hash + Eq + Clone;

    /// This job's sequence.
    fn sequence(&self) -> Self::Id;

    /// Whether it starts the sequence, or starts it again.
    fn starts(&self) -> bool;

    /// Whether it ends the sequence.
    fn ends(&self) -> bool;

    /// When the caller stops listening.
    fn deadline(&self) -> Option<Instant> {
        None
    }

    /// Tells a job that is about to run which of its worker's slots its sequence has.
    fn seat(&mut self, slot: usize);
}

/// Gives each sequence one slot of one worker, and runs its jobs there one at a time, in order.
///
/// 1. A slot has one live sequence at a time, and the first job that runs in it always starts that sequence.
/// 2. With no slot free, new sequences wait in the order they came.
/// 3. A sequence ends with its last job, or when it has been idle too long, or when one of its jobs is withdrawn or
///    expires. The jobs behind that one then come out of [`expire`](Policy::expire), up to the next that starts it.
pub struct SequenceBatcher<J: SequenceJob> {
    options: SequenceOptions,
    jobs: BTreeMap<Ticket, (J, Instant)>,
    sequences: HashMap<J::Id, Sequence>,
    seating: Seating<J::Id>,
    /// For each worker, the first job of each of its sequences.
    heads: Vec<BTreeSet<Ticket>>,
    /// For each worker, the sequences of its last batch.
    running: Vec<Vec<J::Id>>,
    deadlines: BTreeSet<(Instant, Ticket)>,
    idle: BTreeMap<(Instant, Ticket), J::Id>,
    orphans: Vec<(J, Instant)>,
    is_hurried: bool,
}

struct Sequence {
    first: Ticket,
    queue: BTreeSet<Ticket>,
    seat: Option<Seat>,
    /// It takes jobs that do not start it.
    is_open: bool,
    idle_until: Option<Instant>,
}

impl<J: SequenceJob> SequenceBatcher<J> {
    /// An empty queue.
    pub fn new(options: SequenceOptions) -> Self {
        Self {
            jobs: BTreeMap::new(),
            sequences: HashMap::new(),
            seating: Seating::new(options.workers, options.slots),
            heads: vec![BTreeSet::new(); options.workers],
            running: vec![Vec::new(); options.workers],
            deadlines: BTreeSet::new(),
            idle: BTreeMap::new(),
            orphans: Vec::new(),
            is_hurried: false,
            options,
        }
    }

    /// Takes a job out, and keeps its worker's heads right.
    fn remove(&mut self, ticket: Ticket) -> Option<J> {
        let (job, _) = self.jobs.remove(&ticket)?;
        job.deadline().into_iter().for_each(|deadline| _ = self.deadlines.remove(&(deadline, ticket)));
        let sequence = self.sequences.get_mut(&job.sequence())?;
        sequence.queue.remove(&ticket);
        if let Some(Seat { worker, .. }) = sequence.seat
            && self.heads[worker].remove(&ticket)
        {
            self.heads[worker].extend(sequence.queue.first());
        }
        Some(job)
    }

    fn release_if_over(&mut self, id: &J::Id) {
        if self.sequences.get(id).is_some_and(|sequence| !sequence.is_open && sequence.queue.is_empty()) {
            self.release(id);
        }
    }

    /// The sequence must have nothing queued.
    fn release(&mut self, id: &J::Id) {
        let Some(Sequence { first, seat, idle_until, .. }) = self.sequences.remove(id) else { return };
        idle_until.into_iter().for_each(|until| _ = self.idle.remove(&(until, first)));
        let Some(seat) = seat else {
            self.seating.backlog.remove(&first);
            return;
        };
        if let Some(heir) = self.seating.give_up(seat).and_then(|heir| self.sequences.get_mut(&heir)) {
            heir.seat = Some(seat);
            self.heads[seat.worker].extend(heir.queue.first());
        }
    }

    fn start_idling(&mut self, worker: usize, now: Instant) {
        for id in std::mem::take(&mut self.running[worker]) {
            // The id may have been taken again meanwhile, by a sequence on another worker.
            let is_idle = |it: &&mut Sequence| it.queue.is_empty() && it.seat.is_some_and(|seat| seat.worker == worker);
            if let Some(sequence) = self.sequences.get_mut(&id).filter(is_idle) {
                let until = now + self.options.max_idle.min(Duration::from_secs(u32::MAX.into()));
                sequence.idle_until = Some(until);
                self.idle.insert((until, sequence.first), id);
            }
        }
    }

    /// Once no more callers are expected, nobody should wait for a slot that an idle sequence holds.
    fn give_way(&mut self, worker: usize) {
        let is_here = |id: &&J::Id| self.sequences[*id].seat.is_some_and(|seat| seat.worker == worker);
        let idle: Vec<_> = self.idle.values().filter(is_here).take(self.seating.backlog.len()).cloned().collect();
        idle.iter().for_each(|id| self.release(id));
    }
}

impl<J: SequenceJob> fmt::Debug for SequenceBatcher<J> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SequenceBatcher")
            .field("options", &self.options)
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}

impl<J: SequenceJob> Policy for SequenceBatcher<J> {
    type Job = J;

    fn offer(&mut self, ticket: Ticket, job: J, now: Instant) -> Result<(), Refused<J>> {
        let id = job.sequence();
        if !job.starts() && !self.sequences.get(&id).is_some_and(|sequence| sequence.is_open) {
            return Err(Refused::new(job, Refusal::NoSequence));
        }
        if self.sequences.len() >= self.options.max_sequences && !self.sequences.contains_key(&id) {
            return Err(Refused::new(job, Refusal::TooManySequences { limit: self.options.max_sequences }));
        }
        if self.jobs.len() >= self.options.capacity {
            // Sequences that wait for a slot must not shut out those that could free one.
            let is_next = |sequence: &Sequence| sequence.seat.is_some() && sequence.queue.is_empty();
            if !self.sequences.get(&id).is_some_and(is_next) {
                return Err(Refused::new(job, Refusal::QueueFull { limit: self.options.capacity }));
            }
        }
        let sequence = self.sequences.entry(id).or_insert_with_key(|id| {
            let seat = self.seating.take();
            self.seating.backlog.extend(seat.is_none().then(|| (ticket, id.clone())));
            Sequence { first: ticket, queue: BTreeSet::new(), seat, is_open: true, idle_until: None }
        });
        sequence.idle_until.take().into_iter().for_each(|until| _ = self.idle.remove(&(until, sequence.first)));
        sequence.is_open = !job.ends();
        if let Some(seat) = sequence.seat.filter(|_| sequence.queue.is_empty()) {
            self.heads[seat.worker].insert(ticket);
        }
        sequence.queue.insert(ticket);
        self.deadlines.extend(job.deadline().map(|deadline| (deadline, ticket)));
        self.jobs.insert(ticket, (job, now));
        Ok(())
    }

    fn withdraw(&mut self, ticket: Ticket, now: Instant) -> Option<J> {
        let job = self.remove(ticket)?;
        let id = job.sequence();
        while let Some(sequence) = self.sequences.get_mut(&id) {
            match sequence.queue.range(ticket..).next().copied() {
                Some(next) if self.jobs[&next].0.starts() => break,
                Some(next) => {
                    let orphan = self.remove(next);
                    self.orphans.extend(orphan.map(|job| (job, now)));
                }
                None => {
                    sequence.is_open = false;
                    break;
                }
            }
        }
        self.release_if_over(&id);
        Some(job)
    }

    fn expire(&mut self, now: Instant) -> Vec<J> {
        let mut expired = Vec::new();
        while let Some(&(_, ticket)) = self.deadlines.first().filter(|(deadline, _)| *deadline <= now) {
            expired.extend(self.withdraw(ticket, now));
        }
        while let Some((_, id)) = self.idle.first_key_value().filter(|((until, _), _)| *until <= now) {
            self.release(&id.clone());
        }
        expired.extend(self.orphans.drain(..).map(|(job, _)| job));
        expired
    }

    fn next_expiry(&self) -> Option<Instant> {
        let alarms = self.deadlines.first().into_iter().chain(self.idle.keys().next()).map(|(at, _)| *at);
        alarms.chain(self.orphans.first().map(|(_, at)| *at)).min()
    }

    fn next(&mut self, worker: usize, now: Instant) -> Next<J> {
        if worker >= self.options.workers {
            return Next::Idle;
        }
        self.start_idling(worker, now);
        if self.is_hurried {
            self.give_way(worker);
        }
        let Some(oldest) = self.heads[worker].first() else { return Next::Idle };
        let SequenceOptions { max_size, slots, max_delay, ref preferred_sizes, .. } = self.options;
        let ready = self.heads[worker].len().min(max_size);
        let due = self.jobs[oldest].1 + max_delay.min(Duration::from_secs(u32::MAX.into()));
        let preferred =
            preferred_sizes.iter().copied().chain([max_size.min(slots)]).filter(|&size| size <= ready).max();
        let size = match preferred {
            Some(size) => size,
            None if self.is_hurried || due <= now => ready,
            None => return Next::WaitUntil(due),
        };
        let mut batch = Vec::with_capacity(size);
        for ticket in self.heads[worker].iter().take(size).copied().collect::<Vec<_>>() {
            let Some(mut job) = self.remove(ticket) else { continue };
            let id = job.sequence();
            self.sequences[&id].seat.into_iter().for_each(|seat| job.seat(seat.slot));
            self.release_if_over(&id);
            self.running[worker].push(id);
            batch.push(job);
        }
        Next::Run(batch)
    }

    fn pins_jobs(&self) -> bool {
        true
    }

    fn hurry(&mut self) {
        self.is_hurried = true;
    }

    fn len(&self) -> usize {
        self.jobs.len() + self.orphans.len()
    }
}
