#![cfg_attr(feature = "libtorch", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "libtorch"), doc = "Serves TorchScript models. It is empty without the feature `libtorch`.")]
#![cfg_attr(not(feature = "libtorch"), allow(dead_code, unused_imports))]

mod archive;
mod forward;
mod inputs;
#[cfg(feature = "libtorch")]
mod libtorch;
mod message;
mod outputs;
mod settings;
mod signature;
mod value;

#[cfg(feature = "libtorch")]
pub use libtorch::PytorchBackend;
