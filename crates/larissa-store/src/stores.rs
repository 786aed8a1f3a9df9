//! The entry point, which joins an address, its source and its cache.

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

    /// Forbids the network. A store then lists its [remembered](Store::remembered) files, and fails if it has none.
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
    pub fn open(&self, address: &str) -> Result<Arc<dyn Store>, Error> {
        let address = Address::parse(address)?;
        let is_hub = matches!(address.service, Service::Hub { .. });
        let offline = match self.offline {
            true => Some("downloads are turned off"),
            false => (is_hub && self.environment.is_on("HF_HUB_OFFLINE")?).then_some("HF_HUB_OFFLINE is set"),
        };
        let source = sources::open(&address, &self.environment)?;
        let identity = [source.endpoint(), &address.location];
        let cache = Arc::new(Cache::open(self.cache_directory.as_deref(), &self.environment, identity)?);
        let (limits, observer) = (self.limits, self.observer.clone());
        Ok(Arc::new(Remote { address, source, cache, offline, limits, observer, last_listing: Mutex::default() }))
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
