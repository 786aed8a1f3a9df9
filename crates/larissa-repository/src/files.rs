use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::tree::Held;

/// A model's files on this machine. A copy from a store or an upload lasts until this and its clones are dropped.
#[derive(Clone, Debug)]
pub struct ModelFiles {
    /// Not its name, since the same files may be served under another at the next start.
    location: String,
    held: Arc<Held>,
    has_versions: bool,
}

impl ModelFiles {
    pub(crate) fn new(location: &str, held: Held, has_versions: bool) -> Self {
        Self { location: location.to_owned(), held: held.into(), has_versions }
    }

    /// The folder that the config's file names start from.
    pub fn folder(&self) -> &Path {
        &self.held.folder
    }

    /// The folder of one version. A model with no version level has version 1, in its own folder.
    pub fn version_folder(&self, version: u64) -> PathBuf {
        if self.has_versions { self.folder().join(version.to_string()) } else { self.folder().to_owned() }
    }

    /// Says that the model loaded, so that a store's cache keeps these files for the next start.
    pub fn remember(&self) {
        self.held.snapshot.iter().for_each(|snapshot| snapshot.remember(&self.location));
    }
}
