#![doc = include_str!("../README.md")]

mod backend;
mod checkpoint;
mod convert;
mod device;
mod error;
mod model;
mod network;
mod transformer;
mod weights;

pub use backend::CandleBackend;
pub use candle_core as candle;
pub use candle_nn;
pub use checkpoint::Checkpoint;
pub use error::{Error, Result};
pub use larissa_backend::tensor::TensorError;
pub use larissa_backend::{BackendError, Batch, LoadContext, Signature, TensorSpec};
pub use network::{Inputs, Network, Outputs};
