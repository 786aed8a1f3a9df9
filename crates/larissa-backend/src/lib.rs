#![doc = include_str!("../README.md")]
//!
//! # Where things are
//!
//! | To | Use |
//! |---|---|
//! | Write a backend | [`Backend`], [`Model`] and [`Instance`], which get a [`LoadContext`], an [`InstanceContext`] and a [`Batch`] |
//! | Answer request by request, or stream | [`per_call`], [`Call`] and [`Responder`] |
//! | Call other models, or keep metrics | [`Host`] |
//! | Test a backend | [`kit`] |
//! | Call a backend directly | [`LoadContext::new`], [`LoadContext::instance_context`], and [`Batch::new`] or [`Call::channel`] |
//! | Write an engine or a transport | Those, and [`Responder::new`], [`Delivery`], [`Cancellation`], [`Metrics`] and [`catch_panic`] |

mod backend;
mod batch;
mod call;
mod context;
mod device;
mod error;
mod host;
mod instance;
pub mod kit;
mod metric;
mod model;
mod responder;
mod responses;
mod sequence;
mod signature;

pub use backend::Backend;
pub use batch::Batch;
pub use call::{Call, Response, per_call};
pub use context::{InstanceContext, LoadContext};
pub use device::Device;
pub use error::{BackendError, ErrorKind, catch_panic};
pub use host::{Host, Target};
pub use instance::Instance;
pub use larissa_config as config;
pub use larissa_tensor as tensor;
pub use metric::{Metric, MetricKind, MetricSpec, Metrics};
pub use model::Model;
pub use responder::{Cancellation, Cancelled, Delivery, Receipt, Responder};
pub use responses::Responses;
pub use sequence::{SequenceId, SequenceStep};
pub use signature::{Need, Signature, TensorSpec};

/// The least stack that the engine and workers give a thread that loads or runs a model. It is the size of a main
/// thread's, which is what native runtimes are tested with.
pub const STACK_BYTES: usize = 8 << 20;
