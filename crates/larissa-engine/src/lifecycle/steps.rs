//! An ensemble's steps load before it, and may unload with it.

use std::collections::BTreeSet;

use larissa_repository::{ModelFolder, ModelSource, Repository};

use super::{ControlMode, Lifecycle, Occasion, Shared};
use crate::sync::lock;
use crate::{Engine, LoadError, Model};

impl Lifecycle {
    /// A lifecycle on an engine of its own, which loads these models when they are asked for.
    pub(crate) fn scratch(like: &Engine, models: &[ModelFolder]) -> Self {
        let lifecycle = Self::builder(like.sibling(), Repository::new()).mode(ControlMode::OnDemand).build();
        lifecycle.shared.catalog.fix(models);
        lifecycle
    }

    pub(crate) fn load_steps_quietly(&self, ensemble: &ModelFolder) -> Result<(), LoadError> {
        self.shared.load_steps(ensemble, Occasion::Start);
        self.shared.refuse_cycle(ensemble.name(), &step_names(ensemble))
    }
}

impl Shared {
    /// Loads those that are missing or have changed. While the handles are held, none is evicted.
    ///
    /// The caller must not have any model's turn, or two ensembles that name each other would wait for ever.
    pub(super) fn load_steps(&self, ensemble: &ModelFolder, occasion: Occasion) -> Vec<Model> {
        let occasion = if occasion == Occasion::Start { occasion } else { Occasion::Later };
        let mut held = Vec::new();
        self.load_steps_once(ensemble, occasion, &mut BTreeSet::from([ensemble.name().to_owned()]), &mut held);
        held
    }

    fn load_steps_once(
        &self,
        ensemble: &ModelFolder,
        occasion: Occasion,
        seen: &mut BTreeSet<String>,
        held: &mut Vec<Model>,
    ) {
        let listing = self.catalog.latest();
        for name in &step_names(ensemble) {
            let Some(folder) = listing.models.get(name).filter(|_| seen.insert(name.clone())) else { continue };
            self.load_steps_once(folder, occasion, seen, held);
            let turn = self.turn(name);
            let is_serving = self.engine.is_serving(name);
            let is_due =
                self.attempts.is_due(name, folder.stamp().ok()) || !(is_serving || self.attempts.is_paused(name));
            if is_due && !self.attempts.is_override(name) && self.load(&turn, folder, occasion).is_ok() && !is_serving {
                lock(&self.for_ensembles).extend((!self.is_chosen(name)).then(|| name.clone()));
            }
            held.extend(self.engine.versions(name).unwrap_or_default());
        }
    }

    /// Such ensembles would otherwise each say only that the other has not loaded.
    pub(super) fn refuse_cycle(&self, name: &str, steps: &[String]) -> Result<(), LoadError> {
        let (listing, mut seen) = (self.catalog.latest(), BTreeSet::new());
        let mut paths: Vec<_> = steps.iter().map(|step| (vec![name.to_owned()], step.clone())).collect();
        while let Some((mut path, step)) = paths.pop() {
            path.push(step.clone());
            if step == name {
                return Err(LoadError::Cycle { path });
            }
            let folder =
                listing.models.get(&step).filter(|_| !self.engine.is_serving(&step) && seen.insert(step.clone()));
            paths.extend(folder.into_iter().flat_map(step_names).map(|next| (path.clone(), next)));
        }
        Ok(())
    }

    /// Also unloads the steps that were loaded for its sake, unless another ensemble has them.
    pub(super) fn unload_with_steps(&self, name: &str) {
        let steps_of = |models: Vec<Model>| -> Vec<String> {
            models.iter().flat_map(Model::served_steps).map(str::to_owned).collect()
        };
        let steps = steps_of(self.engine.versions(name).unwrap_or_default());
        self.unload(&self.turn(name));
        for step in steps {
            let is_borrowed = lock(&self.for_ensembles).contains(&step);
            if is_borrowed && !steps_of(self.engine.models()).contains(&step) {
                self.unload_with_steps(&step);
            }
        }
    }
}

/// Whatever is wrong with the model is reported when it loads.
fn step_names(folder: &ModelFolder) -> Vec<String> {
    folder.open().map(|source| steps_in(&source)).unwrap_or_default()
}

pub(super) fn steps_in(source: &ModelSource) -> Vec<String> {
    let ensemble = source.config.as_ref().and_then(|file| file.config().ensemble_scheduling.as_ref());
    ensemble.iter().flat_map(|ensemble| &ensemble.step).map(|step| step.model_name.clone()).collect()
}
