//! Finds the config with the most throughput within some limits. It only decides: its caller measures.

mod finals;
mod ledger;
mod reading;
mod screening;
mod space;
#[cfg(test)]
mod tests;

use std::time::Duration;

use self::ledger::Ledger;
use self::reading::Limits;
pub use self::reading::{Reading, Trial};
pub use self::space::{Candidate, Settings, Space};
use crate::PerfError;

/// Why a candidate is being measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// For a first look, which should be brief.
    Screening,
    /// To choose among the best, which deserves longer.
    Final,
}

/// A search of a [`Space`].
///
/// It climbs from several starting points, finding the best number of callers for each config, and then measures the
/// leaders again in turns, so that neither one lucky reading nor a machine that drifts picks the winner.
#[derive(Clone, Debug)]
#[must_use]
pub struct Search {
    space: Space,
    limits: Limits,
    is_exhaustive: bool,
}

impl Search {
    /// A search with no limits.
    pub fn new(space: Space) -> Self {
        Self { space, limits: Limits::default(), is_exhaustive: false }
    }

    /// Limits the 99th percentile of latency.
    pub fn p99(mut self, limit: Duration) -> Self {
        self.limits.p99_ms = Some(limit.as_secs_f64() * 1e3);
        self
    }

    /// Limits [`Reading::memory_bytes`].
    pub fn memory(mut self, bytes: u64) -> Self {
        self.limits.memory_bytes = Some(bytes);
        self
    }

    /// Whether to screen the whole grid, instead of climbing.
    pub fn exhaustive(mut self, is_exhaustive: bool) -> Self {
        self.is_exhaustive = is_exhaustive;
        self
    }

    /// Calls `measure` for one candidate after another. The same readings lead to the same calls. An error ends the
    /// search, so a candidate that does not work should give [`Reading::failed`].
    pub fn run<E: From<PerfError>>(
        &self,
        mut measure: impl FnMut(Candidate, Stage) -> Result<Reading, E>,
    ) -> Result<Tuning, E> {
        let space = self.space.clone().checked()?;
        let mut ledger = Ledger::new(self.limits, &mut measure);
        if self.is_exhaustive {
            screening::everything(&space, &mut ledger)?;
        } else {
            screening::climb(&space, &mut ledger)?;
        }
        finals::hold(&mut ledger)?;
        Ok(Tuning { trials: ledger.ranking(), limits: self.limits, space })
    }
}

/// What a search found.
#[derive(Clone, Debug, PartialEq)]
pub struct Tuning {
    trials: Vec<Trial>,
    pub(crate) limits: Limits,
    pub(crate) space: Space,
}

impl Tuning {
    /// Everything tried: those within the limits by falling throughput, and then the others, the nearest first.
    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }

    /// The fastest finalist within the limits.
    pub fn best(&self) -> Option<&Trial> {
        self.winners().next()
    }

    /// The same for the config as it is written.
    pub fn as_written(&self) -> Option<&Trial> {
        self.winners().find(|trial| trial.candidate.settings.is_none())
    }

    fn winners(&self) -> impl Iterator<Item = &Trial> {
        self.trials.iter().filter(|trial| trial.is_finalist && trial.is_within_limits)
    }
}
