//! The protobuf messages, and `From` and `TryFrom` between them and this crate's own.
//!
//! Tensors are read from raw or typed contents, and written raw except by [`typed_request`].

mod answers;
mod infer;
mod metadata;
mod repository;
mod shared_memory;
mod tensor;
mod typed;

pub use typed::typed_request;

/// The messages of `grpc_service.proto` and `model_config.proto`.
#[allow(missing_docs, clippy::all)]
pub mod pb {
    include!(concat!(env!("OUT_DIR"), "/inference.rs"));
}

/// The full name of the service.
pub const SERVICE_NAME: &str = "inference.GRPCInferenceService";

/// The encoded `FileDescriptorSet` of both files, for reflection.
pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
