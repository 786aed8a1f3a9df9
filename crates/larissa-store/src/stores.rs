//! The entry point, which joins an address, its source and its cache.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use larissa_repository::Store;

use crate::address::{Address, Service};
use crate::cache::Cache;
use crate::environment::Environment;
use crate::progress::Observer;
use crate::remote::Remote;
use crate::{Error, Progress, sources};

/// Opens stores. Any number of threads and processes may use one cache at once.
#[derive(Clone)]
pub struct Stores {
    cache_directory: Option<PathBuf>,
    offline: bool,
    observer: Arc<Observer>,
    pub(crate) environment: Environment,
    pub(crate) limits: Limits,
}

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) objects: usize,
    pub(crate) pages: usize,
    pub(crate) connections: u64,
    pub(crate) range_bytes: u64,
    pub(crate) first_delay: Duration,
}

impl Stores {
    /// Reads this process's environment, for credentials, proxies and the cache's place.
    #[must_use]
    pub fn new() -> Self {
        Self {
            cache_directory: None,
            offline: false,
            observer: Arc::new(|_| {}),
            environment: Environment::of_this_process(),
            limits: Limits {
                objects: 100_000,
                pages: 10_000,
                connections: 8,
                range_bytes: 16 << 20,
                first_delay: Duration::from_millis(250),
            },
        }
    }

    /// Keeps files under this directory, instead of `LARISSA_CACHE_DIR` or the user's cache directory.
    #[must_use]
    pub fn cache_directory(mut self, directory: impl Into<PathBuf>) -> Self {
        self.cache_directory = Some(directory.into());
        self
    }

    /// Uses `value` in place of the process's environment variable `name`, such as `AWS_ENDPOINT_URL` or `HF_TOKEN`.
    /// An empty value hides the variable.
    ///
    /// `SSL_CERT_FILE`, `SSL_CERT_DIR`, and what the clouds' sign-in code reads for itself, such as `IDENTITY_HEADER`,
    /// come only from the process.
    #[must_use]
    pub fn variable(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.environment.variables.insert(name.into(), value.into());
        self
    }

    /// Forbids the network. A store then lists its [remembered](Store::remembered) files, and fails if it has none.
    /// A cache that has them need not be writable.
    #[must_use]
    pub fn offline(mut self, offline: bool) -> Self {
        self.offline = offline;
        self
    }

    /// Reports downloads to `observer`, from several threads. A fetch that the cache satisfies reports nothing.
    #[must_use]
    pub fn on_progress(mut self, observer: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        self.observer = Arc::new(observer);
        self
    }

    /// Opens the store at an `s3://`, `gs://`, `as://`, `az://` or `hf://` address.
    ///
    /// This checks the settings and makes the store's folder in the cache. It does not use the network.
    ///
    /// # Errors
    ///
    /// If the address or a setting cannot be used, or the cache cannot be written. The store's own methods fail with
    /// an [`Error`] too, inside their [`StoreError`](crate::StoreError).
    pub fn open(&self, address: &str) -> Result<Arc<dyn Store>, Error> {
        let address = Address::parse(address)?;
        let offline = self.forbids_network(&address)?;
        let source = sources::open(&address, &self.environment)?;
        let identity = [source.endpoint(), &address.location];
        let cache =
            Arc::new(Cache::open(self.cache_directory.as_deref(), &self.environment, identity, offline.is_some())?);
        let (limits, observer) = (self.limits, self.observer.clone());
        let (last_listing, throttled) = (Mutex::default(), Mutex::default());
        Ok(Arc::new(Remote { address, source, cache, offline, limits, observer, last_listing, throttled }))
    }

    fn forbids_network(&self, address: &Address) -> Result<Option<String>, Error> {
        if self.offline {
            return Ok(Some("downloads are turned off".to_owned()));
        }
        match (&address.service, self.environment.first(&["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"])) {
            (Service::Hub { .. }, Some((name, _))) if self.environment.is_on(name)? => {
                Ok(Some(format!("{name} is set")))
            }
            _ => Ok(None),
        }
    }
}

impl Default for Stores {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Stores {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Stores")
            .field("cache_directory", &self.cache_directory)
            .field("offline", &self.offline)
            .finish_non_exhaustive()
    }
}
