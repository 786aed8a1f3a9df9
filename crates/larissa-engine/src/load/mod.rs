//! From a model's folder to running instances.

mod agreement;
mod backend;
mod complete;
mod deployment;
mod ensemble;
mod files;
mod instances;
mod labels;
mod origin;
mod pipeline;
mod policy;
mod sequences;
mod support;
mod version;
mod warmup;

use larissa_config::{ConfigFile, ModelConfig, Problem};
use larissa_repository::{ModelFiles, ModelSource};

pub(crate) use self::instances::MAX_INSTANCES;
pub(crate) use self::origin::Origin;
pub(crate) use self::pipeline::PIPELINE_SUFFIX;
use self::version::Version;
pub(crate) use self::warmup::Warmup;
use crate::builder::Settings;
use crate::{Engine, Finding, LoadError, Model, Severity};

/// How many errors, or warnings, one config gets.
const MOST_SHOWN: usize = 20;

/// Loads one model, and keeps what there is to say about it.
pub(crate) struct Loader<'a> {
    name: &'a str,
    engine: &'a Engine,
    settings: &'a Settings,
    /// For a ready pipeline: the model that it is for, which is not served yet, and then its other steps.
    neighbours: &'a [Model],
    file: ConfigFile,
    /// Goes on after an error wherever it can, to find the others.
    thorough: bool,
    pub(crate) findings: Vec<Finding>,
}

impl<'a> Loader<'a> {
    pub(crate) fn new(name: &'a str, source: &ModelSource, engine: &'a Engine, thorough: bool) -> Self {
        let notes = source.notes.iter().map(|note| Finding::new(Severity::Note, note));
        let warnings = source.warnings.iter().map(|warning| Finding::new(Severity::Warning, warning));
        let bare = Self::of_config(name, source.config.clone().unwrap_or_default(), engine);
        Self { thorough, findings: notes.chain(warnings).collect(), ..bare }
    }

    pub(crate) fn of_config(name: &'a str, file: ConfigFile, engine: &'a Engine) -> Self {
        let settings = &*engine.shared.settings;
        Self { name, engine, settings, neighbours: &[], file, thorough: false, findings: Vec::new() }
    }

    /// Every version that should be live, or none. Those of `live` that have not changed are kept.
    pub(crate) fn load(&mut self, source: &ModelSource, live: &[Model]) -> Result<(Vec<Model>, ModelFiles), LoadError> {
        let mut config = origin::for_one_version(self.file.config());
        self.tolerate([source.problems.clone(), config.problems(), support::unsupported(&config)].concat())?;
        self.tolerate(sequences::split_traffic(&config, &source.routing).into_iter().collect())?;
        set_aside(&config.problems(), &mut config);
        let files = source.fetch()?;
        let missing = files::missing(&config, files.folder());
        set_aside(&missing, &mut config);
        self.tolerate(missing)?;

        config.name = self.name.to_owned();
        let newest = files.version_folder(source.versions.last().copied().unwrap_or_default());
        let mut runner = None;
        if !ensemble::claim(&mut config).map_err(|p| self.explain([p]))? {
            let file = source.model_file.as_ref().filter(|_| self.neighbours.is_empty());
            file.into_iter().for_each(|file| config.default_model_filename.clone_from(file));
            let backend = backend::choose(&mut config, &newest, self.settings).map_err(|p| self.explain([p]))?;
            let placement = instances::place(&mut config, backend, self.settings).map_err(|p| self.explain([p]))?;
            runner = Some((backend, placement));
        }

        let mut models = Vec::new();
        for &version in &source.versions {
            let origin =
                Origin { stamp: Some(source.stamp(version)), config: config.clone(), _files: Box::new(files.clone()) };
            let unchanged = live.iter().find(|model| {
                let Origin { stamp, config, .. } = model.origin();
                model.version() == version.to_string() && (stamp, config) == (&origin.stamp, &origin.config)
            });
            let loaded = match (unchanged, &runner) {
                (_, None) => self.ensemble(version, origin, &files, unchanged),
                (Some(unchanged), _) => Ok(unchanged.clone()),
                (None, Some((backend, placement))) => {
                    let (label, folder) = (version.to_string(), files.version_folder(version));
                    let version =
                        Version { label: &label, folder: &folder, model_folder: files.folder(), scales: false };
                    self.version(&version, origin, *backend, placement)
                }
            };
            match loaded {
                Ok(model) => {
                    models.push(model.shown_with(origin::with_choice_of_versions(model.config(), self.file.config())))
                }
                Err(error) if self.thorough => self.findings.extend(Finding::of_error(error)),
                Err(error) => {
                    discard(models, live);
                    return Err(error);
                }
            }
        }
        Ok((models, files))
    }

    fn explain(&self, problems: impl IntoIterator<Item = Problem>) -> LoadError {
        LoadError::Config(problems.into_iter().take(MOST_SHOWN).map(|problem| self.file.explain(&problem)).collect())
    }

    fn refuse(&self, problems: Vec<Problem>) -> Result<(), LoadError> {
        if problems.is_empty() { Ok(()) } else { Err(self.explain(problems)) }
    }

    fn tolerate(&mut self, problems: Vec<Problem>) -> Result<(), LoadError> {
        match self.refuse(problems) {
            Err(error) if self.thorough => self.findings.extend(Finding::of_error(error)),
            outcome => return outcome,
        }
        Ok(())
    }

    fn warn(&mut self, problems: &[Problem]) {
        let warnings = problems.iter().take(MOST_SHOWN).map(|problem| self.file.explain(problem));
        self.findings.extend(warnings.map(|warning| Finding::in_config(Severity::Warning, warning)));
    }
}

/// Stops the versions that were loaded for nothing.
pub(crate) fn discard(models: Vec<Model>, live: &[Model]) {
    let fresh = models.into_iter().filter(|model| !live.iter().any(|live| live.shares_instances_with(model)));
    fresh.for_each(|model| model.retire().stop());
}

/// Clears faulty settings that the rest can be checked without.
fn set_aside(problems: &[Problem], config: &mut ModelConfig) {
    for field in problems.iter().map(Problem::field) {
        match field.split(['.', '[']).next().unwrap_or_default() {
            "instance_group" => config.instance_group.clear(),
            "model_warmup" => config.model_warmup.clear(),
            "dynamic_batching" => config.dynamic_batching = None,
            "default_model_filename" => config.default_model_filename.clear(),
            _ if field.ends_with(".label_filename") => {
                config.output.iter_mut().for_each(|output| output.label_filename.clear());
            }
            _ => {}
        }
    }
}
