//! When to try a request again.

use std::thread;
use std::time::{Duration, Instant};

use crate::fault::{Fault, Kind};

const MAX_FAILURES: u32 = 5;
/// Failures that each take a timeout to show get fewer tries.
const PATIENCE: Duration = Duration::from_secs(8);
const MOST_PROTECTION: Duration = Duration::from_secs(120);
/// The Hub's rate limits start afresh every five minutes.
pub(crate) const LONG_WAIT: Duration = Duration::from_secs(6 * 60);
/// For a caller that has something to serve meanwhile.
pub(crate) const SHORT_WAIT: Duration = Duration::from_secs(10);
const NOTICEABLE_WAIT: Duration = Duration::from_secs(5);
const SLEEP_STEP: Duration = Duration::from_millis(100);

/// A run of failures with no progress between them.
pub(crate) struct Retry {
    first_delay: Duration,
    failures: u32,
    since: Instant,
    least: Duration,
    /// How long the server has had us wait, and the most that it may.
    waited: Duration,
    most_wait: Duration,
}

impl Retry {
    pub(crate) fn new(first_delay: Duration, most_wait: Duration) -> Self {
        Self {
            first_delay,
            failures: 0,
            since: Instant::now(),
            least: Duration::ZERO,
            waited: Duration::ZERO,
            most_wait,
        }
    }

    /// Goes on for as long as the work that would be lost has taken, up to a limit.
    pub(crate) fn protecting(mut self, work: Duration) -> Self {
        self.least = work.min(MOST_PROTECTION);
        self
    }

    pub(crate) fn progressed(&mut self) {
        *self = Self::new(self.first_delay, self.most_wait).protecting(self.least);
    }

    /// Sleeps until the next try, or gives the fault back if there should be none.
    pub(crate) fn after(&mut self, fault: Fault, is_called_off: &dyn Fn() -> bool) -> Result<(), Fault> {
        self.failures += 1;
        let is_slow = self.failures > 1 && self.since.elapsed().saturating_sub(self.waited) > PATIENCE;
        let is_spent = (self.failures >= MAX_FAILURES || is_slow) && self.since.elapsed() >= self.least;
        let wait = fault.wait.unwrap_or_default();
        self.waited = self.waited.saturating_add(wait);
        if fault.kind != Kind::Passing || is_spent || self.waited > self.most_wait {
            return Err(fault);
        }
        if wait >= NOTICEABLE_WAIT {
            tracing::warn!("Waiting to try again: {fault}");
        } else {
            tracing::debug!("Trying again: {fault}");
        }
        let jitter = 0.75 + fastrand::f64() / 2.0;
        let delay = (self.first_delay * (1 << (self.failures - 1).min(MAX_FAILURES))).mul_f64(jitter);
        let end = Instant::now() + wait + delay;
        while !is_called_off() {
            let Some(left) = end.checked_duration_since(Instant::now()) else { return Ok(()) };
            thread::sleep(left.min(SLEEP_STEP));
        }
        Err(fault)
    }

    pub(crate) fn run<T>(mut self, mut attempt: impl FnMut() -> Result<T, Fault>) -> Result<T, Fault> {
        loop {
            match attempt() {
                Ok(value) => return Ok(value),
                Err(fault) => self.after(fault, &|| false)?,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_download_outlasts_more_failures() {
        let tries = |work| {
            let mut tries = 0;
            let attempt = || {
                tries += 1;
                if tries < 20 { Err(Fault::new(Kind::Passing, "busy")) } else { Ok(()) }
            };
            _ = Retry::new(Duration::ZERO, LONG_WAIT).protecting(work).run(attempt);
            tries
        };
        assert_eq!([Duration::ZERO, Duration::from_secs(600)].map(tries), [MAX_FAILURES, 20]);
    }

    #[test]
    fn a_wait_ends_when_the_download_is_called_off() {
        let mut fault = Fault::new(Kind::Passing, "busy");
        fault.wait = Some(LONG_WAIT);
        let is_asleep = std::cell::Cell::new(false);
        assert!(Retry::new(Duration::ZERO, LONG_WAIT).after(fault, &|| is_asleep.replace(true)).is_err());
        assert!(is_asleep.get());
    }
}
