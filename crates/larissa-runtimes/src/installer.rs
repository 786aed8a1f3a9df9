//! The entry point, which joins the cache, the download and the unpacking.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

use crate::cache::Cache;
use crate::catalog::{self, Package};
use crate::client::Client;
use crate::credentials::redact;
use crate::download::Downloader;
use crate::environment::Environment;
use crate::pip_config::PipConfig;
use crate::progress::Observer;
use crate::unpack::unpack;
use crate::{Error, Progress, Runtime, index};

/// Finds runtimes, and downloads those that are missing.
///
/// Its methods block. Any number of threads and processes may use one cache at once.
#[derive(Clone)]
pub struct Installer {
    environment: Arc<Environment>,
    offline: bool,
    cache_directory: Option<PathBuf>,
    index_url: Option<String>,
    observer: Arc<Observer>,
}

impl Installer {
    /// Makes an installer that follows the environment variables as they are now.
    pub fn new() -> Self {
        Self::in_environment(Environment::of_this_process())
    }

    pub(crate) fn in_environment(environment: Environment) -> Self {
        Self {
            environment: Arc::new(environment),
            offline: false,
            cache_directory: None,
            index_url: None,
            observer: Arc::new(|_| {}),
        }
    }

    /// Whether to fail instead of downloading a runtime that is missing. The default is to download.
    #[must_use]
    pub fn offline(mut self, offline: bool) -> Self {
        self.offline = offline;
        self
    }

    /// Keeps runtimes under this directory, instead of `LARISSA_CACHE_DIR` or the user's cache directory.
    #[must_use]
    pub fn cache_directory(mut self, directory: impl Into<PathBuf>) -> Self {
        self.cache_directory = Some(directory.into());
        self
    }

    /// Uses `value` in place of the process's environment variable `name`, such as `PIP_CERT` or `ORT_DYLIB_PATH`.
    /// An empty value hides the variable. `SSL_CERT_FILE` and `SSL_CERT_DIR` come only from the process.
    #[must_use]
    pub fn variable(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        Arc::make_mut(&mut self.environment).variables.insert(name.into(), value.into());
        self
    }

    /// Uses this package index, such as `https://pypi.org/simple`, as pip's `--index-url` would.
    #[must_use]
    pub fn index_url(mut self, url: impl Into<String>) -> Self {
        self.index_url = Some(url.into());
        self
    }

    /// Calls `observer` on the installing thread at each step. A runtime that is already there causes no call.
    #[must_use]
    pub fn on_progress(mut self, observer: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        self.observer = Arc::new(observer);
        self
    }

    /// Returns the library to load: the user's own if `ORT_DYLIB_PATH` or `OPENVINO_DYLIB_PATH` names it, or else as
    /// [`install`](Self::install).
    ///
    /// The variable's value is returned unchecked, since it may be a bare name for the dynamic loader to find.
    ///
    /// # Errors
    ///
    /// Those of [`install`](Self::install).
    pub fn locate(&self, runtime: Runtime) -> Result<PathBuf, Error> {
        let own = runtime.path_variable().and_then(|variable| self.environment.path(variable));
        own.map_or_else(|| self.install(runtime), Ok)
    }

    /// The directories that it keeps runtimes under, best first. Other things may be cached beside them.
    pub fn cache_directories(&self) -> Vec<PathBuf> {
        crate::cache::directories(self.cache_directory.as_deref(), &self.environment)
    }

    /// Returns the absolute path of the runtime's main library if the whole runtime is in the cache. This only reads.
    pub fn installed(&self, runtime: Runtime) -> Option<PathBuf> {
        let package = catalog::find(runtime, &catalog::this_platform()).ok()?;
        Cache::new(package, self.cache_directory.as_deref(), &self.environment).find()
    }

    /// Returns the absolute path of the runtime's main library in the cache, downloading it if it is missing or
    /// damaged. A runtime that is already there needs neither the network nor write access.
    ///
    /// libtorch's main library is in the `lib` of a folder that also has `include`, as `LIBTORCH` expects.
    ///
    /// # Errors
    ///
    /// If the runtime has no build for this platform, or is missing and cannot be downloaded or stored.
    pub fn install(&self, runtime: Runtime) -> Result<PathBuf, Error> {
        self.install_package(catalog::find(runtime, &catalog::this_platform())?)
    }

    pub(crate) fn install_package(&self, package: &Package) -> Result<PathBuf, Error> {
        let cache = Cache::new(package, self.cache_directory.as_deref(), &self.environment);
        match cache.find() {
            Some(library) => Ok(library),
            None if self.offline => Err(Error::Offline { runtime: package.runtime }),
            None => cache.insert(&*self.observer, |directory| self.fetch_into(directory, package)),
        }
    }

    fn fetch_into(&self, directory: &Path, package: &Package) -> Result<(), Error> {
        let pip = PipConfig::load(&self.environment)?;
        let downloader = Downloader {
            runtime: package.runtime,
            client: Client::new(&pip, &self.environment)?,
            index_urls: index::configured_urls(self.index_url.as_deref(), &pip, &self.environment),
            observer: &*self.observer,
        };
        for wheel in package.wheels {
            let archive = directory.join(wheel.file);
            downloader.download(wheel, &archive)?;
            unpack(package, wheel, &archive, directory)?;
            fs::remove_file(&archive).map_err(Error::cache("remove", &archive))?;
        }
        for (name, text) in package.written {
            let path = package.place(directory, name);
            fs::write(&path, text).map_err(Error::cache("write", &path))?;
        }
        Ok(())
    }
}

impl Default for Installer {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Installer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Installer")
            .field("offline", &self.offline)
            .field("cache_directory", &self.cache_directory)
            .field("index_url", &self.index_url.as_deref().map(redact))
            .finish_non_exhaustive()
    }
}
