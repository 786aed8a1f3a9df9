use std::path::{Path, PathBuf};
use std::time::Duration;

use larissa_backend::{Backend, BackendError, LoadContext, Model};
use larissa_worker::WorkerBackend;

use crate::environment;
use crate::launch::Launch;
use crate::model::PythonModel;

const MODEL_FILE: &str = "model.py";

/// The backend `python`, or one that is itself written in Python.
#[derive(Clone, Debug)]
#[must_use]
pub struct PythonBackend {
    pub(crate) name: String,
    /// The code of all its models, if they bring none of their own.
    pub(crate) shared_code: Option<PathBuf>,
    pub(crate) interpreter: PathBuf,
    pub(crate) installs_requirements: bool,
    pub(crate) is_offline: bool,
    pub(crate) cache_directories: Vec<PathBuf>,
    pub(crate) timeout: Duration,
    pub(crate) stops_at_breakpoints: bool,
}

impl PythonBackend {
    /// Runs each model's own `model.py`, in the `python3` on `PATH`.
    pub fn new() -> Self {
        Self {
            name: "python".to_owned(),
            shared_code: None,
            interpreter: "python3".into(),
            installs_requirements: false,
            is_offline: false,
            cache_directories: Vec::new(),
            timeout: WorkerBackend::DEFAULT_TIMEOUT,
            stops_at_breakpoints: false,
        }
    }

    /// Makes it the backend `name`, which runs this one file for every model that names it.
    pub fn shared_code(mut self, name: impl Into<String>, file: impl Into<PathBuf>) -> Self {
        (self.name, self.shared_code) = (name.into(), Some(file.into()));
        self
    }

    /// The Python, or the environment's folder, for models that bring no environment.
    pub fn interpreter(mut self, program: impl Into<PathBuf>) -> Self {
        self.interpreter = program.into();
        self
    }

    /// Whether a model's `requirements.txt` is installed, once, into an environment of its own. Off by default.
    pub fn install_requirements(mut self, on: bool) -> Self {
        self.installs_requirements = on;
        self
    }

    /// Refuses to install requirements that are not in the cache yet.
    pub fn offline(mut self, offline: bool) -> Self {
        self.is_offline = offline;
        self
    }

    /// Adds a place for installed and unpacked environments. New ones go in the first that can be written to.
    ///
    /// There is none by default, and then a model that needs one does not load.
    pub fn cache_directory(mut self, directory: impl Into<PathBuf>) -> Self {
        self.cache_directories.push(directory.into());
        self
    }

    /// How long a batch may run before its worker counts as hung, and is killed.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Whether `breakpoint()` waits for a debugger on a Unix socket, whose path it logs. No worker then counts as hung.
    pub fn stop_at_breakpoints(mut self, on: bool) -> Self {
        self.stops_at_breakpoints = on;
        self
    }
}

impl Default for PythonBackend {
    fn default() -> Self {
        Self::new()
    }
}

impl Backend for PythonBackend {
    fn name(&self) -> &str {
        &self.name
    }

    fn default_file(&self) -> Option<&str> {
        self.shared_code.is_none().then_some(MODEL_FILE)
    }

    fn gpus(&self) -> Result<u32, BackendError> {
        larissa_cuda::device_count().map_err(BackendError::internal)
    }

    fn load(&self, context: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
        let file = absolute(&self.shared_code.clone().unwrap_or_else(|| context.model_file(MODEL_FILE)));
        let code = std::fs::read(&file)
            .map_err(|error| BackendError::internal(format_args!("cannot read {}: {error}", file.display())))?;
        // The model is given the whole config, so any of them may be meant for it.
        context.honour("parameters");
        if context.config().runtime == MODEL_FILE {
            context.honour("runtime");
        }
        let launch = Launch::new(self.clone(), environment::of_model(self, context, &file)?, file);
        // Completing takes a process of its own, so it is skipped where there is no sign of a need.
        let may_complete =
            String::from_utf8_lossy(&code).contains("auto_complete_config") || context.config().output.is_empty();
        let completed = match context.auto_completes() && may_complete {
            true => launch.worker(context, None).load(context)?.completed_config(),
            false => None,
        };
        Ok(Box::new(PythonModel::start(&launch, context, completed)?))
    }
}

/// Links are kept, since a virtual environment's Python is one.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}
