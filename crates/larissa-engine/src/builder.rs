use larissa_backend::{Backend, Device};
use larissa_scheduler::BatchingOptions;

use crate::Engine;

/// Chooses an [`Engine`]'s backends and defaults.
pub struct EngineBuilder {
    settings: Settings,
}

pub(crate) struct Settings {
    pub(crate) backends: Vec<Box<dyn Backend>>,
    pub(crate) device: Option<Device>,
    pub(crate) auto_complete: bool,
    pub(crate) default_max_batch_size: u16,
    pub(crate) queue_capacity: usize,
    pub(crate) cpus: usize,
    pub(crate) recent_latencies: usize,
    pub(crate) load_retries: u32,
}

impl EngineBuilder {
    pub(crate) fn new() -> Self {
        let settings = Settings {
            backends: Vec::new(),
            device: None,
            auto_complete: true,
            default_max_batch_size: 4,
            queue_capacity: BatchingOptions::DEFAULT_CAPACITY,
            cpus: std::thread::available_parallelism().map_or(1, usize::from),
            recent_latencies: 0,
            load_retries: 0,
        };
        Self { settings }
    }

    /// Adds a backend, in place of any earlier one of its name.
    pub fn backend(self, backend: impl Backend) -> Self {
        self.boxed_backend(Box::new(backend))
    }

    /// As [`backend`](Self::backend), for one whose type is chosen at run time.
    pub fn boxed_backend(mut self, backend: Box<dyn Backend>) -> Self {
        self.settings.backends.retain(|earlier| earlier.name() != backend.name());
        self.settings.backends.push(backend);
        self
    }

    /// Puts every instance on this device, whatever its config says.
    pub fn device(mut self, device: impl Into<Option<Device>>) -> Self {
        self.settings.device = device.into();
        self
    }

    /// Whether what a config leaves out is read from the model's files. On by default.
    pub fn auto_complete(mut self, on: bool) -> Self {
        self.settings.auto_complete = on;
        self
    }

    /// The `max_batch_size` that auto-complete gives a model that can batch. 4 by default.
    pub fn default_max_batch_size(mut self, rows: u16) -> Self {
        self.settings.default_max_batch_size = rows;
        self
    }

    /// How many requests may wait for a model whose config sets no `max_queue_size`. 16,384 by default.
    pub fn queue_capacity(mut self, requests: usize) -> Self {
        self.settings.queue_capacity = requests;
        self
    }

    /// How many processors models may keep busy. By default, what affinity and the cgroup's quota allow.
    pub fn cpus(mut self, cpus: usize) -> Self {
        self.settings.cpus = cpus.max(1);
        self
    }

    /// How many requests each model keeps in [`Statistics::recent`](crate::Statistics::recent). None by default.
    pub fn recent_latencies(mut self, requests: usize) -> Self {
        self.settings.recent_latencies = requests;
        self
    }

    /// How many more times a version is tried when its backend fails to load it. None by default.
    pub fn load_retries(mut self, retries: u32) -> Self {
        self.settings.load_retries = retries;
        self
    }

    /// An engine with no models yet.
    pub fn build(self) -> Engine {
        Engine::new(self.settings)
    }
}
