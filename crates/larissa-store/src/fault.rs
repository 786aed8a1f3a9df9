//! One failed request, in words that are safe to show.

use std::error::Error as StdError;
use std::fmt::Display;
use std::time::Duration;
use std::{io, iter};

use crate::Error;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Fault {
    pub(crate) kind: Kind,
    /// How long the server has asked to be left alone.
    pub(crate) wait: Option<Duration>,
    message: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The same request may succeed in a moment.
    Passing,
    Denied,
    Missing,
    /// S3 says that the bucket is in this region.
    Elsewhere(String),
    /// The server finds fault with the request itself.
    Rejected,
    Lasting,
}

impl Fault {
    pub(crate) fn new(kind: Kind, message: impl Display) -> Self {
        Self { kind, wait: None, message: message.to_string() }
    }

    pub(crate) fn lasting(message: impl Display) -> Self {
        Self::new(Kind::Lasting, message)
    }

    pub(crate) fn changed() -> Self {
        Self::lasting("it has changed since it was listed")
    }

    /// Adds the likely fix, if the fault is of this kind.
    pub(crate) fn advise(mut self, kind: &Kind, advice: impl Display) -> Self {
        if self.kind == *kind {
            self.message = format!("{}; {advice}", self.message);
        }
        self
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::lasting(error)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::lasting(error)
    }
}

impl From<object_store::Error> for Fault {
    fn from(error: object_store::Error) -> Self {
        let ours = causes(&error).find_map(|cause| cause.downcast_ref::<Self>());
        ours.cloned().unwrap_or_else(|| Self::lasting(first_cause(&error)))
    }
}

/// The outer errors only repeat it, and may quote a signed URL.
pub(crate) fn first_cause(error: &(dyn StdError + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

fn causes<'a>(error: &'a (dyn StdError + 'static)) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    iter::successors(Some(error), |&error| error.source())
}
