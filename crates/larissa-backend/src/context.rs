use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use larissa_config::{ModelConfig, Problem};

use crate::{BackendError, Device, Host};

/// What a backend is told when it loads one version of a model.
///
/// It also keeps track of the optional settings that the backend acts on, so that the engine can report the others.
#[derive(Clone, Debug)]
pub struct LoadContext {
    config: ModelConfig,
    version: String,
    version_folder: PathBuf,
    model_folder: Option<PathBuf>,
    auto_completes: bool,
    host: Option<Arc<dyn Host>>,
    device: Device,
    cpus: usize,
    instances: usize,
    honoured: Arc<Mutex<BTreeSet<String>>>,
}

impl LoadContext {
    /// A context for one instance on every processor that the process may use.
    pub fn new(config: ModelConfig, version_folder: impl Into<PathBuf>) -> Self {
        let cpus = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            config,
            version_folder: version_folder.into(),
            device: Device::Cpu,
            cpus,
            instances: 1,
            honoured: Arc::default(),
            version: "1".to_owned(),
            model_folder: None,
            auto_completes: true,
            host: None,
        }
    }

    /// Sets [`device`](Self::device).
    pub fn with_device(mut self, device: Device) -> Self {
        self.device = device;
        self
    }

    /// Sets [`cpus`](Self::cpus).
    pub fn with_cpus(mut self, cpus: usize) -> Self {
        self.cpus = cpus.max(1);
        self
    }

    /// Sets [`instances`](Self::instances).
    pub fn with_instances(mut self, instances: usize) -> Self {
        self.instances = instances.max(1);
        self
    }

    /// Sets [`version`](Self::version) and [`model_folder`](Self::model_folder).
    pub fn with_version(mut self, version: impl Into<String>, model_folder: impl Into<PathBuf>) -> Self {
        (self.version, self.model_folder) = (version.into(), Some(model_folder.into()));
        self
    }

    /// Sets [`auto_completes`](Self::auto_completes).
    pub fn with_auto_complete(mut self, on: bool) -> Self {
        self.auto_completes = on;
        self
    }

    /// Sets [`host`](Self::host).
    pub fn with_host(mut self, host: Arc<dyn Host>) -> Self {
        self.host = Some(host);
        self
    }

    /// The same context with another config, for a backend that loads through another. They share what is honoured.
    pub fn for_config(&self, config: ModelConfig) -> Self {
        Self { config, ..self.clone() }
    }

    /// The context for an instance of the model that this loads, for a caller that has no engine to complete the config.
    pub fn instance_context(&self, index: usize) -> InstanceContext {
        InstanceContext::new(self.config.clone(), index)
    }

    /// The version being loaded.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The folder that holds the config and the versions. Unless it was [set](Self::with_version), the version's own.
    pub fn model_folder(&self) -> &Path {
        self.model_folder.as_deref().unwrap_or(&self.version_folder)
    }

    /// Whether the model may fill in what its config leaves out.
    pub fn auto_completes(&self) -> bool {
        self.auto_completes
    }

    /// The way to other models and to the server's metrics. There is none unless whoever loads the model gives one.
    pub fn host(&self) -> Option<Arc<dyn Host>> {
        self.host.clone()
    }

    /// The config as written, with its name and backend filled in. It may not list its tensors yet.
    pub fn config(&self) -> &ModelConfig {
        &self.config
    }

    /// The folder of the version being loaded.
    pub fn version_folder(&self) -> &Path {
        &self.version_folder
    }

    /// The config's `default_model_filename` in the version folder, or else `usual_name` there.
    pub fn model_file(&self, usual_name: &str) -> PathBuf {
        let named = &self.config.default_model_filename;
        self.version_folder.join(if named.is_empty() { usual_name } else { named })
    }

    /// The contents of the [`model_file`](Self::model_file), or an error that names it.
    pub fn read_model_file(&self, usual_name: &str) -> Result<Vec<u8>, BackendError> {
        let path = self.model_file(usual_name);
        std::fs::read(&path)
            .map_err(|error| BackendError::internal(format_args!("cannot read {}: {error}", path.display())))
    }

    /// Where the model must run. A backend that cannot put it there fails; it never falls back.
    pub fn device(&self) -> Device {
        self.device
    }

    /// How many processors the whole process may keep busy.
    pub fn cpus(&self) -> usize {
        self.cpus
    }

    /// How many instances will be made on this device.
    pub fn instances(&self) -> usize {
        self.instances
    }

    /// Parses one of the config's `parameters`, and counts it as honoured.
    pub fn parameter<T: FromStr<Err: Display>>(&self, key: &str) -> Result<Option<T>, BackendError> {
        let field = format!("parameters[{key:?}]");
        self.honour(&field);
        let parse = |text: &str| {
            let refuse = |error| Problem::new(&field, format!("parameter {key:?} cannot be {text:?}: {error}"));
            text.trim().parse().map_err(|error| refuse(error).into())
        };
        self.config.parameter(key).map(parse).transpose()
    }

    /// Says that the backend acts on a field, such as `optimization.graph`, and on everything inside it.
    pub fn honour(&self, field: &str) {
        self.honoured().insert(field.to_owned());
    }

    /// Whether the backend acts on this field.
    pub fn is_honoured(&self, field: &str) -> bool {
        let honoured = self.honoured();
        honoured.contains(field) || field.match_indices(['.', '[']).any(|(end, _)| honoured.contains(&field[..end]))
    }

    /// Every field given to [`honour`](Self::honour) so far.
    pub fn honoured_fields(&self) -> Vec<String> {
        self.honoured().iter().cloned().collect()
    }

    fn honoured(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.honoured.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What a model is told when it makes an instance.
#[derive(Clone, Debug)]
pub struct InstanceContext {
    config: Arc<ModelConfig>,
    index: usize,
}

impl InstanceContext {
    /// The context of the instance with this number.
    pub fn new(config: impl Into<Arc<ModelConfig>>, index: usize) -> Self {
        Self { config: config.into(), index }
    }

    /// The complete config.
    pub fn config(&self) -> &ModelConfig {
        &self.config
    }

    /// Which of the model's instances this is, from 0.
    pub fn index(&self) -> usize {
        self.index
    }
}
