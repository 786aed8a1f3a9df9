use std::fmt;
use std::sync::Arc;

/// Names a sequence of requests to one model. `7` and `"7"` are different sequences.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum SequenceId {
    Number(u64),
    Text(Arc<str>),
}

impl From<u64> for SequenceId {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for SequenceId {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for SequenceId {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl fmt::Display for SequenceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => write!(f, "{text:?}"),
        }
    }
}

/// A request's place in a sequence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SequenceStep {
    /// Which sequence.
    pub id: SequenceId,
    /// It is the first. In a live sequence, that resets the state.
    pub starts: bool,
    /// It is the last.
    pub ends: bool,
}

impl SequenceStep {
    /// A request in the middle of a sequence.
    pub fn new(id: impl Into<SequenceId>) -> Self {
        Self { id: id.into(), starts: false, ends: false }
    }

    /// Sets [`starts`](Self::starts).
    pub fn starting(mut self, starts: bool) -> Self {
        self.starts = starts;
        self
    }

    /// Sets [`ends`](Self::ends).
    pub fn ending(mut self, ends: bool) -> Self {
        self.ends = ends;
        self
    }
}
