//! Seeded traffic against random settings on a simulated clock, checked against a plain record of who is waiting.
#![allow(clippy::unwrap_used)]

mod support;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;
use larissa_scheduler::{BatchingOptions, DynamicBatcher, Next, OnTimeout, Policy, QueueLimits, Refusal, Ticket};
use support::{Add, Request, ms, request};

const REQUESTS: usize = 300;

#[derive(Debug)]
struct Settings {
    max_rows: usize,
    preferred: Vec<usize>,
    delay: Duration,
    levels: u64,
    max_jobs: usize,
    timeout: Option<Duration>,
    on_timeout: OnTimeout,
    workers: usize,
}

impl Settings {
    fn random(rng: &mut Rng) -> Self {
        let max_rows = rng.usize(1..=12);
        Self {
            max_rows,
            preferred: (0..rng.usize(0..3)).map(|_| rng.usize(1..=max_rows)).collect(),
            delay: ms(rng.choice([0, 3, 20]).unwrap()),
            levels: rng.u64(1..=3),
            max_jobs: rng.choice([2, 10, REQUESTS]).unwrap(),
            timeout: rng.bool().then(|| ms(rng.u64(1..60))),
            on_timeout: if rng.bool() { OnTimeout::Reject } else { OnTimeout::Delay },
            workers: rng.usize(1..=3),
        }
    }

    fn batcher(&self) -> DynamicBatcher<Request> {
        let limits = QueueLimits::new().max_jobs(self.max_jobs).on_timeout(self.on_timeout);
        let options = BatchingOptions::new(self.max_rows)
            .preferred_sizes(self.preferred.clone())
            .max_delay(self.delay)
            .priority_levels(self.levels, self.levels)
            .default_limits(self.timeout.map_or(limits, |timeout| limits.timeout(timeout)));
        DynamicBatcher::new(options)
    }
}

struct Waiting {
    request: Request,
    ticket: Ticket,
    arrived: Instant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Ending {
    Ran,
    Refused,
    Expired,
    Cancelled,
}

struct World {
    settings: Settings,
    batcher: DynamicBatcher<Request>,
    now: Instant,
    waiting: BTreeMap<usize, Waiting>,
    endings: BTreeMap<usize, Ending>,
}

impl World {
    fn end(&mut self, id: usize, ending: Ending) {
        self.waiting.remove(&id);
        assert_eq!(self.endings.insert(id, ending), None, "request {id} ended twice");
    }

    fn timed_out(&self, waiting: &Waiting) -> bool {
        self.settings.timeout.is_some_and(|timeout| self.now >= waiting.arrived + timeout)
    }

    fn is_expired(&self, waiting: &Waiting) -> bool {
        waiting.request.deadline.is_some_and(|deadline| self.now >= deadline)
            || (self.settings.on_timeout == OnTimeout::Reject && self.timed_out(waiting))
    }

    fn place(&self, waiting: &Waiting) -> (Option<u64>, bool, usize) {
        (waiting.request.priority, self.timed_out(waiting), waiting.request.id)
    }

    fn is_overdue(&self, waiting: &Waiting) -> bool {
        self.now >= waiting.arrived + self.settings.delay
    }

    fn arrive(&mut self, request: Request) {
        let peers = self.waiting.values().filter(|other| other.request.priority == request.priority).count();
        match self.batcher.add(request.clone(), self.now) {
            Ok(ticket) => {
                assert!(peers < self.settings.max_jobs, "a full level took another request");
                self.waiting.insert(request.id, Waiting { request, ticket, arrived: self.now });
            }
            Err(refused) => {
                assert_eq!(refused.reason, Refusal::QueueFull { limit: peers });
                self.end(refused.job.id, Ending::Refused);
            }
        }
    }

    fn cancel(&mut self, ticket: Ticket) {
        let request = self.batcher.withdraw(ticket, self.now).unwrap();
        assert_eq!(self.batcher.withdraw(ticket, self.now), None);
        self.end(request.id, Ending::Cancelled);
    }

    fn expire(&mut self) {
        for request in self.batcher.expire(self.now) {
            assert!(self.is_expired(&self.waiting[&request.id]), "a request expired early");
            self.end(request.id, Ending::Expired);
        }
        assert!(!self.waiting.values().any(|waiting| self.is_expired(waiting)), "an expired request is still queued");
    }

