#![doc = include_str!("../README.md")]

mod context;
mod courier;
mod exporter;
mod spans;
mod wire;

pub use exporter::{Exporter, ExporterBuilder, ExporterError};
pub use larissa_engine::Trace;
