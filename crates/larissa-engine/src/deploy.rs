//! Versions that come and go one at a time, outside any repository.

use std::fmt;
use std::path::PathBuf;

use larissa_config::ModelConfig;

use crate::load::Loader;
use crate::{Engine, Error, LoadError, Model};

/// One version of a model, for [`Engine::deploy`].
#[must_use]
pub struct Deployment {
    pub(crate) config: ModelConfig,
    pub(crate) version: String,
    pub(crate) folder: PathBuf,
    pub(crate) guard: Box<dyn Send + Sync>,
}

impl Deployment {
    /// The config names the model. The version is any label, and `folder` holds its files.
    pub fn new(config: ModelConfig, version: impl Into<String>, folder: impl Into<PathBuf>) -> Self {
        Self { config, version: version.into(), folder: folder.into(), guard: Box::new(()) }
    }

    /// Keeps a value, such as a temporary folder's guard, until the version's last instance has stopped.
    pub fn holding(mut self, guard: impl Send + Sync + 'static) -> Self {
        self.guard = Box::new(guard);
        self
    }
}

impl fmt::Debug for Deployment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { config: ModelConfig { name, .. }, version, .. } = self;
        f.debug_struct("Deployment").field("name", name).field("version", version).finish_non_exhaustive()
    }
}

impl Engine {
    /// Loads one version and serves it beside the model's others, in place of any with its label.
    ///
    /// It has no instances until it is [scaled](Model::scale). The first version of a model is its default.
    pub fn deploy(&self, deployment: Deployment) -> Result<Model, LoadError> {
        let name = deployment.config.name.clone();
        let mut loader = Loader::of_config(&name, deployment.config.clone().into(), self);
        let loaded = loader.deployment(deployment);
        loader.findings.iter().for_each(|finding| tracing::warn!("model {name:?}: {finding}"));
        let (model, _turn) = (loaded?, self.shared.turns.take(&name));
        let replaced = self.write().entry(name.clone()).or_default().add(model.clone());
        self.retire(replaced.into_iter().collect());
        Ok(model)
    }

    /// Stops serving one version, and says whether it was served. If it was the default, the newest takes over.
    pub fn undeploy(&self, name: &str, version: &str) -> bool {
        let turn = self.shared.turns.take(name);
        let Some(removed) = self.write().get_mut(name).and_then(|slot| slot.remove(version)) else { return false };
        self.retire(vec![removed]);
        self.forget(&turn);
        true
    }

    /// Gives one version all the requests that name none.
    pub fn set_default_version(&self, name: &str, version: &str) -> Result<(), Error> {
        let _turn = self.shared.turns.take(name);
        let model = self.model(name, Some(version))?;
        self.write().get_mut(name).into_iter().for_each(|slot| slot.prefer(Some(model.version())));
        self.shared.changes.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        Ok(())
    }
}
