//! Serves TorchScript models on libtorch, with no Python.
//!
//! `PytorchBackend` and the worker `larissa-backend-pytorch` need the feature `libtorch`, and `LIBTORCH` set to a
//! folder with libtorch 2.15's `lib/` and `include/`. Without the feature the crate exports nothing, but the code that
//! reads archives and matches names to arguments is still built and tested.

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
