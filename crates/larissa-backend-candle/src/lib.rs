//! Serves Hugging Face transformers with Candle, in pure Rust.
//!
//! A version folder holds a `config.json` and safetensors. Its `model_type` chooses the architecture: BERT, RoBERTa,
//! XLM-RoBERTa, DistilBERT and ViT are built in, and [`CandleBackend::architecture`] adds your own.
//!
//! ```
//! use larissa_backend_candle::{CandleBackend, Inputs, Network, Outputs, Result, candle, candle_nn};
//!
//! struct Regression(candle_nn::Linear);
//!
//! impl Network for Regression {
//!     fn forward(&self, inputs: &Inputs) -> Result<Outputs<'_>> {
//!         Ok(vec![("y", inputs.tensor("x")?.apply(&self.0)?)])
//!     }
//! }
//!
//! let backend = CandleBackend::new().architecture("regression", |checkpoint| {
//!     Ok(Regression(candle_nn::linear_no_bias(checkpoint.field("features")?, 1, checkpoint.weights())?))
//! });
//!
//! // Give the backend to an engine, or call it directly:
//! use larissa_backend::{Backend, Batch, InstanceContext, LoadContext, config::ModelConfig, tensor::Tensor};
//!
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("config.json"), r#"{"model_type": "regression", "features": 2}"#)?;
//! let weight = candle::Tensor::new(&[[2f32, 3.0]], &candle::Device::Cpu)?;
//! weight.save_safetensors("weight", folder.path().join("model.safetensors"))?;
//!
//! let model = backend.load(&LoadContext::new(ModelConfig::default(), folder.path()))?;
//! let mut instance = model.instance(&InstanceContext::new(ModelConfig::default(), 0))?;
//! let outputs = instance.run(&Batch::new([("x", Tensor::from_vec([1, 2], vec![10f32, 1.0])?)], ["y"]))?;
//! assert_eq!(outputs.require("y")?.as_slice::<f32>()?, [23.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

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
pub use network::{Inputs, Network, Outputs};
