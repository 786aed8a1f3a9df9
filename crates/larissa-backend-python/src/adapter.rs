//! Python models of our own, which run something that is not one.

use std::path::{Path, PathBuf};
use std::{fs, io};

use larissa_archive::Scratch;
use larissa_backend::BackendError;

use crate::package::Package;

/// A package and one model's settings, on disk, where the processes that a model spawns can import it too.
pub(crate) struct Adapter {
    folder: Scratch,
    entry: &'static str,
}

impl Adapter {
    /// `entry` is the package's `model.py`, beside which the settings go.
    pub(crate) fn write(
        package: &Package,
        entry: &'static str,
        settings: &serde_json::Value,
    ) -> Result<Self, BackendError> {
        let write = || {
            let adapter = Self { folder: Scratch::new("adapter")?, entry };
            package.write_into(adapter.folder())?;
            fs::write(adapter.model_file().with_file_name("settings.json"), settings.to_string())?;
            io::Result::Ok(adapter)
        };
        write().map_err(|error| BackendError::internal(format_args!("cannot write to the temporary folder: {error}")))
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn model_file(&self) -> PathBuf {
        self.folder().join(self.entry)
    }
}
