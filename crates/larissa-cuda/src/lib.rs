#![doc = include_str!("../README.md")]

#[allow(unsafe_code)]
mod driver;
mod error;
mod monitor;
mod pool;
#[allow(unsafe_code)]
mod shared;

pub use driver::{Gpu, Stream, device_count, driver_version};
pub use error::CudaError;
pub use monitor::{Monitor, Reading};
pub use pool::{Buffer, BufferPool};
pub use shared::SharedMemory;
