#![doc = include_str!("../README.md")]

mod adapter;
mod archive;
mod backend;
mod cache;
mod environment;
mod format;
mod handler;
mod interpreter;
mod launch;
mod model;
mod package;
mod requirements;

pub use backend::PythonBackend;
pub use format::{Format, FormatBackend};
pub use handler::HandlerBackend;
