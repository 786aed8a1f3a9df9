//! Runs very short batches on their callers' threads. Waking an instance and being woken again would take longer.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use larissa_backend::Instance;

use super::Core;
use crate::sync::lock;

/// About as long as an I/O thread takes to parse 100 KB of JSON.
const LONGEST_NANOSECONDS: u64 = 250_000;

#[derive(Default)]
pub(super) struct Express {
    instance: Mutex<Option<Box<dyn Instance + Send>>>,
    is_open: AtomicBool,
    /// The last batch's rows in the high half, and its nanoseconds in the low. 0 before the first.
    last: AtomicU64,
}

impl Express {
    pub(super) fn lend(&self, instance: Option<Box<dyn Instance + Send>>) {
        self.is_open.store(instance.is_some(), Relaxed);
        *lock(&self.instance) = instance;
    }

    pub(super) fn note(&self, rows: usize, took: Duration) {
        let half = |count: u128| count.min(u32::MAX.into()) as u64;
        self.last.store(half(rows as u128) << 32 | half(took.as_nanos()), Relaxed);
    }

    pub(super) fn is_short(&self, rows: usize) -> bool {
        let last = self.last.load(Relaxed);
        let (last_rows, nanoseconds) = (last >> 32, last & u64::from(u32::MAX));
        let expected = nanoseconds.saturating_mul(last_rows.max(rows as u64)).checked_div(last_rows);
        self.is_open.load(Relaxed) && expected.is_some_and(|expected| expected <= LONGEST_NANOSECONDS)
    }
}

impl Core {
    /// Whether the last batch says how long the next will take, and none is held back for company.
    pub(super) fn suits_express(&self) -> bool {
        let is_held = self.config.dynamic_batching.as_ref().is_some_and(|it| it.max_queue_delay_microseconds > 0);
        !is_held && !self.has_own_policy && self.sequencing.is_none() && self.contract.has_fixed_shapes()
    }

    /// Runs one batch here, or wakes an instance. `rows` are those of the caller's own request.
    pub(super) fn run_or_wake(&self, rows: usize) -> bool {
        let mut lent = self.express.instance.try_lock().ok();
        let instance = lent.as_mut().and_then(|lent| lent.as_mut());
        let is_lent = instance.is_some();
        self.scheduler.stand_in(
            |queued| is_lent && self.express.is_short(queued * rows),
            |jobs| {
                if let Some(instance) = instance {
                    self.answer(&mut **instance, jobs);
                }
            },
        )
    }
}
