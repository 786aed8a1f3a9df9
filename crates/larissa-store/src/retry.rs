//! When to try a request again.

use std::thread;
use std::time::{Duration, Instant};

use crate::fault::{Fault, Kind};

const MAX_FAILURES: u32 = 5;
/// Failures that each take a timeout to show get fewer tries.
const PATIENCE: Duration = Duration::from_secs(8);
const MOST_PROTECTION: Duration = Duration::from_secs(120);

/// A run of failures with no progress between them.
pub(crate) struct Retry {
    first_delay: Duration,
    failures: u32,
    since: Instant,
    least: Duration,
}

impl Retry {
    pub(crate) fn new(first_delay: Duration) -> Self {
        Self { first_delay, failures: 0, since: Instant::now(), least: Duration::ZERO }
    }

    /// Goes on for as long as the work that would be lost has taken, up to a limit.
    pub(crate) fn protecting(mut self, work: Duration) -> Self {
        self.least = work.min(MOST_PROTECTION);
        self
    }

    pub(crate) fn progressed(&mut self) {
        *self = Self::new(self.first_delay).protecting(self.least);
    }

    /// Sleeps until the next try, or gives the fault back if there should be none.
    pub(crate) fn after(&mut self, fault: Fault) -> Result<(), Fault> {
        self.failures += 1;
        let is_spent = self.failures >= MAX_FAILURES || (self.failures > 1 && self.since.elapsed() > PATIENCE);
        if fault.kind != Kind::Passing || (is_spent && self.since.elapsed() >= self.least) {
            return Err(fault);
        }
        tracing::debug!("Trying again: {fault}");
        let jitter = 0.75 + fastrand::f64() / 2.0;
        thread::sleep((self.first_delay * (1 << (self.failures - 1).min(MAX_FAILURES))).mul_f64(jitter));
        Ok(())
    }

    pub(crate) fn run<T>(mut self, mut attempt: impl FnMut() -> Result<T, Fault>) -> Result<T, Fault> {
        loop {
            match attempt() {
                Ok(value) => return Ok(value),
                Err(fault) => self.after(fault)?,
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
            _ = Retry::new(Duration::ZERO).protecting(work).run(attempt);
            tries
        };
        assert_eq!([Duration::ZERO, Duration::from_secs(600)].map(tries), [MAX_FAILURES, 20]);
    }
}
