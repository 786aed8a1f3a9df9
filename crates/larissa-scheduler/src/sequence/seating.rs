use std::collections::{BTreeMap, BTreeSet};

use crate::Ticket;

#[derive(Clone, Copy)]
pub(super) struct Seat {
    pub(super) worker: usize,
    pub(super) slot: usize,
}

/// Which slots are free, and who is waiting for one.
pub(super) struct Seating<Id> {
    slots: usize,
    workers: Vec<Slots>,
    /// By the ticket of the job that started each sequence.
    pub(super) backlog: BTreeMap<Ticket, Id>,
}

#[derive(Clone, Default)]
struct Slots {
    /// Those from here up have never been used.
    fresh: usize,
    returned: BTreeSet<usize>,
}

impl<Id> Seating<Id> {
    pub(super) fn new(workers: usize, slots: usize) -> Self {
        Self { slots, workers: vec![Slots::default(); workers], backlog: BTreeMap::new() }
    }

    /// The lowest slot of the worker that has the fewest sequences.
    pub(super) fn take(&mut self) -> Option<Seat> {
        let taken = |slots: &Slots| slots.fresh - slots.returned.len();
        let emptiest = self.workers.iter_mut().enumerate().min_by_key(|(_, slots)| taken(slots));
        let (worker, slots) = emptiest.filter(|(_, slots)| taken(slots) < self.slots)?;
        let slot = slots.returned.pop_first().unwrap_or(slots.fresh);
        slots.fresh = slots.fresh.max(slot + 1);
        Some(Seat { worker, slot })
    }

    /// Returns the sequence that now has the seat, if one was waiting.
    pub(super) fn give_up(&mut self, seat: Seat) -> Option<Id> {
        let heir = self.backlog.pop_first().map(|(_, id)| id);
        if heir.is_none() {
            self.workers[seat.worker].returned.insert(seat.slot);
        }
        heir
    }
}
