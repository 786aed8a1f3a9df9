//! An ensemble's steps load before it, and may unload with it.

use std::collections::BTreeSet;

use larissa_repository::{ModelFolder, Repository};

use super::{ControlMode, Lifecycle, Occasion, Shared};
use crate::sync::lock;
use crate::{Engine, Model};

impl Lifecycle {
    /// A lifecycle on an engine of its own, which loads these models when they are asked for.
    pub(crate) fn scratch(like: &Engine, models: &[ModelFolder]) -> Self {
        let lifecycle = Self::builder(like.sibling(), Repository::new()).mode(ControlMode::OnDemand).build();
        lifecycle.shared.catalog.fix(models);
        lifecycle
    }

    pub(crate) fn load_steps_quietly(&self, ensemble: &ModelFolder) {
        self.shared.load_steps(ensemble, Occasion::Start);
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
        // Whatever is wrong is reported when the model itself loads.
        let Some(file) = ensemble.open().ok().and_then(|source| source.config) else { return };
        let listing = self.catalog.latest();
        for name in file.config().ensemble_scheduling.iter().flat_map(|it| &it.step).map(|step| &step.model_name) {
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
