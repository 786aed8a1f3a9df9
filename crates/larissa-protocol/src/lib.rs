//! Messages and codecs of the Open Inference Protocol (KServe V2), with Triton's binary tensor extension.
//!
//! There are no sockets here, and no async runtime. Every message implements serde's traits in the protocol's JSON
//! form. For inference, prefer [`rest`]: it is several times faster, reads `NaN` and carries binary tensors. The
//! feature `grpc` adds the protobuf messages and conversions to and from them.
//!
//! ```
//! use larissa_protocol::{InferResponse, NamedTensor, rest};
//!
//! let body = r#"{"inputs": [{"name": "x", "datatype": "FP32", "shape": [2], "data": [0.5, NaN]}]}"#;
//! let request = rest::decode_request(body.into(), None)?;
//!
//! let mut response = InferResponse::new("echo", "1");
//! response.outputs.push(NamedTensor::new("y", request.inputs[0].tensor.clone()));
//! let encoded = rest::encode_response(&response, &request.binary_outputs()?)?;
//! assert!(encoded.into_bytes().ends_with(br#""shape":[2],"data":[0.5,NaN]}]}"#));
//! # Ok::<(), larissa_protocol::ProtocolError>(())
//! ```

mod error;
#[cfg(feature = "grpc")]
pub mod grpc;
mod infer;
mod metadata;
mod parameters;
mod repository;
mod repository_serde;
pub mod rest;
mod shared_memory;
mod statistics;
mod tensor_serde;

pub use error::ProtocolError;
pub use infer::{BinaryOutputs, InferRequest, InferResponse, NamedTensor, RequestedOutput};
pub use larissa_tensor::{DataType, Element, Parameter, Parameters, Tensor, TensorError, bf16, f16};
pub use metadata::{ErrorBody, ModelMetadata, ServerMetadata, TensorMetadata};
pub use repository::{IndexEntry, IndexRequest, LoadRequest, UnloadRequest};
pub use shared_memory::{CudaRegion, SharedRange, SharedTensor, SystemRegion};
pub use statistics::{BatchStatistics, InferStatistics, ModelStatistics, StatisticDuration, StatisticsResponse};
