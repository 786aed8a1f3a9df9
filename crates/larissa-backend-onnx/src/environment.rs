//! The runtime's one environment, which lives as long as the process.

use std::sync::{Arc, Mutex, PoisonError};

use larissa_backend::BackendError;
use larissa_runtimes::{Installer, Runtime};
use ort::environment::{Environment, EnvironmentBuilder, GlobalThreadPoolOptions};
use ort::logging::LogLevel;

use crate::cuda;

static ENVIRONMENT: Mutex<Option<Environment>> = Mutex::new(None);

/// A failure is not remembered, so the next model tries again.
pub(crate) fn get_or_load(installer: &Installer, shared_threads: usize) -> Result<Environment, BackendError> {
    let mut slot = ENVIRONMENT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(environment) = &*slot {
        return Ok(environment.clone());
    }
    let builder = load_library(installer)?;
    let environment = start(builder, shared_threads)
        .map_err(|error| BackendError::internal(format_args!("cannot start ONNX Runtime: {error}")))?;
    Ok(slot.insert(environment).clone())
}

/// The CUDA build where it is installed, since a process can load only one and that one runs on the CPU too.
pub(crate) fn load_library(installer: &Installer) -> Result<EnvironmentBuilder, BackendError> {
    let library = cuda::installed_library(installer).map_or_else(|| installer.locate(Runtime::Onnx), Ok);
    let library = library.map_err(BackendError::internal)?;
    ort::init_from(&library).map_err(|error| {
        let detail = match &error {
            ort::LoadDynamicError::Dlopen { error, .. } => std::error::Error::source(error).map(ToString::to_string),
            _ => None,
        };
        let reason = detail.unwrap_or_else(|| error.to_string());
        BackendError::internal(format_args!("cannot load ONNX Runtime from {}: {reason}", library.display()))
    })
}

fn start(builder: EnvironmentBuilder, shared_threads: usize) -> ort::Result<Environment> {
    let pool = GlobalThreadPoolOptions::default()
        .with_intra_threads(shared_threads)?
        .with_inter_threads(1)?
        .with_spin_control(false)?;
    let log = Arc::new(|level, _: &str, _: &str, _: &str, message: &str| match level {
        LogLevel::Verbose | LogLevel::Info => {}
        // Errors also come back from the call that caused them, and are reported there.
        LogLevel::Error => tracing::debug!("ONNX Runtime: {message}"),
        LogLevel::Warning | LogLevel::Fatal => tracing::warn!("ONNX Runtime: {message}"),
    });
    let environment =
        builder.with_name("larissa").with_telemetry(false).with_global_thread_pool(pool).with_logger(log).build()?;
    environment.set_log_level(LogLevel::Warning);
    Ok(environment)
}
