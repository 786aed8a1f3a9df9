use std::fmt;
use std::time::Duration;

use larissa_config::ModelConfig;

use crate::{BackendError, Call, Metric, MetricSpec};

/// The server, as one of its models sees it. It comes from [`LoadContext::host`](crate::LoadContext::host).
///
/// Each method may block while another model loads. One that would make a model wait for itself fails instead.
///
/// A test may implement it to stand in for the server. Any method that is added later will have a default.
pub trait Host: fmt::Debug + Send + Sync {
    /// Queues a call to another model. The answers, or the error, go to the call's responder, and
    /// [`Call::channel`] is the simple way to wait for them.
    ///
    /// With no `wanted_outputs`, it gets them all.
    fn call(&self, target: &Target, call: Call);

    /// Whether a model could answer now.
    fn is_ready(&self, model: &str, version: Option<&str>) -> bool;

    /// Loads or reloads another model, from the repository or from `files`, where the control mode allows that.
    fn load(&self, model: &str, config: Option<ModelConfig>, files: Vec<(String, Vec<u8>)>)
    -> Result<(), BackendError>;

    /// Unloads another model, and `with_steps` also those that were loaded only as its steps.
    fn unload(&self, model: &str, with_steps: bool) -> Result<(), BackendError>;

    /// A series that the server exports for as long as any handle to it is kept.
    fn metric(&self, spec: &MetricSpec) -> Result<Metric, BackendError>;
}

/// Whom a [`Host::call`] is for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Target {
    /// The model's name.
    pub model: String,
    /// A version's number or name.
    pub version: Option<String>,
    /// The longest wait in the queue, where the model's config lets callers set one.
    pub timeout: Option<Duration>,
    /// The caller can take any number of responses, so the model may be decoupled.
    pub is_stream: bool,
}

impl Target {
    /// One answer from whichever version callers get by default.
    pub fn new(model: impl Into<String>) -> Self {
        Self { model: model.into(), version: None, timeout: None, is_stream: false }
    }
}
