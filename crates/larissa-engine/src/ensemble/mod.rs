//! Ensembles. They have no thread and no queue: whoever finishes a step starts the next.

mod plan;
mod run;
mod wiring;

pub(crate) use plan::{Plan, Target};
pub(crate) use run::Run;
