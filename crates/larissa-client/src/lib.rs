#![doc = include_str!("../README.md")]

mod address;
mod builder;
mod caller;
mod client;
mod connector;
mod error;
#[cfg(feature = "grpc")]
mod grpc;
mod model;
mod rest;
mod status;

pub use builder::{ClientBuilder, TensorFormat};
pub use caller::{Caller, Encoding, PreparedRequest};
pub use client::Client;
pub use error::ClientError;
#[cfg(feature = "grpc")]
pub use grpc::InferStream;
/// The messages and tensors that every call takes and gives.
pub use larissa_protocol as protocol;
pub use model::ModelRef;
pub use status::Status;
