//! A loaded model at work: its queue, its instances' threads and the way back to callers.

mod courtesy;
mod instance;
mod job;
mod model;
mod outbox;
mod queue;

pub(crate) use instance::spawn_instances;
pub(crate) use model::Core;
pub use model::{Model, Submission};
