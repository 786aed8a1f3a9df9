//! A loaded model at work: its queue, its instances' threads and the way back to callers.

mod courtesy;
mod instance;
mod job;
mod memory;
mod model;
mod outbox;
mod queue;
mod remains;

pub(crate) use instance::spawn_instances;
pub(crate) use model::Core;
pub use model::{Model, Submission};
pub(crate) use remains::Remains;
