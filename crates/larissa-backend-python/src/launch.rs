//! The command that starts a worker.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use larissa_backend::config::InstanceKind;
use larissa_backend::{BackendError, Device, LoadContext};
use larissa_worker::WorkerBackend;
use serde_json::json;

use crate::backend::absolute;
use crate::environment::Environment;
use crate::package::UTILS;
use crate::{PythonBackend, cache};

const BOOT: &str = include_str!("../python/boot.py");

/// `finalize` may have files to write.
const EXIT_GRACE: Duration = Duration::from_secs(30);

const DEBUGGING_TIMEOUT: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// It goes in a variable, so that a Python model runs where nothing can be written.
static PACKAGE: LazyLock<String> = LazyLock::new(|| UTILS.to_json());

/// A worker does without it, but the processes that its model spawns import the package from here.
fn package_on_disk(caches: &[PathBuf]) -> Option<PathBuf> {
    let key = cache::key(PACKAGE.as_bytes()).ok()?;
    cache::get(caches, &key, |folder| UTILS.write_into(folder).map_err(BackendError::internal)).ok()
}

pub(crate) struct Launch {
    backend: PythonBackend,
    environment: Environment,
    file: PathBuf,
    /// Comes first among the places to import from.
    pub(crate) package_folder: Option<PathBuf>,
    /// Each is set, or with `None` removed.
    pub(crate) variables: Vec<(OsString, Option<&'static str>)>,
}

impl Launch {
    pub(crate) fn new(backend: PythonBackend, environment: Environment, file: PathBuf) -> Self {
        Self { backend, environment, file, package_folder: None, variables: Vec::new() }
    }

    /// With no `instance`, it only completes the config.
    pub(crate) fn worker(&self, context: &LoadContext, instance: Option<usize>) -> WorkerBackend {
        let (Self { backend, environment, file, .. }, config) = (self, context.config());
        let places_itself = config.instance_group.iter().any(|group| group.kind == InstanceKind::Model);
        let (kind, device) = match context.device() {
            Device::Cuda(ordinal) => ("GPU", ordinal),
            _ => (if places_itself { "MODEL" } else { "CPU" }, 0),
        };
        let on_disk = package_on_disk(&backend.cache_directories);
        let settings = json!({
            "file": file.to_string_lossy(),
            "only_completes": instance.is_none(),
            "package_folders": Vec::from_iter(self.package_folder.iter().chain(&on_disk).filter_map(|it| it.to_str())),
            "debug": backend.stops_at_breakpoints,
            "how_to_install": environment.how_to_install("PACKAGE"),
            "arguments": {
                "model_name": config.name,
                "model_version": context.version(),
                "model_repository": absolute(context.model_folder()).to_string_lossy(),
                "model_instance_name": format!("{}_{device}_{}", config.name, instance.unwrap_or(0)),
                "model_instance_kind": kind,
                "model_instance_device_id": device.to_string(),
            },
        });
        let (interpreter, variables) = (environment.interpreter.clone(), self.variables.clone());
        let command = move || {
            let mut command = interpreter.command();
            for (name, value) in &variables {
                match value {
                    Some(value) => command.env(name, value),
                    None => command.env_remove(name),
                };
            }
            // No bytecode is written into the repository, and prints come at once.
            command.args(["-B", "-u", "-c", BOOT]).env("PYTHONIOENCODING", "utf-8:backslashreplace");
            command.env("LARISSA_WORKER_PACKAGE", &*PACKAGE).env("LARISSA_WORKER_SETTINGS", settings.to_string());
            Ok(command)
        };
        let timeout = if backend.stops_at_breakpoints { DEBUGGING_TIMEOUT } else { backend.timeout };
        WorkerBackend::with_command(&backend.name, command).timeout(timeout).exit_grace(EXIT_GRACE).log_output(true)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_package_fits_in_the_128_kib_that_linux_allows_a_variable() {
        assert!(super::PACKAGE.len() < 127 << 10);
    }
}
