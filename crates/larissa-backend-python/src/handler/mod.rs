//! TorchServe's archives, run by a Python model that adapts their handlers.

mod model;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use larissa_archive::{Archive, BACKEND, Devices, Tuning};
use larissa_backend::config::ModelConfig;
use larissa_backend::{Backend, BackendError, Device, LoadContext, Model};
use serde_json::json;

use self::model::HandlerModel;
use crate::adapter::Adapter;
use crate::launch::Launch;
use crate::package::HANDLERS;
use crate::{PythonBackend, environment};

const USUAL_FILE: &str = "model.mar";

/// The release of TorchServe whose behaviour handlers get.
const TORCHSERVE_VERSION: &str = "0.12.0";

/// The backend `torchserve`: a `.mar` file or an unpacked archive, with no Java and no `torchserve` package.
///
/// A V2 request's tensors reach the handler as they do under TorchServe's `kservev2` envelope.
#[derive(Clone, Debug)]
#[must_use]
pub struct HandlerBackend {
    python: PythonBackend,
    limits_image_pixels: bool,
    decodes_bodies: bool,
    hidden_variables: Vec<OsString>,
}

impl HandlerBackend {
    /// Takes its interpreter, caches and timeout from a Python backend.
    pub fn new(python: PythonBackend) -> Self {
        Self { python, limits_image_pixels: true, decodes_bodies: true, hidden_variables: Vec::new() }
    }

    /// Whether Pillow refuses images that would decompress to a huge size. On by default.
    pub fn limit_image_pixels(mut self, on: bool) -> Self {
        self.limits_image_pixels = on;
        self
    }

    /// Whether JSON and text bodies are decoded before the handler gets them. On by default.
    pub fn decode_bodies(mut self, on: bool) -> Self {
        self.decodes_bodies = on;
        self
    }

    /// Leaves one of the server's variables out of the workers' environment.
    pub fn hide_variable(mut self, name: impl Into<OsString>) -> Self {
        self.hidden_variables.push(name.into());
        self
    }

    fn settings(&self, archive: &Archive, context: &LoadContext) -> Result<serde_json::Value, BackendError> {
        let (mut manifest, config) = (archive.manifest().as_json().clone(), context.config());
        let handler = context.parameter("handler")?.or_else(|| archive.manifest().handler.clone());
        manifest["model"]["handler"] =
            json!(handler.ok_or_else(|| BackendError::internal("its manifest names no handler"))?);
        manifest["model"]["modelName"] = json!(config.name);
        Ok(json!({
            "model_dir": archive.folder().to_string_lossy(),
            "manifest": manifest,
            "yaml": archive.settings().as_json(),
            "batch_size": config.max_batch_size.max(1),
            "gpu_id": if let Device::Cuda(ordinal) = context.device() { Some(ordinal) } else { None },
            "server_version": TORCHSERVE_VERSION,
            "limit_max_image_pixels": self.limits_image_pixels,
            "outputs": Vec::from_iter(config.output.iter().map(|output| &output.name)),
        }))
    }
}

impl Backend for HandlerBackend {
    fn name(&self) -> &str {
        BACKEND
    }

    fn default_file(&self) -> Option<&str> {
        Some(USUAL_FILE)
    }

    fn recognises(&self, version_folder: &Path) -> bool {
        version_folder.join(USUAL_FILE).is_file() || only_archive(version_folder).is_some()
    }

    fn gpus(&self) -> Result<u32, BackendError> {
        self.python.gpus()
    }

    fn load(&self, context: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
        if context.config().input.is_empty() != context.config().output.is_empty() {
            return Err(BackendError::internal("an archive's config must list both inputs and outputs, or neither"));
        }
        let named = context.model_file(USUAL_FILE);
        let is_left_to_find = !named.exists() && named.ends_with(USUAL_FILE);
        let path = is_left_to_find.then(|| only_archive(context.version_folder())).flatten().unwrap_or(named);
        let archive =
            Archive::open(&path).map_err(|why| BackendError::internal(format_args!("{}: {why}", path.display())))?;
        let mut config = context.config().clone();
        report_unused(&archive, &config);
        archive.settings().tuning.complete(&mut config);
        let context = context.for_config(config);

        let requirements = archive.manifest().requirements_file.as_ref().map(|file| archive.folder().join(file));
        let environment = environment::of_archive(&self.python, &context, requirements)?;
        let adapter = Adapter::write(&HANDLERS, "ts/_serve/model.py", &self.settings(&archive, &context)?)?;
        let seconds =
            |key| Ok::<_, BackendError>(context.parameter::<u32>(key)?.map(|it| Duration::from_secs(it.into())));
        let python = self.python.clone().timeout(seconds(Tuning::RESPONSE_TIMEOUT)?.unwrap_or(self.python.timeout));
        let mut launch = Launch::new(python, environment, adapter.model_file());
        launch.package_folder = Some(adapter.folder().to_owned());
        launch.variables.extend(self.hidden_variables.iter().map(|name| (name.clone(), None)));
        launch.variables.push(("TS_DECODE_INPUT_REQUEST".into(), (!self.decodes_bodies).then_some("false")));
        let load_timeout = seconds(Tuning::STARTUP_TIMEOUT)?;
        Ok(Box::new(HandlerModel::new(launch, context, load_timeout, (archive, adapter))))
    }
}

/// The folder itself if it is an unpacked archive, or else its one `.mar`.
fn only_archive(folder: &Path) -> Option<PathBuf> {
    if Archive::is_at(folder) {
        return Some(folder.to_owned());
    }
    let is_mar =
        |path: &PathBuf| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("mar")) && Archive::is_at(path);
    let mut found = folder.read_dir().ok()?.flatten().map(|entry| entry.path()).filter(is_mar);
    found.next().filter(|_| found.next().is_none())
}

/// Instances are placed before the archive is opened. Whoever sets the timeout has read it, and places them itself.
fn report_unused(archive: &Archive, config: &ModelConfig) {
    let (settings, name) = (archive.settings(), &config.name);
    settings.warnings.iter().for_each(|warning| tracing::warn!("model {name:?}: {warning}"));
    let asks_for_workers =
        settings.tuning.min_workers.is_some_and(|count| count > 1) || settings.devices != Devices::Any;
    if asks_for_workers && config.parameter(Tuning::RESPONSE_TIMEOUT).is_none() {
        tracing::warn!("model {name:?}: in a repository, instance_group takes the place of minWorkers and deviceType");
    }
}
