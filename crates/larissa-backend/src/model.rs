use std::fmt;

use larissa_config::ModelConfig;

use crate::{BackendError, Instance, InstanceContext, Signature};

/// One version of a model on one device: whatever its instances share. It is dropped after the last of them.
pub trait Model: Send + Sync + 'static {
    /// The tensors that the model's files declare, if they do. The engine completes and checks the config with it.
    fn signature(&self) -> Option<Signature> {
        None
    }

    /// The whole config, from a model that completes its own. Its name and its instances stay as they were.
    fn completed_config(&self) -> Option<ModelConfig> {
        None
    }

    /// Whether a config that lists no tensors lets every tensor through, in both directions.
    ///
    /// Its instances must [take calls](Instance::takes_calls). Each request then counts as one row, and a caller who
    /// [streams](crate::Responder::send) may get several responses.
    fn takes_any_tensors(&self) -> bool {
        false
    }

    /// Whether it could run a batch now. Health checks ask this, so it must be quick.
    fn is_ready(&self) -> bool {
        true
    }

    /// Whether this one instance could. While it cannot and the model can, it is given only its own sequences.
    fn is_instance_ready(&self, instance: usize) -> bool {
        _ = instance;
        true
    }

    /// How often an instance has lost what it keeps between batches. Each time ends the sequences that it held.
    fn restarts(&self, instance: usize) -> u64 {
        _ = instance;
        0
    }

    /// The process that runs an instance, if that is not the server's.
    fn process_id(&self, instance: usize) -> Option<u32> {
        _ = instance;
        None
    }

    /// An instance that any thread may run, beside the others. While its batches are very short, the engine runs them
    /// on their callers' threads.
    ///
    /// Offer one only if it keeps no state, and the shapes of a batch alone decide how long it takes.
    fn portable_instance(&self, context: &InstanceContext) -> Option<Box<dyn Instance + Send>> {
        _ = context;
        None
    }

    /// Makes an instance. This is called on the thread that will run it, so the instance need not be `Send`.
    fn instance(&self, context: &InstanceContext) -> Result<Box<dyn Instance>, BackendError>;
}

impl fmt::Debug for dyn Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").finish_non_exhaustive()
    }
}
