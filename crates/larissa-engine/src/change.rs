//! Changes to what an engine serves. Each is made in one step, by the thread whose turn it is.

use std::time::SystemTime;

use larissa_repository::{ModelFolder, ModelSource};

use crate::check::distinct;
use crate::load::{Loader, discard};
use crate::table::Turn;
use crate::{Engine, LoadError, Model};

impl Engine {
    /// Keeps the engine from being ready until this model serves.
    pub(crate) fn require(&self, turn: &Turn<'_>) {
        self.write().entry(turn.name.to_owned()).or_default().is_required = true;
    }

    /// Returns the versions now served, and whether any came or went. `admit` has its say before anything is fetched.
    pub(crate) fn replace(
        &self,
        turn: &Turn<'_>,
        folder: &ModelFolder,
        admit: impl FnOnce(&ModelSource) -> Result<(), LoadError>,
    ) -> Result<(Vec<Model>, bool), LoadError> {
        self.write().entry(turn.name.to_owned()).or_default().is_loading = true;
        let opened = folder.open().map_err(LoadError::from);
        let outcome = opened.and_then(|source| admit(&source).and_then(|()| self.swap_in(turn.name, &source)));
        outcome.inspect_err(|error| self.write().entry(turn.name.to_owned()).or_default().fail(error.to_string()))
    }

    fn swap_in(&self, name: &str, source: &ModelSource) -> Result<(Vec<Model>, bool), LoadError> {
        let live = self.versions(name).unwrap_or_default();
        let mut loader = Loader::new(name, source, &self.shared.settings, false);
        let loaded = loader.load(&live);
        distinct(loader.findings).iter().for_each(|finding| tracing::warn!("model {name:?}: {finding}"));
        let (models, files) = loaded?;
        if !live.is_empty() && !source.is_current() {
            discard(models, &live);
            return Err(LoadError::Changed);
        }
        let replaced = self.write().entry(name.to_owned()).or_default().serve(models.clone(), &source.routing);
        let changed = !replaced.is_empty() || models.len() != live.len();
        self.retire(replaced);
        if self.is_draining() {
            models.iter().for_each(Model::hurry_to_exit);
        }
        files.remember();
        Ok((models, changed))
    }

    pub(crate) fn withdraw(&self, turn: &Turn<'_>) -> bool {
        let versions = self.write().get_mut(turn.name).map(|slot| slot.unload()).unwrap_or_default();
        let was_serving = !versions.is_empty();
        self.retire(versions);
        was_serving
    }

    /// Drops the row of a model that is not being served.
    pub(crate) fn forget(&self, turn: &Turn<'_>) {
        let mut slots = self.write();
        if slots.get(turn.name).is_some_and(|slot| slot.versions().is_empty()) {
            slots.remove(turn.name);
        }
    }

    pub(crate) fn is_serving(&self, name: &str) -> bool {
        self.read().get(name).is_some_and(|slot| !slot.versions().is_empty())
    }

    /// When it last ran a request, unless it is in use now.
    pub(crate) fn idle_since(&self, name: &str) -> Option<SystemTime> {
        let slots = self.read();
        let versions = Some(slots.get(name)?.versions()).filter(|versions| versions.iter().all(Model::is_idle))?;
        versions.iter().map(|model| model.statistics().last_inference.unwrap_or(SystemTime::UNIX_EPOCH)).max()
    }

    /// Unloads a model and waits for its memory, unless somebody has begun to use or to change it.
    pub(crate) fn evict(&self, name: &str) -> bool {
        let Some(_turn) = self.shared.turns.try_take(name) else { return false };
        let mut slots = self.write();
        let Some(slot) = slots.get_mut(name).filter(|slot| slot.versions().iter().all(Model::is_idle)) else {
            return false;
        };
        let versions = slot.unload();
        drop(slots);
        versions.into_iter().for_each(|model| model.retire().stop());
        true
    }
}
