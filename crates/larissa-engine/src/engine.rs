use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use larissa_backend::{BackendError, Metric, MetricSpec, Metrics};
use larissa_config::closest;
use larissa_repository::ModelFolder;

use crate::builder::Settings;
use crate::host::Waits;
use crate::lifecycle::WeakLifecycle;
use crate::serve::Remains;
use crate::sync::lock;
use crate::table::{Slot, Turns};
use crate::{EngineBuilder, Error, ErrorKind, Finding, Lifecycle, LoadError, Model, ModelState, ModelStatus, check};

/// The models being served. Clones share them.
#[derive(Clone)]
pub struct Engine {
    pub(crate) shared: Arc<Shared>,
}

pub(crate) struct Shared {
    pub(crate) settings: Arc<Settings>,
    pub(crate) turns: Turns,
    models: RwLock<BTreeMap<String, Slot>>,
    retired: Mutex<Vec<Remains>>,
    draining: AtomicBool,
    /// Counts the changes to what is served, any of which may change an ensemble's answers.
    pub(crate) changes: AtomicU64,
    pub(crate) waits: Waits,
    pub(crate) metrics: Metrics,
    /// Through which its models load others.
    pub(crate) lifecycle: Mutex<WeakLifecycle>,
}

impl Engine {
    /// Starts with no backends.
    pub fn builder() -> EngineBuilder {
        EngineBuilder::new()
    }

    pub(crate) fn new(settings: Arc<Settings>) -> Self {
        let (turns, models, retired, draining, changes, waits, metrics, lifecycle) = Default::default();
        Self {
            shared: Arc::new(Shared { settings, turns, models, retired, draining, changes, waits, metrics, lifecycle }),
        }
    }

    /// An engine with the same backends and settings, and no models.
    pub(crate) fn sibling(&self) -> Self {
        Self::new(Arc::clone(&self.shared.settings))
    }

    /// Loads and warms up the versions that a model's config selects, then serves them. Blocks until that is done.
    ///
    /// A version whose files and config have not changed is kept as it is. Those that are replaced finish the requests
    /// they have. If the load fails, they stay. The steps of an ensemble must be loaded first.
    pub fn load(&self, folder: &ModelFolder) -> Result<(), LoadError> {
        let turn = self.shared.turns.take(folder.name());
        self.require(&turn);
        self.replace(&turn, folder, |_| Ok(())).map(drop)
    }

    /// Stops serving a model, and says whether it was being served. Requests already accepted are still answered.
    pub fn unload(&self, name: &str) -> bool {
        self.withdraw(&self.shared.turns.take(name))
    }

    /// Loads a model without serving it, runs a generated request on each version, and lists all that is wrong.
    ///
    /// The models that it needs, such as an ensemble's steps, are taken from `others`, and unloaded afterwards.
    pub fn check(&self, folder: &ModelFolder, others: &[ModelFolder]) -> Vec<Finding> {
        let scratch = Lifecycle::scratch(self, others);
        let steps = scratch.load_steps_quietly(folder);
        let findings = steps.map_or_else(Finding::of_error, |()| check::check(folder, scratch.engine()));
        scratch.engine().shut_down();
        findings
    }

    /// The version that should answer a request, by its number or its name.
    ///
    /// With `None` that is the newest, unless the config shares traffic: then each call takes the next share.
    pub fn model(&self, name: &str, version: Option<&str>) -> Result<Model, Error> {
        self.with_slot(name, |slot| slot.find(name, version, true).cloned())
    }

    /// As [`model`](Self::model), for questions about it: `None` always gives the version with the largest share.
    pub fn main_version(&self, name: &str, version: Option<&str>) -> Result<Model, Error> {
        self.with_slot(name, |slot| slot.find(name, version, false).cloned())
    }

    /// Every version of a model, oldest first.
    pub fn versions(&self, name: &str) -> Result<Vec<Model>, Error> {
        self.with_slot(name, |slot| slot.serving(name).map(<[_]>::to_vec))
    }

    /// Every version of every model that is being served.
    pub fn models(&self) -> Vec<Model> {
        self.read().values().flat_map(Slot::versions).cloned().collect()
    }

    /// A row for each version that is served or was unloaded, and for each model that is loading or failed, by name.
    pub fn statuses(&self) -> Vec<ModelStatus> {
        let mut rows: Vec<_> = self.read().iter().flat_map(|(name, slot)| slot.statuses(name)).collect();
        // An ensemble looks its steps up, which must not be done under the lock.
        for row in rows.iter_mut().filter(|row| row.state == ModelState::Ready) {
            if let Ok(Err(why)) = self.model(&row.name, row.version.as_deref()).map(|model| model.readiness()) {
                row.state = ModelState::Incomplete(why.to_string());
            }
        }
        rows
    }

    /// Whether every model has loaded, and could run a batch now.
    ///
    /// A model that a [`Lifecycle`](crate::Lifecycle) takes up after its start counts only once it has loaded.
    pub fn all_models_ready(&self) -> bool {
        self.read().values().all(Slot::is_ready)
    }

    /// The metrics that its models keep, with each family together.
    pub fn custom_metrics(&self) -> Vec<Metric> {
        self.shared.metrics.all()
    }

    /// One of the [custom metrics](Self::custom_metrics), which lasts for as long as any handle to it is kept.
    pub fn metric(&self, spec: &MetricSpec) -> Result<Metric, BackendError> {
        self.shared.metrics.get(spec)
    }

    /// Begins a shutdown: batches stop waiting for company. Requests are still accepted.
    pub fn drain(&self) {
        self.shared.draining.store(true, Ordering::Relaxed);
        self.models().iter().for_each(Model::hurry_to_exit);
    }

    /// Whether [`drain`](Self::drain) has been called.
    pub fn is_draining(&self) -> bool {
        self.shared.draining.load(Ordering::Relaxed)
    }

    /// Unloads every model, and blocks until their queued requests are answered and their instances are dropped.
    pub fn shut_down(&self) {
        self.drain();
        let slots = std::mem::take(&mut *self.write());
        self.retire(slots.into_values().flat_map(|mut slot| slot.unload()).collect());
        let remains = std::mem::take(&mut *lock(&self.shared.retired));
        remains.into_iter().for_each(Remains::stop);
    }

    pub(crate) fn retire(&self, models: Vec<Model>) {
        self.shared.changes.fetch_add(models.len() as u64, Ordering::Relaxed);
        let remains: Vec<_> = models.into_iter().map(Model::retire).collect();
        let mut retired = lock(&self.shared.retired);
        retired.retain(|earlier| !earlier.is_gone());
        retired.extend(remains);
    }

    pub(crate) fn with_slot<T>(&self, name: &str, read: impl FnOnce(&Slot) -> Result<T, Error>) -> Result<T, Error> {
        let models = self.read();
        models.get(name).map_or_else(|| Err(unknown(name, models.keys())), read)
    }

    pub(crate) fn read(&self) -> RwLockReadGuard<'_, BTreeMap<String, Slot>> {
        self.shared.models.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn write(&self) -> RwLockWriteGuard<'_, BTreeMap<String, Slot>> {
        self.shared.models.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").field("models", &self.models()).finish_non_exhaustive()
    }
}

pub(crate) fn unknown<'a>(name: &str, known: impl Iterator<Item = &'a String>) -> Error {
    let hint = closest(name, known.map(String::as_str).take(1000)).map(|near| format!("; did you mean {near:?}?"));
    Error::new(ErrorKind::NotFound, name, format_args!("there is no such model{}", hint.unwrap_or_default()))
}
