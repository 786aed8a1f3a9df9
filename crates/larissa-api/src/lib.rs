#![doc = include_str!("../README.md")]

mod access;
mod api;
mod body;
mod error;
mod grpc;
mod infer;
mod limits;
mod logging;
mod observer;
mod repository;
mod shared_memory;
mod statistics;
mod trace;

pub use access::{Category, FromThisMachine, RestrictionError, Restrictions, Role};
pub use api::{Api, input_metadata, output_metadata};
pub use body::{RequestBody, discard_body, read_body};
pub use error::{ApiError, Status};
pub use grpc::{GrpcBody, answer_grpc};
pub use infer::InferStream;
pub use larissa_config::ModelConfig;
pub use limits::RequestLimits;
pub use logging::LogSettings;
pub use observer::Caller;
pub use trace::TraceSettings;
pub use {larissa_engine as engine, larissa_protocol as protocol};

/// The default limit on a request's size in bytes, both before and after decompression.
pub const DEFAULT_MAX_INPUT_BYTES: usize = 256 << 20;
