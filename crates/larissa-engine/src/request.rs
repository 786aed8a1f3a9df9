use std::time::{Duration, Instant};

use larissa_backend::SequenceStep;
use larissa_tensor::{Parameter, Parameters, Tensor};

use crate::Trace;

/// What to run a model on, and how urgently.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Request {
    pub(crate) inputs: Vec<(String, Tensor)>,
    pub(crate) outputs: Vec<(String, Option<usize>)>,
    pub(crate) urgency: Urgency,
    pub(crate) context: Context,
}

/// What goes along with a request to each step of an ensemble, and to a backend that takes calls.
#[derive(Clone, Debug, Default)]
pub(crate) struct Context {
    pub(crate) id: String,
    pub(crate) parameters: Parameters,
    pub(crate) sequence: Option<SequenceStep>,
    pub(crate) trace: Option<Trace>,
    /// How many ensembles it is inside.
    pub(crate) depth: u8,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Urgency {
    pub(crate) priority: Option<u64>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) deadline: Option<Instant>,
}

impl Request {
    /// A request with no inputs yet, which asks for every output until some are named.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an input. If the model batches, its first dimension is the number of rows.
    pub fn input(mut self, name: impl Into<String>, tensor: Tensor) -> Self {
        self.inputs.push((name.into(), tensor));
        self
    }

    /// Asks for an output.
    pub fn output(mut self, name: impl Into<String>) -> Self {
        self.outputs.push((name.into(), None));
        self
    }

    /// Asks for the `count` largest elements in each row of an output, as `score:index:label` strings.
    pub fn top_classes(mut self, name: impl Into<String>, count: usize) -> Self {
        self.outputs.push((name.into(), Some(count)));
        self
    }

    /// The priority level, where 1 is the highest. One that the model does not have means its default.
    pub fn priority(mut self, level: impl Into<Option<u64>>) -> Self {
        self.urgency.priority = level.into();
        self
    }

    /// The longest wait in the queue. It counts only where the config sets `allow_timeout_override`.
    pub fn timeout(mut self, timeout: impl Into<Option<Duration>>) -> Self {
        self.urgency.timeout = timeout.into();
        self
    }

    /// When the caller stops listening. A request that is still queued then is dropped.
    pub fn deadline(mut self, deadline: impl Into<Option<Instant>>) -> Self {
        self.urgency.deadline = deadline.into();
        self
    }

    /// A name for it, which traces and some backends see.
    pub fn id(mut self, id: impl Into<String>) -> Self {
        self.context.id = id.into();
        self
    }

    /// Adds a setting for the backend.
    pub fn parameter(mut self, name: impl Into<String>, value: impl Into<Parameter>) -> Self {
        self.context.parameters.insert(name.into(), value.into());
        self
    }

    /// Its place in a sequence, which a model with `sequence_batching` needs.
    pub fn sequence(mut self, step: impl Into<Option<SequenceStep>>) -> Self {
        self.context.sequence = step.into();
        self
    }

    /// Reports its times, and those of each step if the model is an ensemble.
    pub fn trace(mut self, trace: impl Into<Option<Trace>>) -> Self {
        self.context.trace = trace.into();
        self
    }
}
