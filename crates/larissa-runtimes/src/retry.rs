//! Tells failures that may pass from those that will not, and retries the first kind.

use std::time::Duration;

use crate::Error;

/// As in `larissa-store`.
const PAUSES_MS: [u64; 4] = [250, 500, 1000, 2000];
const MOST_WAIT: Duration = Duration::from_secs(6 * 60);
const NOTICEABLE_WAIT: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(crate) enum Failure {
    /// The same request may work in a moment.
    Transient(String),
    /// The same, once the server has had the pause that it asks for.
    Throttled(String, Duration),
    /// A transfer broke off further on than any before it, so the count of attempts starts again.
    Interrupted(String),
    /// This index will not do, but another may.
    Permanent(String),
    /// The fault is on this machine, so no index will do.
    Local(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Local(error)
    }
}

pub(crate) fn with_retries<T>(mut attempt: impl FnMut() -> Result<T, Failure>) -> Result<T, Failure> {
    let (mut failures, mut waited) = (0, Duration::ZERO);
    loop {
        let (reason, wait) = match attempt() {
            Err(Failure::Transient(reason)) => (reason, Duration::ZERO),
            Err(Failure::Throttled(reason, wait)) => (reason, wait),
            Err(Failure::Interrupted(reason)) => {
                (failures, waited) = (0, Duration::ZERO);
                (reason, Duration::ZERO)
            }
            outcome => return outcome,
        };
        waited = waited.saturating_add(wait);
        if waited > MOST_WAIT {
            return Err(Failure::Permanent(reason));
        }
        let Some(&pause) = PAUSES_MS.get(failures) else {
            return Err(Failure::Permanent(format!("{reason} (tried {} times)", failures + 1)));
        };
        failures += 1;
        if wait >= NOTICEABLE_WAIT {
            tracing::warn!("Waiting to try again: {reason}");
        }
        std::thread::sleep(wait + Duration::from_millis(if cfg!(test) { 0 } else { pause }));
    }
}
