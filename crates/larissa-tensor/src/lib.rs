#![doc = include_str!("../README.md")]

#[cfg(target_endian = "big")]
compile_error!("tensors are little-endian on the wire and are read in place");

mod batch;
mod datatype;
mod element;
mod error;
mod map;
mod parameter;
mod resize;
mod sample;
mod storage;
mod strings;
mod tensor;

pub use batch::Concatenation;
pub use bytes::Bytes;
pub use datatype::{DataType, UnknownDataType};
pub use element::Element;
pub use error::TensorError;
pub use half::{bf16, f16};
pub use map::{TensorMap, Tensors};
pub use parameter::{Parameter, Parameters};
pub use strings::{Strings, StringsBuilder};
pub use tensor::{MAX_RANK, Tensor, element_count};
