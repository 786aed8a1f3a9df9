//! Loading and unloading on request.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use larissa_config::ModelConfig;
use larissa_repository::ModelFolder;

use super::{ControlMode, Lifecycle, Occasion, Shared};
use crate::sync::lock;
use crate::{Error, ErrorKind, LoadError, ModelState, ModelStatus};

const LONGEST_NAME: usize = 255;

type Contents = Box<dyn AsRef<[u8]> + Send>;

/// What a [load](Lifecycle::load) uses in place of the repository's own. By default, nothing.
#[derive(Default)]
#[must_use]
pub struct Overrides {
    config: Option<ModelConfig>,
    files: Vec<(String, Contents)>,
}

impl Overrides {
    /// Overrides nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the place of the model's `config.pbtxt`.
    pub fn config(mut self, config: ModelConfig) -> Self {
        self.config = Some(config);
        self
    }

    /// Adds a file, by a path such as `1/model.onnx`. With any, the model is these files alone.
    pub fn file(mut self, path: impl Into<String>, contents: impl AsRef<[u8]> + Send + 'static) -> Self {
        self.files.push((path.into(), Box::new(contents)));
        self
    }
}

impl fmt::Debug for Overrides {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let files: Vec<_> = self.files.iter().map(|(path, _)| path).collect();
        f.debug_struct("Overrides").field("config", &self.config).field("files", &files).finish()
    }
}

impl Lifecycle {
    /// Loads or reloads a model as [`Engine::load`](crate::Engine::load) does, after its steps if it is an
    /// ensemble. It goes on if the future is dropped.
    pub async fn load(&self, name: &str, overrides: Overrides) -> Result<(), Error> {
        self.check_control(name)?;
        let (shared, name, asked_at) = (Arc::clone(&self.shared), name.to_owned(), Instant::now());
        self.shared.loads.run(move || shared.load_as_asked(&name, overrides, asked_at)).await
    }

    /// Stops serving a model, if it is served. Requests already accepted are still answered.
    pub async fn unload(&self, name: &str) -> Result<(), Error> {
        self.unload_on_pool(name, false).await
    }

    /// As [`unload`](Self::unload), and then the steps that were loaded only for this ensemble.
    pub async fn unload_with_steps(&self, name: &str) -> Result<(), Error> {
        self.unload_on_pool(name, true).await
    }

    async fn unload_on_pool(&self, name: &str, with_steps: bool) -> Result<(), Error> {
        self.check_control(name)?;
        let (lifecycle, name) = (self.clone(), name.to_owned());
        let unload = move || {
            lifecycle.unload_here(&name, with_steps);
            Ok(())
        };
        self.shared.loads.run(unload).await
    }

    /// On this thread, for a model that may itself be loading on one of the pool's.
    pub(crate) fn load_here(&self, name: &str, overrides: Overrides) -> Result<(), Error> {
        self.shared.load_as_asked(name, overrides, Instant::now())
    }

    pub(crate) fn unload_here(&self, name: &str, with_steps: bool) {
        if with_steps { self.shared.unload_with_steps(name) } else { self.shared.unload(&self.shared.turn(name)) }
    }

    /// The engine's [statuses](crate::Engine::statuses), and a row for each other model now in the repository.
    pub async fn index(&self) -> Result<Vec<ModelStatus>, Error> {
        let (shared, asked_at) = (Arc::clone(&self.shared), Instant::now());
        let listing = self.shared.scans.run(move || Ok(shared.catalog.since(asked_at, Duration::ZERO))).await?;
        let mut rows = self.engine().statuses();
        let is_unused = |name: &&String| rows.binary_search_by(|row| row.name.cmp(name)).is_err();
        let unused: Vec<_> = listing.models.keys().filter(is_unused).collect();
        rows.extend(unused.into_iter().map(|name| ModelStatus::new(name, None, ModelState::Unused)));
        rows.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(rows)
    }

    /// Whether this mode lets callers load and unload, or why not.
    pub fn check_control(&self, name: &str) -> Result<(), Error> {
        let why = match self.shared.mode {
            _ if self.engine().is_draining() => "the server is shutting down",
            ControlMode::Explicit | ControlMode::OnDemand => return Ok(()),
            _ => "models load and unload on request only where the model control mode is explicit or on-demand",
        };
        Err(Error::new(ErrorKind::Unavailable, name, why))
    }
}

impl Shared {
    fn load_as_asked(&self, name: &str, overrides: Overrides, asked_at: Instant) -> Result<(), Error> {
        let Overrides { config, files } = overrides;
        let occasion = if config.is_some() || !files.is_empty() { Occasion::Override } else { Occasion::Later };
        let folder = if files.is_empty() { self.listed(name, asked_at)? } else { uploaded(name, &files)? };
        drop(files);
        let folder = config.into_iter().fold(folder, ModelFolder::with_config);
        let _steps = self.load_steps(&folder, occasion);
        let turn = self.turn(name);
        let outcome = self.load(&turn, &folder, occasion);
        lock(&self.for_ensembles).remove(name);
        self.forget_unless_listed(&turn);
        outcome.map(drop).map_err(|error| error.for_caller(name))
    }

    fn listed(&self, name: &str, asked_at: Instant) -> Result<ModelFolder, Error> {
        let folder = self.catalog.since(asked_at, Duration::ZERO).find(name)?.clone();
        match folder.outage() {
            // The caller wants what is there now, and success would say that this is being served.
            Some(outage) if self.engine.is_serving(name) => Err(Error::new(ErrorKind::Unavailable, name, outage)),
            _ => Ok(folder),
        }
    }
}

fn uploaded(name: &str, files: &[(String, Contents)]) -> Result<ModelFolder, Error> {
    if name.is_empty() || name.len() > LONGEST_NAME || name.starts_with('.') || name.contains(['/', '\0']) {
        return Err(Error::new(ErrorKind::InvalidInput, name, "a model's name must be one that a folder could have"));
    }
    let files = files.iter().map(|(path, contents)| (path, (**contents).as_ref()));
    ModelFolder::from_files(name, files).map_err(|error| LoadError::from(error).for_caller(name))
}
