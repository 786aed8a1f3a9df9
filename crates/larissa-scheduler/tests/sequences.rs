//! Sequences under seeded storms of starts, ends, cancellations, deadlines and silence.
#![allow(clippy::unwrap_used)]

mod support;

use std::collections::{BTreeSet, HashMap};
use std::time::Instant;

use larissa_scheduler::{Next, Policy, Refusal, SequenceBatcher, SequenceJob, SequenceOptions, Ticket};
use support::{Add, ms};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Step {
    number: usize,
    sequence: u8,
    /// The number of the step that was accepted before it, unless it starts the sequence.
    follows: Option<usize>,
    ends: bool,
    deadline: Option<Instant>,
    slot: usize,
}

impl SequenceJob for Step {
    type Id = u8;

    fn sequence(&self) -> u8 {
        self.sequence
    }

    fn starts(&self) -> bool {
        self.follows.is_none()
    }

    fn ends(&self) -> bool {
        self.ends
    }

    fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    fn seat(&mut self, slot: usize) {
        self.slot = slot;
    }
}

/// Plays the workers, each of whose slots remembers the last step that ran in it, as a stateful model would.
struct World {
    batcher: SequenceBatcher<Step>,
    now: Instant,
    open: BTreeSet<usize>,
    last_in_slot: HashMap<(usize, usize), usize>,
    limits: [usize; 2],
    continuations: usize,
}

impl World {
    fn close(&mut self, step: &Step) {
        assert!(self.open.remove(&step.number), "step {} ended twice", step.number);
    }

    fn work(&mut self, worker: usize) -> bool {
        self.batcher.expire(self.now).iter().for_each(|step| self.close(step));
        let Next::Run(batch) = self.batcher.next(worker, self.now) else { return false };
        let slots: BTreeSet<_> = batch.iter().map(|step| step.slot).collect();
        let [slot_count, max_size] = self.limits;
        assert!(slots.len() == batch.len() && batch.len() <= max_size && slots.last() < Some(&slot_count));
        for step in &batch {
            let before = self.last_in_slot.insert((worker, step.slot), step.number);
            assert!(step.follows.is_none() || step.follows == before, "{step:?} ran on the state of {before:?}");
            assert!(step.deadline.is_none_or(|deadline| deadline > self.now));
            self.continuations += usize::from(step.follows.is_some());
            self.close(step);
        }
        true
    }
}

#[test]
fn a_step_only_ever_runs_on_the_state_of_the_step_before_it() {
    let mut continuations = 0;
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (workers, limits) = (random.usize(1..4), [random.usize(1..5), random.usize(1..5)]);
        let options = SequenceOptions::new(workers, limits[0]).max_size(limits[1]).capacity(random.usize(4..60));
        let options = options.max_delay(ms(random.u64(0..4))).max_idle(ms(random.u64(1..60))).preferred_sizes([2]);
        let (batcher, now) = (SequenceBatcher::new(options), Instant::now());
        let mut world =
            World { batcher, now, open: BTreeSet::new(), last_in_slot: HashMap::new(), limits, continuations };
        let (mut latest, mut tickets) = (HashMap::<u8, usize>::new(), Vec::<Ticket>::new());
        for number in 0..600 {
            world.now += ms(random.u64(0..2));
            match random.u8(0..10) {
                0..5 => {
                    let sequence = random.u8(0..8);
                    let follows = latest.get(&sequence).copied().filter(|_| random.u8(0..4) > 0);
                    let deadline = (random.u8(0..10) == 0).then(|| world.now + ms(random.u64(0..9)));
                    let step = Step { number, sequence, follows, ends: random.u8(0..6) == 0, deadline, slot: 99 };
                    if let Ok(ticket) = world.batcher.add(step, world.now) {
                        tickets.push(ticket);
                        latest.insert(sequence, number);
                        world.open.insert(number);
                    }
                }
                5 => {
                    let recent = random.choice(tickets.iter().rev().take(8).collect::<Vec<_>>());
                    let withdrawn = recent.and_then(|&ticket| world.batcher.withdraw(ticket, world.now));
                    withdrawn.iter().for_each(|step| world.close(step));
                }
                _ => _ = world.work(random.usize(0..workers)),
            }
            assert_eq!(world.batcher.len(), world.open.len());
        }
        // At a shutdown each worker stops for good when it is first given nothing.
        world.batcher.hurry();
        (0..workers).for_each(|worker| while world.work(worker) {});
        assert_eq!(world.open, BTreeSet::new(), "seed {seed}");
        continuations = world.continuations;
    }
    assert!(continuations > 5000, "only {continuations} steps continued a sequence");
}

#[test]
fn silence_counts_from_the_end_of_the_last_run_and_frees_the_slot() {
    let (mut batcher, start) = (SequenceBatcher::new(SequenceOptions::new(1, 1).max_idle(ms(10))), Instant::now());
    for sequence in [1, 2] {
        batcher.add(Step { sequence, ..Step::default() }, start).unwrap();
    }
    assert!(matches!(batcher.next(0, start), Next::Run(_)));
    assert_eq!(batcher.next_expiry(), None);
    assert_eq!(batcher.next(0, start + ms(500)), Next::Idle);
    assert_eq!(batcher.next_expiry(), Some(start + ms(510)));

    assert_eq!(batcher.expire(start + ms(510)), []);
    assert!(matches!(batcher.next(0, start + ms(510)), Next::Run(batch) if batch[0].sequence == 2));
    let late = batcher.add(Step { sequence: 1, follows: Some(0), ..Step::default() }, start + ms(511));
    assert_eq!(late.unwrap_err().reason, Refusal::NoSequence);
}

#[test]
fn a_full_backlog_does_not_shut_out_the_sequence_that_holds_the_slot() {
    let (mut batcher, now) = (SequenceBatcher::new(SequenceOptions::new(1, 1).capacity(1)), Instant::now());
    batcher.add(Step { sequence: 1, ..Step::default() }, now).unwrap();
    batcher.next(0, now);
    batcher.add(Step { sequence: 2, ..Step::default() }, now).unwrap();
    batcher.add(Step { sequence: 3, ..Step::default() }, now).unwrap_err();
    batcher.add(Step { sequence: 1, follows: Some(0), ends: true, ..Step::default() }, now).unwrap();
}
