#![doc = include_str!("../README.md")]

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

pub use error::{ProtocolError, Role};
pub use infer::{BinaryOutputs, InferRequest, InferResponse, NamedTensor, RequestedOutput};
pub use larissa_tensor as tensor;
pub use larissa_tensor::{Bytes, DataType, Element, Parameter, Parameters, Tensor, TensorError, bf16, f16};
pub use metadata::{ErrorBody, ModelMetadata, ServerMetadata, TensorMetadata};
pub use repository::{IndexEntry, IndexRequest, LoadRequest, UnloadRequest};
pub use shared_memory::{CudaRegion, SharedRange, SharedTensor, SystemRegion};
pub use statistics::{BatchStatistics, InferStatistics, ModelStatistics, StatisticDuration, StatisticsResponse};
