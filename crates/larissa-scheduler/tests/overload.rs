//! Three times as many callers as a model can answer, on a simulated clock.

mod support;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;
use larissa_scheduler::{BatchingOptions, DynamicBatcher, Next, Overload, Policy, Ticket};
use support::{Add, Request, ms, request};

const WORKERS: usize = 2;
const PATIENCE: u64 = 250;
const TICKS: u64 = 10_000;

/// A batch takes a fixed number of milliseconds, and some more for each request.
#[derive(Clone, Copy, Debug)]
struct Model(u64, u64);

const ON_A_CPU: Model = Model(0, 30);
const ON_A_GPU: Model = Model(40, 1);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Caller {
    HangsUp,
    StatesDeadline,
    Waits,
}

#[derive(Debug, Default)]
struct Outcome {
    in_time: usize,
    patient: usize,
    patient_answered_during_overload: usize,
    patient_answered: usize,
    was_reordered: bool,
}

impl Model {
    fn capacity(self) -> f64 {
        (WORKERS * 32) as f64 / (self.0 + 32 * self.1) as f64
    }
}

fn simulate(overload: Overload, model: Model, load: f64, seed: u64, caller: impl Fn(&mut Rng) -> Caller) -> Outcome {
    let options = BatchingOptions::new(32).overload(overload);
    let (mut batcher, mut rng, start) = (DynamicBatcher::new(options), Rng::with_seed(seed), Instant::now());
    let (mut callers, mut leaving) = (Vec::new(), BTreeMap::<u64, Vec<Ticket>>::new());
    let (mut outcome, mut free_at, mut due, mut newest_run) = (Outcome::default(), [0; WORKERS], 0.0, 0);
    for tick in 0..TICKS * 3 {
        let now = start + ms(tick);
        leaving.remove(&tick).into_iter().flatten().for_each(|ticket| _ = batcher.withdraw(ticket, now));
        while tick < TICKS && due <= tick as f64 {
            due -= (1.0 - rng.f64()).ln() / (load * model.capacity());
            let kind = caller(&mut rng);
            let deadline = (kind == Caller::StatesDeadline).then(|| now + ms(PATIENCE));
            let ticket = batcher.add(Request { deadline, ..request(callers.len(), 1) }, now).expect("there is room");
            leaving.entry(tick + PATIENCE).or_default().extend((kind == Caller::HangsUp).then_some(ticket));
            outcome.patient += usize::from(kind == Caller::Waits);
            callers.push((kind, tick));
        }
        batcher.expire(now);
        for (worker, free_at) in free_at.iter_mut().enumerate().filter(|(_, free_at)| **free_at <= tick) {
            let Next::Run(batch) = batcher.next(worker, now) else { continue };
            *free_at = tick + ((model.0 + model.1 * batch.len() as u64) as f64 * (0.9 + 0.2 * rng.f64())) as u64;
            for Request { id, .. } in batch {
                let (kind, arrived) = callers[id];
                outcome.in_time +=
                    usize::from(*free_at <= arrived + PATIENCE || (kind == Caller::Waits && tick < TICKS));
                outcome.patient_answered += usize::from(kind == Caller::Waits);
                outcome.patient_answered_during_overload += usize::from(kind == Caller::Waits && tick < TICKS);
                outcome.was_reordered |= id < newest_run;
                newest_run = newest_run.max(id);
            }
        }
    }
    outcome
}

fn share_of_capacity(outcome: &Outcome, model: Model) -> f64 {
    outcome.in_time as f64 / (model.capacity() * TICKS as f64)
}

#[test]
fn most_of_the_capacity_goes_to_callers_who_are_still_there() {
    for (seed, model) in (0..4).flat_map(|seed| [(seed, ON_A_CPU), (seed, ON_A_GPU)]) {
        for kind in [Caller::HangsUp, Caller::StatesDeadline] {
            let share = |overload| share_of_capacity(&simulate(overload, model, 3.0, seed, |_| kind), model);
            let (adapting, ignoring) = (share(Overload::FavourNewest), share(Overload::Ignore));
            assert!(adapting > 0.85 && ignoring < 0.2, "{model:?}, {kind:?}, seed {seed}: {adapting} and {ignoring}");
        }
    }
}

