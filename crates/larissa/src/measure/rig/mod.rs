//! Serves one model under one config after another, and measures each.

mod bench;
mod flags;
mod memory;
mod model;
mod runner;
mod server;

pub(super) use self::bench::Bench;
pub(super) use self::flags::RigFlags;
pub(super) use self::model::{Model, Served};
pub(super) use self::runner::{Runner, Stopped};
pub(super) use self::server::Launch;
