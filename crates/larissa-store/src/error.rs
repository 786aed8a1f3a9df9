//! Why a store could not be opened or read.

use std::io;
use std::path::{Path, PathBuf};

/// Why a store could not be opened or read. No message holds a secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The address is not one of a store.
    #[error("cannot use the address {address:?}: {reason}")]
    #[non_exhaustive]
    Address {
        /// The address, without any password or query.
        address: String,
        /// What was expected.
        reason: String,
    },
    /// A variable, or a file of settings or credentials, cannot be used.
    #[error("{name}: {reason}")]
    #[non_exhaustive]
    Setting {
        /// The variable or the file.
        name: String,
        /// What is wrong with it.
        reason: String,
    },
    /// The store could not be listed.
    #[error("cannot list {location}: {reason}")]
    #[non_exhaustive]
    List {
        /// The store's address.
        location: String,
        /// What went wrong, and what may mend it.
        reason: String,
    },
    /// A file could not be copied.
    #[error("cannot fetch {path:?} from {location}: {reason}")]
    #[non_exhaustive]
    Fetch {
        /// The store's address.
        location: String,
        /// The file's path under it.
        path: String,
        /// What went wrong, and what may mend it.
        reason: String,
    },
    /// The cache could not be used.
    #[error("cannot use {}: {cause}; LARISSA_CACHE_DIR chooses another place for the cache", path.display())]
    #[non_exhaustive]
    Cache {
        /// The file or folder.
        path: PathBuf,
        /// The system's error.
        cause: io::Error,
    },
}

impl Error {
    pub(crate) fn setting(name: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::Setting { name: name.into(), reason: reason.into() }
    }

    pub(crate) fn cache(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Cache { path: path.to_owned(), cause }
    }
}