    /// Asks for a batch on behalf of a free worker, and says whether it got one.
    fn pull(&mut self) -> bool {
        let batch = match self.batcher.next(0, self.now) {
            Next::Run(batch) => batch,
            wait => {
                let release = self.waiting.values().map(|waiting| waiting.arrived + self.settings.delay).min();
                assert_eq!(wait, release.map_or(Next::Idle, Next::WaitUntil));
                assert!(!self.waiting.values().any(|waiting| self.is_overdue(waiting)), "a worker idles beside work");
                return false;
            }
        };
        assert!(batch.iter().map(|request| request.rows).sum::<usize>() <= self.settings.max_rows);

        let mut same_shape: Vec<_> = self.waiting.values().filter(|w| w.request.shape == batch[0].shape).collect();
        same_shape.sort_by_key(|waiting| self.place(waiting));
        assert!(same_shape.iter().map(|waiting| &waiting.request).take(batch.len()).eq(&batch), "out of order");

        let head = self.place(same_shape[0]);
        let passed_over = self.waiting.values().any(|waiting| self.is_overdue(waiting) && self.place(waiting) < head);
        assert!(!passed_over, "an overdue request of another shape was passed over");
        batch.iter().for_each(|request| self.end(request.id, Ending::Ran));
        true
    }
}

fn simulate(seed: u64) -> BTreeMap<usize, Ending> {
    let mut rng = Rng::with_seed(seed);
    let settings = Settings::random(&mut rng);
    println!("seed {seed}: {settings:?}");
    let now = Instant::now();
    let mut free_at = vec![now; settings.workers];
    let (waiting, endings) = Default::default();
    let mut world = World { batcher: settings.batcher(), settings, now, waiting, endings };
    let (mut sent, burst) = (0, rng.usize(1..=4));
    for _ in 0..REQUESTS * 20 {
        world.now += ms(1);
        world.expire();
        for _ in 0..rng.usize(0..=burst).min(REQUESTS - sent) {
            world.arrive(Request {
                shape: rng.u8(0..4).min(rng.u8(0..4)),
                priority: Some(rng.u64(1..=world.settings.levels)),
                deadline: (rng.u8(0..8) == 0).then(|| world.now + ms(rng.u64(1..30))),
                ..request(sent, rng.usize(1..=world.settings.max_rows).min(rng.usize(1..=6)))
            });
            sent += 1;
        }
        if rng.u8(0..10) == 0
            && let Some(ticket) = rng.choice(world.waiting.values()).map(|waiting| waiting.ticket)
        {
            world.cancel(ticket);
        }
        for free_at in &mut free_at {
            if *free_at <= world.now && world.pull() {
                *free_at = world.now + ms(rng.u64(1..8));
            }
        }
        assert_eq!(world.batcher.len(), world.waiting.len());
        if world.endings.len() == REQUESTS {
            break;
        }
    }
    assert_eq!(world.batcher.next_expiry(), None);
    world.endings
}

#[test]
fn every_request_ends_once_in_order_and_within_the_limits() {
    let mut totals = BTreeMap::<Ending, usize>::new();
    for seed in 0..200 {
        let endings = simulate(seed);
        assert_eq!(endings.len(), REQUESTS, "seed {seed} lost a request");
        endings.into_values().for_each(|ending| *totals.entry(ending).or_default() += 1);
    }
    assert!(totals.len() == 4 && totals.values().all(|&count| count > 500), "some path is barely tried: {totals:?}");
}

#[test]
fn a_rare_shape_does_not_starve_behind_a_flood_of_full_batches() {
    for seed in 0..50 {
        let mut rng = Rng::with_seed(seed);
        let (delay, backlog) = (rng.u64(0..20), rng.usize(0..10));
        let mut batcher = DynamicBatcher::new(BatchingOptions::new(4).max_delay(ms(delay)));
        let start = Instant::now();
        for _ in 0..backlog {
            batcher.add(request(0, 4), start).unwrap();
        }
        batcher.add(Request { shape: 1, ..request(1, 1) }, start).unwrap();
        let served_at = (0..1000).find(|&tick| {
            // The common shape arrives at least twice as fast as it is served.
            for _ in 0..rng.usize(2..5) {
                batcher.add(request(0, 4), start + ms(tick)).unwrap();
            }
            matches!(batcher.next(0, start + ms(tick)), Next::Run(batch) if batch[0].shape == 1)
        });
        assert_eq!(served_at, Some(delay.max(backlog as u64)), "seed {seed}");
    }
}
