//! Why a runtime could not be found or installed.

use std::io;
use std::path::{Path, PathBuf};

use crate::Runtime;

/// Why a runtime could not be found or installed. Each message is complete, and none holds a URL's credentials.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No build of the runtime is published for this platform.
    #[error(
        "{runtime} can be installed on {supported}, but this is {platform}; {}",
        .runtime.own_copy_advice()
    )]
    #[non_exhaustive]
    UnsupportedPlatform {
        /// The runtime that was asked for.
        runtime: Runtime,
        /// This platform.
        platform: String,
        /// The platforms that have a build.
        supported: String,
    },

    /// The runtime is not in the cache, and downloads are off.
    #[error(
        "{runtime} is not installed, and downloads are off; run `larissa install {}` while online, or {}",
        .runtime.name(),
        .runtime.own_copy_advice()
    )]
    #[non_exhaustive]
    Offline {
        /// The runtime that was asked for.
        runtime: Runtime,
    },

    /// There is nowhere to install to.
    #[error("found no writable cache directory ({reasons}); set LARISSA_CACHE_DIR to a directory you can write to")]
    #[non_exhaustive]
    NoCacheDirectory {
        /// What was wrong with each candidate.
        reasons: String,
    },

    /// A file in the cache could not be written.
    #[error(
        "cannot {action} {}: {cause}; check its permissions and the free space, or set LARISSA_CACHE_DIR to another \
         directory",
        .path.display()
    )]
    #[non_exhaustive]
    Cache {
        /// What was being done.
        action: &'static str,
        /// The file or directory.
        path: PathBuf,
        /// What the operating system answered.
        cause: io::Error,
    },

    /// A pip or proxy setting cannot be used.
    #[error("cannot use {setting}: {problem}; correct or remove it")]
    #[non_exhaustive]
    Setting {
        /// The variable, file or key.
        setting: String,
        /// What is wrong with it.
        problem: String,
    },

    /// No index gave a correct copy of a wheel.
    #[error(
        "cannot download {file}: {reasons}; check the network and HTTPS_PROXY, set PIP_INDEX_URL to an index that \
         has the file, or {}",
        .runtime.own_copy_advice()
    )]
    #[non_exhaustive]
    Download {
        /// The runtime that was asked for.
        runtime: Runtime,
        /// The wheel's file name.
        file: String,
        /// What went wrong with each index.
        reasons: String,
    },

    /// A wheel has the pinned hash but not the expected contents.
    #[error("cannot unpack {file}: {problem}; try again, and report a bug if this repeats")]
    #[non_exhaustive]
    Unpack {
        /// The wheel's file name.
        file: String,
        /// What is wrong with it.
        problem: String,
    },
}

impl Error {
    /// Makes the argument for `map_err` on a file operation in the cache.
    pub(crate) fn cache(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Cache { action, path: path.to_owned(), cause }
    }
}
