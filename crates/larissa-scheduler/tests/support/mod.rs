#![allow(dead_code)]

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use larissa_scheduler::{Job, Policy, Refused, Ticket};

pub(crate) trait Add: Policy {
    /// Offers a job under a new ticket, as a driver would.
    fn add(&mut self, job: Self::Job, now: Instant) -> Result<Ticket, Refused<Self::Job>> {
        static ISSUED: AtomicU64 = AtomicU64::new(0);
        let ticket = Ticket(ISSUED.fetch_add(1, Ordering::Relaxed));
        self.offer(ticket, job, now).map(|()| ticket)
    }
}

impl<P: Policy> Add for P {}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Request {
    pub(crate) id: usize,
    pub(crate) rows: usize,
    pub(crate) shape: u8,
    pub(crate) priority: Option<u64>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) deadline: Option<Instant>,
}

impl Job for Request {
    type Group = u8;

    fn group(&self) -> u8 {
        self.shape
    }

    fn size(&self) -> usize {
        self.rows
    }

    fn priority(&self) -> Option<u64> {
        self.priority
    }

    fn timeout(&self) -> Option<Duration> {
        self.timeout
    }

    fn deadline(&self) -> Option<Instant> {
        self.deadline
    }
}

pub(crate) fn request(id: usize, rows: usize) -> Request {
    Request { id, rows, ..Request::default() }
}

pub(crate) fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}
