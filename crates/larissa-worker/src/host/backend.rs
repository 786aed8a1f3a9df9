use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use larissa_backend::config::ModelConfig;
use larissa_backend::{Backend, BackendError, Instance, InstanceContext, LoadContext, Model, Signature};

use super::line::Client;
use super::process::{Launcher, Process};
use super::supervisor::Supervisor;
use crate::wire::{Control, Loaded};

/// A backend that runs in other processes: one for each model on each device.
#[derive(Clone)]
#[must_use]
pub struct WorkerBackend {
    launcher: Launcher,
    twin: Option<Arc<dyn Backend>>,
    gpus: OnceLock<Result<u32, BackendError>>,
}

impl WorkerBackend {
    /// The default for [`timeout`](Self::timeout).
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

    /// The backend `name`, served by a program whose `main` calls [`serve`](crate::serve).
    pub fn new(name: impl Into<String>, program: impl Into<PathBuf>) -> Self {
        let program = program.into();
        Self::with_command(name, move || Ok(Command::new(&program)))
    }

    /// As [`new`](Self::new), for a worker that needs arguments or variables. `command` is called for every start, and
    /// its error is the reason that the model does not load. Its standard streams and process group are set afterwards.
    pub fn with_command(
        name: impl Into<String>,
        command: impl Fn() -> Result<Command, BackendError> + Send + Sync + 'static,
    ) -> Self {
        let launcher = Launcher {
            name: name.into(),
            command: Arc::new(command),
            timeout: Self::DEFAULT_TIMEOUT,
            load_timeout: None,
            exit_grace: Duration::from_secs(5),
            logs_output: false,
        };
        Self { launcher, twin: None, gpus: OnceLock::new() }
    }

    /// Takes its platform, its files and its default instances from `twin`, which is never asked to load anything.
    /// Without a twin, a config must name this backend.
    pub fn described_by(mut self, twin: impl Backend) -> Self {
        self.twin = Some(Arc::new(twin));
        self
    }

    /// How long a batch may run before its worker counts as hung, and is killed.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.launcher.timeout = timeout.max(Duration::from_millis(1));
        self
    }

    /// How long a worker gets to load its model. By default, the longer of its timeout and the default timeout.
    pub fn load_timeout(mut self, timeout: Duration) -> Self {
        self.launcher.load_timeout = Some(timeout.max(Duration::from_millis(1)));
        self
    }

    /// How long a worker gets to drop its model and exit, before it is killed. 5 seconds by default.
    pub fn exit_grace(mut self, grace: Duration) -> Self {
        self.launcher.exit_grace = grace;
        self
    }

    /// Whether what a worker prints is logged under its model's name. By default it goes to standard error as it is.
    pub fn log_output(mut self, on: bool) -> Self {
        self.launcher.logs_output = on;
        self
    }
}

impl fmt::Debug for WorkerBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Launcher { name, timeout, .. } = &self.launcher;
        f.debug_struct("WorkerBackend").field("name", name).field("timeout", timeout).finish_non_exhaustive()
    }
}

impl Backend for WorkerBackend {
    fn name(&self) -> &str {
        &self.launcher.name
    }

    fn platform(&self) -> Option<&str> {
        self.twin.as_ref()?.platform()
    }

    fn default_file(&self) -> Option<&str> {
        self.twin.as_ref()?.default_file()
    }

    fn recognises(&self, version_folder: &Path) -> bool {
        self.twin.as_ref().is_some_and(|twin| twin.recognises(version_folder))
    }

    fn reads(&self, file_name: &str) -> bool {
        self.twin.as_ref().is_some_and(|twin| twin.reads(file_name))
    }

    fn default_instances(&self, cpus: usize) -> usize {
        self.twin.as_ref().map_or(1, |twin| twin.default_instances(cpus))
    }

    /// Starts a worker to ask, once. One that cannot be started is tried again the next time.
    fn gpus(&self) -> Result<u32, BackendError> {
        if let Some(known) = self.gpus.get() {
            return known.clone();
        }
        let process = Process::spawn(&self.launcher, Client { model: String::new(), host: None })?;
        let answer = process.greet().and_then(|()| process.ask(&Control::CountGpus));
        process.kill();
        let ending = process.reap();
        let count = answer.map_err(|error| process.explain(&error, &ending))?;
        self.gpus.get_or_init(|| count.map_err(BackendError::from)).clone()
    }

    fn load(&self, context: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
        let (supervisor, loaded) = Supervisor::start(self.launcher.clone(), context)?;
        loaded.honoured.iter().for_each(|field| context.honour(field));
        Ok(Box::new(RemoteModel { supervisor: Arc::new(supervisor), loaded }))
    }
}

struct RemoteModel {
    supervisor: Arc<Supervisor>,
    loaded: Arc<Loaded>,
}

impl Model for RemoteModel {
    fn signature(&self) -> Option<Signature> {
        self.loaded.signature()
    }

    fn completed_config(&self) -> Option<ModelConfig> {
        self.loaded.config.clone()
    }

    fn takes_any_tensors(&self) -> bool {
        self.loaded.takes_any_tensors
    }

    fn is_ready(&self) -> bool {
        self.supervisor.is_up()
    }

    fn restarts(&self, _: usize) -> u64 {
        self.supervisor.deaths()
    }

    fn process_id(&self, _: usize) -> Option<u32> {
        self.supervisor.process_id()
    }

    fn instance(&self, context: &InstanceContext) -> Result<Box<dyn Instance>, BackendError> {
        super::instance::start(Arc::clone(&self.supervisor), context.clone())
    }
}
