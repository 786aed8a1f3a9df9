use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use larissa_backend::{Backend, Device};
use larissa_config::Problem;
use larissa_scheduler::{BatchingOptions, Policy, RateLimiter};

use crate::cache::Cache;
use crate::policy::MakePolicy;
use crate::serve::Room;
use crate::{Engine, PolicyContext, QueuedRequest};

/// Chooses an [`Engine`]'s backends and defaults.
#[must_use]
pub struct EngineBuilder {
    settings: Settings,
}

pub(crate) struct Settings {
    pub(crate) backends: Vec<Box<dyn Backend>>,
    pub(crate) policies: BTreeMap<String, Box<MakePolicy>>,
    pub(crate) device: Option<Device>,
    pub(crate) auto_complete: bool,
    pub(crate) default_max_batch_size: u16,
    pub(crate) queue_capacity: usize,
    pub(crate) room: Arc<Room>,
    pub(crate) max_sequences: usize,
    pub(crate) cpus: usize,
    pub(crate) recent_latencies: usize,
    pub(crate) load_retries: u32,
    pub(crate) cache: Option<Arc<Cache>>,
    pub(crate) after_unload: Arc<dyn Fn() + Send + Sync>,
    pub(crate) limiter: Option<RateLimiter>,
    /// The units of each resource on one GPU, or with `None` on any device.
    pub(crate) resources: BTreeMap<(String, Option<u32>), u64>,
}

impl EngineBuilder {
    pub(crate) fn new() -> Self {
        let settings = Settings {
            backends: Vec::new(),
            policies: BTreeMap::new(),
            device: None,
            auto_complete: true,
            default_max_batch_size: 4,
            queue_capacity: BatchingOptions::DEFAULT_CAPACITY,
            room: Room::new(usize::MAX),
            max_sequences: 65_536,
            cpus: std::thread::available_parallelism().map_or(1, usize::from),
            recent_latencies: 0,
            load_retries: 0,
            cache: None,
            after_unload: Arc::new(|| {}),
            limiter: None,
            resources: BTreeMap::new(),
        };
        Self { settings }
    }

    /// Adds a backend, in place of any earlier one of its name and platform.
    pub fn backend(mut self, backend: impl Backend) -> Self {
        let backends = &mut self.settings.backends;
        backends.retain(|earlier| (earlier.name(), earlier.platform()) != (backend.name(), backend.platform()));
        backends.push(Box::new(backend));
        self
    }

    /// Adds a batching policy, in place of any earlier one of its name. A model asks for it in its config:
    ///
    /// ```text
    /// parameters { key: "larissa.policy" value { string_value: "NAME" } }
    /// ```
    ///
    /// `make` is called as each version of such a model loads, and its [`Problem`] fails the load. Settings of
    /// `dynamic_batching` that it does not [honour](PolicyContext::honour) are reported. A model with
    /// `sequence_batching` cannot have one. A policy must not panic, nor drop a request that it has accepted.
    ///
    /// Whatever the policy does, the engine keeps `preserve_ordering` and the [queue's capacity](Self::queue_capacity),
    /// runs no request that is past its deadline when its batch forms, and cuts up a batch that is too large or mixes
    /// [groups](larissa_scheduler::Job::group).
    ///
    /// ```
    /// use larissa_engine::Engine;
    /// use larissa_engine::scheduler::{DynamicBatcher, Overload};
    ///
    /// let engine = Engine::builder()
    ///     .policy("first-come", |model| Ok(DynamicBatcher::new(model.stock_options().overload(Overload::KeepOrder))))
    ///     .build();
    /// ```
    pub fn policy<P: Policy<Job = QueuedRequest> + Send + 'static>(
        mut self,
        name: impl Into<String>,
        make: impl Fn(&PolicyContext) -> Result<P, Problem> + Send + Sync + 'static,
    ) -> Self {
        self.settings.policies.insert(name.into(), Box::new(move |context| Ok(Box::new(make(context)?))));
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

    /// The size of the inputs of all requests that are queued or running. No limit by default.
    pub fn queued_bytes(mut self, bytes: usize) -> Self {
        self.settings.room = Room::new(bytes);
        self
    }

    /// How many sequences one model may have running or waiting for a slot. 65,536 by default.
    pub fn max_sequences(mut self, count: usize) -> Self {
        self.settings.max_sequences = count;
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

    /// Keeps up to this many bytes of responses, for the models whose config has `response_cache`. None by default.
    pub fn response_cache(mut self, bytes: usize) -> Self {
        self.settings.cache = (bytes > 0).then(|| Arc::new(Cache::new(bytes)));
        self
    }

    /// Whether instances wait for the resources that their group's `rate_limiter` names. Off by default.
    pub fn rate_limit(mut self, on: bool) -> Self {
        self.settings.limiter = on.then(RateLimiter::new);
        self
    }

    /// How many units of a resource there are on one GPU, or with `None` on each device or in all.
    ///
    /// By default there are as many as the neediest instance asks for. It counts only under
    /// [`rate_limit`](Self::rate_limit).
    pub fn resource(mut self, name: impl Into<String>, units: u64, gpu: Option<u32>) -> Self {
        self.settings.resources.insert((name.into(), gpu), units);
        self
    }

    /// Is called once a model's weights have been freed, to have a custom allocator return its spare memory.
    pub fn after_unload(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.settings.after_unload = Arc::new(hook);
        self
    }

    /// An engine with no models yet.
    pub fn build(self) -> Engine {
        Engine::new(self.settings.into())
    }
}

impl fmt::Debug for EngineBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings { backends, policies, .. } = &self.settings;
        let backends = Vec::from_iter(backends.iter().map(|backend| backend.name()));
        f.debug_struct("EngineBuilder")
            .field("backends", &backends)
            .field("policies", &policies.keys())
            .finish_non_exhaustive()
    }
}
