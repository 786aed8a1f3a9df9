use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use larissa_repository::Stamp;

use crate::LoadError;
use crate::sync::lock;

/// Files that failed are tried again after this, and then after twice as long each time: the fault may have been the
/// machine's.
const FIRST_PAUSE: Duration = Duration::from_secs(60);
const MOST_DOUBLINGS: u32 = 6;

/// The last load of each model, so that the same files are not tried over and over.
#[derive(Default)]
pub(super) struct Attempts(Mutex<BTreeMap<String, Attempt>>);

#[derive(Clone, Copy)]
struct Attempt {
    /// `None` where the files could not be listed.
    stamp: Option<Stamp>,
    failures: u32,
    retry_at: Option<Instant>,
    /// It was a caller's config or files, so changes in the repository do not apply.
    is_override: bool,
    /// It is an ensemble that failed, perhaps for a step's sake.
    awaits_steps: bool,
}

impl Attempts {
    pub(super) fn record(&self, name: &str, stamp: Option<Stamp>, is_override: bool, error: Option<&LoadError>) {
        let mut attempts = lock(&self.0);
        let earlier = attempts.get(name).filter(|earlier| earlier.stamp == stamp).map_or(0, |earlier| earlier.failures);
        let (failures, pause) = match error {
            None => (0, None),
            Some(error) if error.is_passing() => (0, Some(Duration::ZERO)),
            Some(_) => (earlier + 1, Some(FIRST_PAUSE * (1 << earlier.min(MOST_DOUBLINGS)))),
        };
        let retry_at = pause.map(|pause| Instant::now() + pause);
        attempts.insert(name.to_owned(), Attempt { stamp, failures, retry_at, is_override, awaits_steps: false });
    }

    pub(super) fn await_steps(&self, name: &str) {
        lock(&self.0).get_mut(name).into_iter().for_each(|attempt| attempt.awaits_steps = true);
    }

    /// Some model has changed, so the ensembles that failed are worth another try.
    pub(super) fn wake_ensembles(&self) {
        let mut attempts = lock(&self.0);
        attempts.values_mut().filter(|it| it.awaits_steps).for_each(|it| it.retry_at = Some(Instant::now()));
    }

    pub(super) fn has_tried(&self, name: &str) -> bool {
        lock(&self.0).contains_key(name)
    }

    pub(super) fn forget(&self, name: &str) {
        lock(&self.0).remove(name);
    }

    /// The models that came from the repository.
    pub(super) fn followed(&self) -> Vec<String> {
        lock(&self.0).iter().filter(|(_, attempt)| !attempt.is_override).map(|(name, _)| name.clone()).collect()
    }

    pub(super) fn is_override(&self, name: &str) -> bool {
        lock(&self.0).get(name).is_some_and(|attempt| attempt.is_override)
    }

    /// Whether loading these files could end differently from the last time.
    pub(super) fn is_due(&self, name: &str, stamp: Option<Stamp>) -> bool {
        let is_due = |last: &Attempt| last.stamp != stamp || last.retry_at.is_some_and(|at| at <= Instant::now());
        lock(&self.0).get(name).is_none_or(is_due)
    }

    /// Whether the last attempt failed, and it is too soon for another on the same files.
    pub(super) fn is_paused(&self, name: &str) -> bool {
        lock(&self.0).get(name).and_then(|attempt| attempt.retry_at).is_some_and(|at| at > Instant::now())
    }
}
