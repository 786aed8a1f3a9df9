//! The driver on real threads.

mod support;

use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use larissa_scheduler::{
    BatchingOptions, DynamicBatcher, Layer, Layered, Next, Policy, QueueLimits, Refusal, Scheduler,
};
use support::{Request, ms, request};

fn scheduler(options: BatchingOptions) -> (Scheduler<DynamicBatcher<Request>>, mpsc::Receiver<usize>) {
    let (expired, receiver) = mpsc::channel();
    (Scheduler::new(DynamicBatcher::new(options), move |job: Request| _ = expired.send(job.id)), receiver)
}

#[test]
fn a_job_expires_while_no_worker_is_free() {
    let limits = QueueLimits::new().timeout(Duration::from_secs(3600)).allow_timeout_override(true);
    let (scheduler, expired) = scheduler(BatchingOptions::new(1).default_limits(limits));
    scheduler.submit(request(0, 1)).unwrap();
    for id in [1, 2] {
        scheduler.submit(Request { timeout: Some(ms(5)), ..request(id, 1) }).unwrap();
        assert_eq!(expired.recv_timeout(Duration::from_secs(60)), Ok(id));
    }
    assert_eq!(scheduler.queued(), 1);
}

#[test]
fn closing_releases_held_jobs_and_refuses_new_ones() {
    let (scheduler, _) = scheduler(BatchingOptions::new(8).max_delay(Duration::from_secs(3600)));
    scheduler.submit(request(0, 1)).unwrap();
    scheduler.close();
    assert_eq!(scheduler.submit(request(1, 1)).unwrap_err().reason, Refusal::Closed);
    assert_eq!(scheduler.next_batch(0), Some(vec![request(0, 1)]));
    assert_eq!(scheduler.next_batch(0), None);
}

#[test]
fn a_burst_wakes_as_many_workers_as_it_needs() {
    let (scheduler, _) = scheduler(BatchingOptions::new(1));
    let all_running = Barrier::new(5);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                while scheduler.next_batch(0).is_some() {
                    all_running.wait();
                }
            });
        }
        for _ in 0..200 {
            (0..4).for_each(|id| _ = scheduler.submit(request(id, 1)).unwrap());
            all_running.wait();
            assert_eq!(scheduler.queued(), 0);
        }
        scheduler.close();
    });
}

#[test]
fn racing_callers_workers_and_timeouts_end_each_job_once() {
    let limits = QueueLimits::new().timeout(Duration::from_micros(300));
    let options = BatchingOptions::new(4).max_delay(Duration::from_micros(200)).default_limits(limits);
    let (scheduler, expired) = scheduler(options);
    let mut ended: Vec<usize> = thread::scope(|scope| {
        let scheduler = &scheduler;
        let work = || std::iter::from_fn(|| scheduler.next_batch(0)).flatten().map(|job| job.id).collect::<Vec<_>>();
        let workers = [scope.spawn(work), scope.spawn(work)];
        let callers = [0..3000, 3000..6000].map(|ids| {
            let cancel_some = |id| {
                let ticket = scheduler.submit(Request { shape: (id % 5) as u8, ..request(id, 1) }).unwrap();
                (id % 3 == 0).then(|| scheduler.withdraw(ticket)).flatten().map(|job| job.id)
            };
            scope.spawn(move || ids.filter_map(cancel_some).collect::<Vec<_>>())
        });
        let cancelled = callers.map(|caller| caller.join().unwrap());
        scheduler.close();
        cancelled.into_iter().chain(workers.map(|worker| worker.join().unwrap())).flatten().collect()
    });
    drop(scheduler);
    ended.extend(expired);
    ended.sort_unstable();
    assert_eq!(ended, (0..6000).collect::<Vec<_>>());
}

#[test]
fn an_expiry_that_a_policy_sets_as_it_forms_a_batch_is_kept() {
    /// Turns away whatever a batch leaves behind.
    struct NoSecondBatch(Option<Instant>);

    impl<P: Policy> Layer<P> for NoSecondBatch {
        fn next(&mut self, inner: &mut P, worker: usize, now: Instant) -> Next<P::Job> {
            self.0 = Some(now + ms(1));
            inner.next(worker, now)
        }

        fn next_expiry(&self, _: &P) -> Option<Instant> {
            self.0
        }

        fn expire(&mut self, inner: &mut P, now: Instant) -> Vec<P::Job> {
            self.0 = None;
            if let Next::Run(rest) = inner.next(0, now) { rest } else { Vec::new() }
        }
    }

    let (expired, receiver) = mpsc::channel();
    let policy = Layered::new(NoSecondBatch(None), DynamicBatcher::new(BatchingOptions::new(1)));
    let scheduler = Scheduler::new(policy, move |job: Request| _ = expired.send(job.id));
    (0..2).for_each(|id| _ = scheduler.submit(request(id, 1)).unwrap());
    assert_eq!(scheduler.next_batch(0), Some(vec![request(0, 1)]));
    assert_eq!(receiver.recv_timeout(Duration::from_secs(60)), Ok(1));
}
