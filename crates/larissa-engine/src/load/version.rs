//! From one version's files to its instances.

use std::sync::Arc;

use larissa_backend::{Backend, BackendError, LoadContext, catch_panic};
use larissa_config::ModelConfig;
use larissa_repository::ModelFiles;

use super::instances::Placement;
use super::{Loader, Origin, agreement, complete, instances, labels, sequences, support, warmup};
use crate::contract::Contract;
use crate::host::ModelHost;
use crate::serve::{Core, Route, spawn_instances};
use crate::{LoadError, Model};

/// One for each instance.
type Weights = Vec<Arc<dyn larissa_backend::Model>>;

impl Loader<'_> {
    pub(super) fn version(
        &mut self,
        version: u64,
        origin: Origin,
        backend: &dyn Backend,
        placement: &Placement,
        files: &ModelFiles,
    ) -> Result<Model, LoadError> {
        let mut config = origin.config.clone();
        let weights = self.weights(version, &config, backend, placement, files)?;
        let described = catch_panic(|| Ok(weights.first().map(|it| (it.signature(), it.completed_config()))));
        let (signature, completed) = described.map_err(|error| self.failed(version, error))?.unwrap_or_default();
        if let Some(mut completed) = completed {
            (completed.name, completed.instance_group) = (config.name, config.instance_group);
            config = completed;
            self.refuse(support::unsupported(&config))?;
        }

        let shapeless =
            complete::tensors(&mut config, signature.as_ref(), self.settings).map_err(|p| self.explain([p]))?;
        let inner = config.with_sequence_tensors();
        let disagreements = signature.iter().flat_map(|signature| agreement::disagreements(&inner, signature));
        self.refuse(config.problems().into_iter().chain(disagreements).collect())?;
        let (labels, doubts) = labels::read(&config, signature, files.folder()).map_err(|p| self.explain([p]))?;
        self.warn(&doubts);
        self.warn(&support::switched_off(&config, self.settings));
        complete::defaults(&mut config);

        let contract = Contract::new(&config, labels, &shapeless);
        let sequencing = sequences::prepare(&config, files.folder()).map_err(|p| self.explain([p]))?;
        let warmups = warmup::prepare(&config, &contract, sequencing.as_ref(), files.folder());
        let warmups = warmups.map_err(|p| self.explain([p]))?;
        let claims = instances::claims(&config, placement, self.settings).map_err(|p| self.explain([p]))?;
        let route = Route::Instances { devices: placement.keys().copied().collect(), count: weights.len(), sequencing };
        let core = Core::new(config, version.to_string(), origin, contract, route, self.settings);
        spawn_instances(core, weights.into_iter().zip(claims).collect(), warmups)
            .map_err(|error| self.failed(version, error))
    }

    fn weights(
        &mut self,
        version: u64,
        config: &ModelConfig,
        backend: &dyn Backend,
        placement: &Placement,
        files: &ModelFiles,
    ) -> Result<Weights, LoadError> {
        let (mut weights, mut ignored) = (Weights::new(), Vec::new());
        for (&device, groups) in placement {
            let instances = groups.len();
            let context = LoadContext::new(config.clone(), files.version_folder(version))
                .with_version(version.to_string(), files.folder())
                .with_auto_complete(self.settings.auto_complete)
                .with_host(Arc::new(ModelHost::new(self.engine, self.name)))
                .with_device(device)
                .with_cpus(self.settings.cpus)
                .with_instances(instances);
            let load = || catch_panic(|| backend.load(&context));
            let loaded = (0..self.settings.load_retries).fold(load(), |outcome, _| outcome.or_else(|_| load()));
            let loaded = loaded.map_err(|error| self.failed(version, error))?;
            // A setting counts as honoured if it is on any of the devices.
            let ignored_here = support::without_effect(config, &context);
            ignored = if weights.is_empty() { ignored_here } else { support::common(ignored, &ignored_here) };
            weights.extend(std::iter::repeat_n(Arc::from(loaded), instances));
        }
        self.warn(&ignored);
        Ok(weights)
    }

    fn failed(&self, version: u64, error: BackendError) -> LoadError {
        match error.problem() {
            Some(problem) => self.explain([problem.clone()]),
            None => LoadError::Backend { version: version.to_string(), error },
        }
    }
}
