//! One small example for each rule of the dynamic batcher.
#![allow(clippy::unwrap_used)]

mod support;

use std::time::{Duration, Instant};

use larissa_scheduler::{BatchingOptions, DynamicBatcher, Next, OnTimeout, Policy, QueueLimits, Refusal};
use support::{Add, Request, ms, request};

struct Bench {
    batcher: DynamicBatcher<Request>,
    start: Instant,
}

impl Bench {
    fn new(options: BatchingOptions, requests: impl IntoIterator<Item = Request>) -> Self {
        let mut bench = Self { batcher: DynamicBatcher::new(options), start: Instant::now() };
        requests.into_iter().for_each(|request| bench.offer(0, request).unwrap());
        bench
    }

    fn of_rows(options: BatchingOptions, rows: &[usize]) -> Self {
        Self::new(options, rows.iter().enumerate().map(|(id, &rows)| request(id, rows)))
    }

    fn offer(&mut self, at: u64, request: Request) -> Result<(), Refusal> {
        self.batcher.add(request, self.start + ms(at)).map(drop).map_err(|refused| refused.reason)
    }

    fn expired(&mut self, at: u64) -> Vec<usize> {
        self.batcher.expire(self.start + ms(at)).iter().map(|request| request.id).collect()
    }

    fn batches(&mut self, at: u64) -> Vec<Vec<usize>> {
        let next = || match self.batcher.next(0, self.start + ms(at)) {
            Next::Run(batch) => Some(batch.iter().map(|request| request.id).collect()),
            Next::WaitUntil(_) | Next::Idle => None,
        };
        std::iter::from_fn(next).collect()
    }
}

#[test]
fn requests_are_never_split_or_overtaken() {
    assert_eq!(Bench::of_rows(BatchingOptions::new(4), &[3, 2, 1, 1, 1]).batches(0), [&[0][..], &[1, 2, 3], &[4]]);
}

#[test]
fn the_largest_preferred_size_goes_at_once() {
    let mut bench = Bench::of_rows(BatchingOptions::new(8).preferred_sizes([2, 4]).max_delay(ms(10)), &[1; 7]);
    assert_eq!(bench.batches(0), [&[0, 1, 2, 3][..], &[4, 5]]);
    assert_eq!(bench.batches(10), [[6]]);
}

#[test]
fn an_overdue_batch_takes_all_that_fits() {
    let mut bench = Bench::of_rows(BatchingOptions::new(4).preferred_sizes([2]).max_delay(ms(10)), &[1; 3]);
    assert_eq!(bench.batches(10), [[0, 1, 2]]);
}

#[test]
fn the_delay_counts_from_the_oldest_request_of_any_priority() {
    let mut bench = Bench::of_rows(BatchingOptions::new(4).priority_levels(2, 2).max_delay(ms(10)), &[1]);
    bench.offer(9, Request { priority: Some(1), ..request(1, 1) }).unwrap();
    assert_eq!(bench.batcher.next(0, bench.start + ms(9)), Next::WaitUntil(bench.start + ms(10)));
    assert_eq!(bench.batches(10), [[1, 0]]);
}

#[test]
fn an_endless_delay_waits_for_a_full_batch_or_a_hurry() {
    let mut bench = Bench::of_rows(BatchingOptions::new(2).max_delay(Duration::MAX), &[1; 3]);
    assert_eq!(bench.batches(1000), [[0, 1]]);
    bench.batcher.hurry();
    assert_eq!(bench.batches(1000), [[2]]);
}

#[test]
fn shapes_batch_apart_oldest_first() {
    let requests = [7, 3, 7, 3].into_iter().enumerate().map(|(id, shape)| Request { shape, ..request(id, 1) });
    assert_eq!(Bench::new(BatchingOptions::new(4), requests).batches(0), [[0, 2], [1, 3]]);
}

#[test]
fn an_unknown_priority_gets_the_default_level() {
    let priorities = [Some(3), Some(9), None, Some(1), Some(0)];
    let requests = priorities.into_iter().enumerate().map(|(id, priority)| Request { priority, ..request(id, 1) });
    assert_eq!(Bench::new(BatchingOptions::new(8).priority_levels(3, 2), requests).batches(0), [[3, 1, 2, 4, 0]]);
}

#[test]
fn each_level_has_its_own_limit_and_the_rest_share_the_capacity() {
    let options = BatchingOptions::new(4).priority_levels(3, 3).level_limits(1, QueueLimits::new().max_jobs(1));
    let mut bench = Bench::new(options.capacity(2), []);
    let answers = [1, 1, 2, 3, 2].map(|level| bench.offer(0, Request { priority: Some(level), ..request(0, 1) }));
    let full = |limit| Err(Refusal::QueueFull { limit });
    assert_eq!(answers, [Ok(()), full(1), Ok(()), Ok(()), full(2)]);
    assert_eq!(bench.offer(0, request(0, 5)), Err(Refusal::TooLarge { size: 5, limit: 4 }));
}

#[test]
fn an_override_only_shortens_the_timeout_and_only_where_allowed() {
    for (allowed, early) in [(true, vec![0]), (false, vec![])] {
        let limits = QueueLimits::new().timeout(ms(10)).allow_timeout_override(allowed);
        let requests = [(0, 5), (1, 50)].map(|(id, asked)| Request { timeout: Some(ms(asked)), ..request(id, 1) });
        let mut bench = Bench::new(BatchingOptions::new(4).default_limits(limits), requests);
        assert_eq!(bench.expired(5), early);
        assert_eq!(bench.expired(10).last(), Some(&1));
    }
}

#[test]
fn a_delayed_request_goes_behind_its_level_but_not_behind_the_next() {
    let limits = QueueLimits::new().timeout(ms(10)).on_timeout(OnTimeout::Delay);
    let mut bench = Bench::of_rows(BatchingOptions::new(4).priority_levels(2, 1).default_limits(limits), &[1]);
    bench.offer(5, Request { priority: Some(2), ..request(1, 1) }).unwrap();
    bench.offer(5, request(2, 1)).unwrap();
    assert_eq!(bench.expired(10), [0; 0]);
    assert_eq!(bench.batches(10), [[2, 0, 1]]);
}
