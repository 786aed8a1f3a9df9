#![doc = include_str!("../README.md")]

mod accelerator;
mod backend;
mod cuda;
mod datatype;
mod environment;
mod external;
#[allow(unsafe_code)]
mod ffi;
mod model;
mod options;
mod session;
mod steady;
mod tensorrt;

pub use backend::{OnnxBackend, ThreadPools};
pub use larissa_runtimes::Installer;
