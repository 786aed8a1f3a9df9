//! TorchScript always runs in a worker, because libtorch is too large and too tied to its version to link.

use std::path::PathBuf;

use larissa_backend::{Backend, BackendError, LoadContext, Model};
use larissa_runtimes::Installer;
use larissa_worker::WorkerBackend;

use crate::install::torch_worker;

pub(super) const NAME: &str = "pytorch";

/// `found` is a worker that lay among the other executables.
pub(super) fn worker(installer: Installer, found: Option<PathBuf>) -> WorkerBackend {
    let command = move || torch_worker(&installer, found.as_deref()).map_err(BackendError::internal);
    WorkerBackend::with_command(NAME, command).described_by(Box::new(Description))
}

/// What must be known to recognise a TorchScript model before its worker is installed.
struct Description;

impl Backend for Description {
    fn name(&self) -> &str {
        NAME
    }

    fn platform(&self) -> Option<&str> {
        Some("pytorch_libtorch")
    }

    fn default_file(&self) -> Option<&str> {
        Some("model.pt")
    }

    fn load(&self, _: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
        Err(BackendError::internal("TorchScript models load in their worker"))
    }
}
