//! From a model's folder to running instances.

mod agreement;
mod backend;
mod complete;
mod instances;
mod labels;
mod support;
mod warmup;

use std::sync::Arc;

use larissa_backend::{Backend, BackendError, LoadContext, catch_panic};
use larissa_config::{ConfigFile, ModelConfig, Problem};
use larissa_repository::ModelFolder;

use self::instances::Placement;
pub(crate) use self::warmup::Warmup;
use crate::builder::Settings;
use crate::contract::Contract;
use crate::serve::{Core, spawn_instances};
use crate::{LoadError, Model};

/// How many errors, or warnings, one config gets.
const MOST_SHOWN: usize = 20;

/// Loads every version that should be live, or none.
pub(crate) fn load_model(folder: &ModelFolder, settings: &Settings) -> Result<Vec<Model>, LoadError> {
    let source = folder.open()?;
    let loader = Loader { folder, settings, file: source.config.unwrap_or_default() };
    source.notes.iter().for_each(|note| loader.warn(note));

    let mut config = loader.file.config().clone();
    loader.refuse([config.problems(), support::unsupported(&config, folder.name())].concat())?;
    config.name = folder.name().to_owned();
    let newest = folder.version_path(source.versions.last().copied().unwrap_or_default());
    let backend = backend::choose(&mut config, &newest, settings).map_err(|problem| loader.explain([problem]))?;
    let placement = instances::place(&mut config, backend, settings).map_err(|problem| loader.explain([problem]))?;

    let mut models = Vec::new();
    for &version in &source.versions {
        match loader.load_version(config.clone(), backend, version, &placement) {
            Ok(model) => models.push(model),
            Err(error) => {
                models.iter().for_each(Model::stop);
                return Err(error);
            }
        }
    }
    Ok(models)
}

struct Loader<'a> {
    folder: &'a ModelFolder,
    settings: &'a Settings,
    file: ConfigFile,
}

impl Loader<'_> {
    fn load_version(
        &self,
        mut config: ModelConfig,
        backend: &dyn Backend,
        version: u64,
        placement: &Placement,
    ) -> Result<Model, LoadError> {
        let failed = |error: BackendError| match error.problem() {
            Some(problem) => self.explain([problem.clone()]),
            None => LoadError::Backend { version: version.to_string(), error },
        };
        let (mut weights, mut ignored) = (Vec::<Arc<dyn larissa_backend::Model>>::new(), Vec::new());
        for (&device, &instances) in placement {
            let context = LoadContext::new(config.clone(), self.folder.version_path(version))
                .with_device(device)
                .with_cpus(self.settings.cpus)
                .with_instances(instances);
            let loaded = catch_panic(|| backend.load(&context)).map_err(failed)?;
            // A setting counts as honoured if it is on any of the devices.
            let ignored_here = support::without_effect(&config, &context);
            ignored = if weights.is_empty() { ignored_here } else { support::common(ignored, &ignored_here) };
            weights.extend(std::iter::repeat_n(Arc::from(loaded), instances));
        }
        let signature = catch_panic(|| Ok(weights.first().and_then(|weights| weights.signature()))).map_err(failed)?;

        let shapeless =
            complete::tensors(&mut config, signature.as_ref(), self.settings).map_err(|p| self.explain([p]))?;
        self.refuse(config.problems())?;
        self.refuse(
            signature.as_ref().map(|signature| agreement::disagreements(&config, signature)).unwrap_or_default(),
        )?;
        let (labels, doubts) =
            labels::read(&config, signature, self.folder.path()).map_err(|problem| self.explain([problem]))?;
        for problem in doubts.iter().chain(&ignored).take(MOST_SHOWN) {
            self.warn(&self.file.explain(problem));
        }
        complete::defaults(&mut config);

        let contract = Contract::new(&config, labels, &shapeless);
        let warmups =
            warmup::prepare(&config, &contract, self.folder.path()).map_err(|problem| self.explain([problem]))?;
        let core = Core::new(config, version.to_string(), placement.keys().copied().collect(), contract, self.settings);
        spawn_instances(core, weights, warmups).map_err(failed)
    }

    fn explain(&self, problems: impl IntoIterator<Item = Problem>) -> LoadError {
        LoadError::Config(problems.into_iter().take(MOST_SHOWN).map(|problem| self.file.explain(&problem)).collect())
    }

    fn refuse(&self, problems: Vec<Problem>) -> Result<(), LoadError> {
        if problems.is_empty() { Ok(()) } else { Err(self.explain(problems)) }
    }

    fn warn(&self, warning: &dyn std::fmt::Display) {
        tracing::warn!("model {:?}: {warning}", self.folder.name());
    }
}
