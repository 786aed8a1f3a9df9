//! What an embedder's own batching policy is made from.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::atomic::{AtomicBool, Ordering};

use larissa_backend::{Device, LoadContext};
use larissa_config::{ModelConfig, Problem};
use larissa_scheduler::BatchingOptions;

use crate::serve::queue::{self, AnyPolicy};

pub(crate) type MakePolicy = dyn Fn(&PolicyContext) -> Result<AnyPolicy, Problem> + Send + Sync;

/// What a [policy](crate::EngineBuilder::policy) is told of the version that it is made for.
///
/// It also keeps track of the settings that the policy acts on, so that the engine can report the others.
#[derive(Debug)]
pub struct PolicyContext {
    /// Holds the config, and what is honoured.
    settings: LoadContext,
    instances: usize,
    devices: Vec<Device>,
    capacity: usize,
    gave_stock_options: AtomicBool,
}

impl PolicyContext {
    pub(crate) fn new(config: ModelConfig, instances: usize, devices: Vec<Device>, capacity: usize) -> Self {
        let settings = LoadContext::new(config, "");
        Self { settings, instances, devices, capacity, gave_stock_options: AtomicBool::new(false) }
    }

    /// The complete config.
    pub fn config(&self) -> &ModelConfig {
        self.settings.config()
    }

    /// How many instances the config asks for. They are the policy's workers, and a deployment's may be scaled.
    pub fn instances(&self) -> usize {
        self.instances
    }

    /// The devices that they are on.
    pub fn devices(&self) -> &[Device] {
        &self.devices
    }

    /// What the [sizes](larissa_scheduler::Job::size) of a batch's requests may add up to.
    ///
    /// With `dynamic_batching` that is `max_batch_size`, and a size is a number of rows. Without it, both are 1.
    pub fn max_size(&self) -> usize {
        queue::max_size(self.config())
    }

    /// The options of the [`DynamicBatcher`](larissa_scheduler::DynamicBatcher) that the model would otherwise have.
    ///
    /// Taking them counts all of `dynamic_batching` as honoured.
    pub fn stock_options(&self) -> BatchingOptions {
        self.gave_stock_options.store(true, Ordering::Relaxed);
        queue::batching_options(self.config(), self.instances, &self.devices, self.capacity)
    }

    /// Parses one of the config's `parameters`, and counts it as honoured.
    pub fn parameter<T: FromStr<Err: Display>>(&self, key: &str) -> Result<Option<T>, Problem> {
        let unplaced = |error: &dyn Display| Problem::new("parameters", error.to_string());
        self.settings.parameter(key).map_err(|error| error.problem().cloned().unwrap_or_else(|| unplaced(&error)))
    }

    /// Says that the policy acts on a field, such as `dynamic_batching.priority_levels`, and on everything inside it.
    pub fn honour(&self, field: &str) {
        self.settings.honour(field);
    }

    pub(crate) fn is_honoured(&self, field: &str) -> bool {
        self.settings.is_honoured(field)
    }

    /// As [`is_honoured`](Self::is_honoured), for a field that the stock policy would act on.
    pub(crate) fn is_taken_over(&self, field: &str) -> bool {
        self.gave_stock_options.load(Ordering::Relaxed) || self.is_honoured(field)
    }
}