#[test]
fn patient_callers_among_impatient_ones_all_finish() {
    for (seed, model) in (0..4).flat_map(|seed| [(seed, ON_A_CPU), (seed, ON_A_GPU)]) {
        let mixed = |rng: &mut Rng| if rng.u8(..10) == 0 { Caller::Waits } else { Caller::HangsUp };
        let outcome = simulate(Overload::FavourNewest, model, 3.0, seed, mixed);
        assert_eq!(outcome.patient_answered, outcome.patient);
        assert!(outcome.patient_answered_during_overload * 10 > outcome.patient * 9, "{model:?}: {outcome:?}");
        assert!(share_of_capacity(&outcome, model) > 0.75, "{model:?}: {outcome:?}");
    }
}

#[test]
fn order_is_kept_unless_callers_leave_and_the_options_allow() {
    assert!(simulate(Overload::FavourNewest, ON_A_CPU, 3.0, 0, |_| Caller::HangsUp).was_reordered);
    assert!(!simulate(Overload::KeepOrder, ON_A_CPU, 3.0, 0, |_| Caller::HangsUp).was_reordered);
    assert!(!simulate(Overload::FavourNewest, ON_A_CPU, 3.0, 0, |_| Caller::Waits).was_reordered);
    assert!(!simulate(Overload::FavourNewest, ON_A_CPU, 0.4, 0, |_| Caller::HangsUp).was_reordered);
}

#[test]
fn a_hopeless_job_leaves_at_once_unless_a_worker_is_idle() {
    let mut batcher = DynamicBatcher::new(BatchingOptions::new(1).overload(Overload::KeepOrder));
    let (start, cold) = (Instant::now(), Duration::from_secs(5));
    let hurried = |id| Request { deadline: Some(start + cold + ms(100)), ..request(id, 1) };
    batcher.add(request(0, 1), start).expect("there is room");
    assert!(matches!(batcher.next(0, start), Next::Run(_)) && batcher.next(0, start + cold) == Next::Idle);

    batcher.add(hurried(1), start + cold).expect("there is room");
    assert!(batcher.expire(start + cold).is_empty());
    assert_eq!(batcher.next(0, start + cold), Next::Run(vec![hurried(1)]));
    batcher.add(hurried(2), start + cold).expect("there is room");
    assert_eq!(batcher.expire(start + cold), [hurried(2)]);

    // One warm run undoes the cold one.
    let later = start + cold + ms(10);
    batcher.add(request(3, 1), later).expect("there is room");
    assert!(matches!(batcher.next(0, later), Next::Run(_)));
    batcher.add(hurried(4), later).expect("there is room");
    assert!(batcher.expire(later).is_empty());
}

#[test]
fn long_batches_are_halved_only_while_that_costs_nothing() {
    let usual_size = |Model(fixed, each): Model, overload| {
        let options = BatchingOptions::new(32).overload(overload).split_long_batches(true);
        let (mut batcher, mut now, mut sizes) = (DynamicBatcher::new(options), Instant::now(), Vec::new());
        for _ in 0..20 {
            (0..32).for_each(|id| assert!(batcher.add(request(id, 1), now).is_ok()));
            let Next::Run(batch) = batcher.next(0, now) else { panic!("jobs are waiting") };
            now += ms(fixed + each * batch.len() as u64);
            sizes.push(batch.len());
        }
        sizes[19]
    };
    for overload in [Overload::KeepOrder, Overload::Ignore] {
        assert_eq!([ON_A_CPU, ON_A_GPU, Model(500, 10)].map(|model| usual_size(model, overload)), [4, 32, 32]);
    }
}
