//! Tells failures that may pass from those that will not, and retries the first kind.

use std::time::Duration;

use crate::Error;

const PAUSES: [Duration; 3] = [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(3)];

#[derive(Debug)]
pub(crate) enum Failure {
    /// The same request may work in a moment.
    Transient(String),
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
    let mut pauses = PAUSES.into_iter();
    loop {
        match attempt() {
            Err(Failure::Transient(reason)) => match pauses.next() {
                Some(pause) => std::thread::sleep(if cfg!(test) { Duration::ZERO } else { pause }),
                None => return Err(Failure::Permanent(format!("{reason} (tried {} times)", PAUSES.len() + 1))),
            },
            outcome => return outcome,
        }
    }
}
