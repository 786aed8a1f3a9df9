//! From one version's files to its instances.

use std::path::Path;
use std::sync::Arc;

use larissa_backend::{Backend, BackendError, LoadContext, catch_panic};
use larissa_config::{ModelConfig, Problem};

use super::instances::Placement;
use super::{Loader, Origin, agreement, complete, instances, labels, policy, sequences, support, warmup};
use crate::contract::{Contract, padding_fields};
use crate::host::ModelHost;
use crate::serve::{Core, Crew, Route, Weights};
use crate::{LoadError, Model, PolicyContext};

pub(super) struct Version<'a> {
    pub(super) label: &'a str,
    pub(super) folder: &'a Path,
    pub(super) model_folder: &'a Path,
    /// It starts with no instances, and can be given any number.
    pub(super) scales: bool,
}

impl Loader<'_> {
    pub(super) fn version(
        &mut self,
        version: &Version<'_>,
        origin: Origin,
        backend: &dyn Backend,
        placement: &Placement,
    ) -> Result<Model, LoadError> {
        let (mut config, folder) = (origin.config.clone(), version.model_folder);
        let make_policy = policy::choose(&config, self.settings).map_err(|p| self.explain([p]))?;
        let (weights, ignored) = self.weights(version, &config, backend, placement)?;
        // A policy may yet act on some of them.
        if make_policy.is_none() {
            self.warn(&ignored);
        }
        let describe = |(_, it): &Weights| (it.signature(), it.completed_config(), it.takes_any_tensors());
        let described = catch_panic(|| Ok(weights.first().map(describe).unwrap_or_default()));
        let (signature, completed, takes_any) = described.map_err(|error| self.failed(version, error))?;
        if let Some(mut completed) = completed {
            (completed.name, completed.instance_group) = (config.name, config.instance_group);
            config = completed;
            self.refuse(support::unsupported(&config))?;
        }

        let shapeless = match takes_any && config.input.is_empty() && config.output.is_empty() {
            true => Vec::new(),
            false => {
                complete::tensors(&mut config, signature.as_ref(), self.settings).map_err(|p| self.explain([p]))?
            }
        };
        let inner = config.with_sequence_tensors();
        let disagreements = signature.iter().flat_map(|signature| agreement::disagreements(&inner, signature));
        self.refuse(config.problems().into_iter().chain(disagreements).collect())?;
        let (labels, doubts) = labels::read(&config, signature, folder).map_err(|p| self.explain([p]))?;
        self.warn(&doubts);
        self.warn(&support::switched_off(&config, self.settings));
        complete::defaults(&mut config);

        let contract =
            Contract::new(&config, labels, &shapeless).with_padding(&config).map_err(|p| self.explain([p]))?;
        let sequencing = sequences::prepare(&config, folder).map_err(|p| self.explain([p]))?;
        let warmups = warmup::prepare(&config, &contract, sequencing.as_ref(), folder);
        let warmups = warmups.map_err(|p| self.explain([p]))?;
        let claims = instances::claims(&config, placement, self.settings).map_err(|p| self.explain([p]))?;
        let (devices, count) = (Vec::from_iter(placement.keys().copied()), weights.len());
        let mut own_policy = None;
        if let Some(make) = make_policy {
            let context = PolicyContext::new(config.clone(), count, devices.clone(), self.settings.queue_capacity);
            let made = policy::make(make, &context, version.scales, self.settings);
            own_policy = Some(made.map_err(|p| self.explain([p]))?);
            self.warn(&policy::without_effect(&origin.config, &context, ignored));
        }
        let route = Route::Instances { devices, count, sequencing, own_policy };
        let core = Arc::new(Core::new(config, version.label.to_owned(), origin, contract, route, self.settings));
        let crew = match version.scales {
            true => Ok(Crew::elastic(&core, weights, warmups)),
            false => Crew::fixed(&core, weights.into_iter().zip(claims).collect(), warmups),
        };
        Ok(Model::new(core, crew.map_err(|error| self.failed(version, error))?))
    }

    /// One entry for each instance, and the settings that the backend does not act on.
    fn weights(
        &self,
        version: &Version<'_>,
        config: &ModelConfig,
        backend: &dyn Backend,
        placement: &Placement,
    ) -> Result<(Vec<Weights>, Vec<Problem>), LoadError> {
        let (mut weights, mut ignored) = (Vec::new(), Vec::new());
        for (&device, groups) in placement {
            let instances = groups.len();
            let context = LoadContext::new(config.clone(), version.folder)
                .with_version(version.label, version.model_folder)
                .with_auto_complete(self.settings.auto_complete)
                .with_host(Arc::new(ModelHost::new(self.engine, self.name)))
                .with_device(device)
                .with_cpus(self.settings.cpus)
                .with_instances(instances);
            padding_fields(config).for_each(|field| context.honour(&field));
            context.honour(policy::FIELD);
            let load = || catch_panic(|| backend.load(&context));
            let loaded = (0..self.settings.load_retries).fold(load(), |outcome, _| outcome.or_else(|_| load()));
            let loaded = loaded.map_err(|error| self.failed(version, error))?;
            // A setting counts as honoured if it is on any of the devices.
            let ignored_here = support::without_effect(config, &context);
            ignored = if weights.is_empty() { ignored_here } else { support::common(ignored, &ignored_here) };
            weights.extend(std::iter::repeat_n((device, Arc::from(loaded)), instances));
        }
        Ok((weights, ignored))
    }

    fn failed(&self, version: &Version<'_>, error: BackendError) -> LoadError {
        match error.problem() {
            Some(problem) => self.explain([problem.clone()]),
            None => LoadError::Backend { version: version.label.to_owned(), error },
        }
    }
}
