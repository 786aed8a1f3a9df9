use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use larissa_config::closest;
use larissa_repository::{ModelFolder, parse_version};

use crate::builder::Settings;
use crate::error::brief;
use crate::{EngineBuilder, Error, ErrorKind, LoadError, Model, load};

/// The models being served. Clones share them.
#[derive(Clone)]
pub struct Engine {
    shared: Arc<Shared>,
}

struct Shared {
    settings: Settings,
    models: RwLock<BTreeMap<String, Slot>>,
    draining: AtomicBool,
}

enum Slot {
    /// Oldest version first.
    Serving(Vec<Model>),
    Failed(String),
}

/// One row of an engine's index.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelStatus {
    /// The model.
    pub name: String,
    /// The version, or `None` where the model as a whole failed.
    pub version: Option<String>,
    /// Whether it answers.
    pub state: ModelState,
}

/// Whether a model answers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelState {
    /// It does.
    Ready,
    /// It loaded, but cannot run a batch just now, because its worker is being restarted.
    Recovering,
    /// It did not load, for this reason.
    Failed(String),
}

impl Engine {
    /// Starts with no backends.
    pub fn builder() -> EngineBuilder {
        EngineBuilder::new()
    }

    pub(crate) fn new(settings: Settings) -> Self {
        Self { shared: Arc::new(Shared { settings, models: RwLock::default(), draining: AtomicBool::new(false) }) }
    }

    /// Loads and warms up the versions that a model's config selects, then serves them. Blocks until that is done.
    ///
    /// Versions that were serving under that name finish the requests they have. If the load fails, they stay.
    pub fn load(&self, folder: &ModelFolder) -> Result<(), LoadError> {
        let loaded = load::load_model(folder, &self.shared.settings);
        let mut models = self.write();
        match loaded {
            Ok(versions) => {
                models.insert(folder.name().to_owned(), Slot::Serving(versions));
                Ok(())
            }
            Err(error) => {
                if !matches!(models.get(folder.name()), Some(Slot::Serving(_))) {
                    models.insert(folder.name().to_owned(), Slot::Failed(error.to_string()));
                }
                Err(error)
            }
        }
    }

    /// Loads several models, `threads` at a time. [`statuses`](Self::statuses) then says how each went.
    pub fn load_all(&self, folders: &[ModelFolder], threads: usize) {
        let waiting = Mutex::new(folders.iter());
        let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).next();
        let work = || std::iter::from_fn(next).for_each(|folder| _ = self.load(folder));
        std::thread::scope(|scope| {
            for _ in 1..threads.min(folders.len()) {
                // With fewer threads than asked for, the models still load.
                _ = std::thread::Builder::new().name("loader".into()).spawn_scoped(scope, work);
            }
            work();
        });
    }

    /// Stops serving a model, and says whether it was known. Requests already accepted are still answered.
    pub fn unload(&self, name: &str) -> bool {
        self.write().remove(name).is_some()
    }

    /// One version of a model, or with `None` its newest.
    pub fn model(&self, name: &str, version: Option<&str>) -> Result<Model, Error> {
        self.with_versions(name, |versions| {
            let found = versions.iter().rfind(|model| version.is_none_or(|version| model.version() == version));
            found.cloned().ok_or_else(|| {
                let version = brief(version.unwrap_or_default());
                let kind =
                    if parse_version(version).is_some() { ErrorKind::NotFound } else { ErrorKind::InvalidVersion };
                let served: Vec<_> = versions.iter().map(Model::version).collect();
                Error::new(kind, name, format_args!("version {version:?} is not served; the versions are {served:?}"))
            })
        })
    }

    /// Every version of a model, oldest first.
    pub fn versions(&self, name: &str) -> Result<Vec<Model>, Error> {
        self.with_versions(name, |versions| Ok(versions.to_vec()))
    }

    /// Every version of every model that is being served.
    pub fn models(&self) -> Vec<Model> {
        self.read().values().flat_map(Slot::versions).cloned().collect()
    }

    /// A row for each version being served and for each model that failed, by name.
    pub fn statuses(&self) -> Vec<ModelStatus> {
        let mut rows = Vec::new();
        for (name, slot) in self.read().iter() {
            let row = |version: Option<&str>, state| ModelStatus {
                name: name.clone(),
                version: version.map(Into::into),
                state,
            };
            match slot {
                Slot::Serving(versions) => rows.extend(versions.iter().map(|m| {
                    row(Some(m.version()), if m.is_ready() { ModelState::Ready } else { ModelState::Recovering })
                })),
                Slot::Failed(reason) => rows.push(row(None, ModelState::Failed(reason.clone()))),
            }
        }
        rows
    }

    /// Whether every model loaded, and could run a batch now.
    pub fn all_models_ready(&self) -> bool {
        self.read().values().all(|slot| matches!(slot, Slot::Serving(versions) if versions.iter().all(Model::is_ready)))
    }

    /// Begins a shutdown: batches stop waiting for company. Requests are still accepted.
    pub fn drain(&self) {
        self.shared.draining.store(true, Ordering::Relaxed);
        self.models().iter().for_each(Model::hurry);
    }

    /// Whether [`drain`](Self::drain) has been called.
    pub fn is_draining(&self) -> bool {
        self.shared.draining.load(Ordering::Relaxed)
    }

    /// Unloads every model, and blocks until their queued requests are answered and their instances are dropped.
    pub fn shut_down(&self) {
        self.drain();
        let models = std::mem::take(&mut *self.write());
        models.values().flat_map(Slot::versions).for_each(Model::stop);
    }

    fn with_versions<T>(&self, name: &str, read: impl FnOnce(&[Model]) -> Result<T, Error>) -> Result<T, Error> {
        let models = self.read();
        let detail = match models.get(name) {
            Some(Slot::Serving(versions)) => return read(versions),
            // The reason may quote paths and config text, which are for the operator.
            Some(Slot::Failed(_)) => "it failed to load; the server's output says why".to_owned(),
            None => match closest(name, models.keys().map(String::as_str).take(1000)) {
                Some(near) => format!("there is no such model; did you mean {near:?}?"),
                None => "there is no such model".to_owned(),
            },
        };
        Err(Error::new(ErrorKind::NotFound, name, detail))
    }

    fn read(&self) -> RwLockReadGuard<'_, BTreeMap<String, Slot>> {
        self.shared.models.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, BTreeMap<String, Slot>> {
        self.shared.models.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Slot {
    fn versions(&self) -> &[Model] {
        match self {
            Self::Serving(versions) => versions,
            Self::Failed(_) => &[],
        }
    }
}
