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

/// The version of prost whose `Message` the [`pb`] types implement.
pub use prost;
pub use typed::typed_request;

/// The messages of `grpc_service.proto` and `model_config.proto`.
///
/// They grow with the protocol, so all are `#[non_exhaustive]`. Convert one from this crate's own message, or start
/// from `default` and set its fields.
///
/// ```
/// use larissa_protocol::InferRequest;
/// use larissa_protocol::grpc::pb;
/// use larissa_protocol::grpc::prost::Message;
///
/// let mut request = pb::ModelInferRequest::from(InferRequest::default());
/// request.model_name = "iris".to_owned();
/// assert_eq!(request.encode_to_vec(), b"\n\x04iris");
/// ```
///
/// ```compile_fail,E0639
/// let duration = larissa_protocol::grpc::pb::StatisticDuration { count: 1, ns: 2 };
/// ```
#[allow(missing_docs, clippy::all)]
pub mod pb {
    include!(concat!(env!("OUT_DIR"), "/inference.rs"));
}

/// The full name of the service.
pub const SERVICE_NAME: &str = "inference.GRPCInferenceService";

/// The encoded `FileDescriptorSet` of both files, for reflection.
pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
