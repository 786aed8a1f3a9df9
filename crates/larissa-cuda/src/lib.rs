//! NVIDIA GPUs for backends: devices, streams, pinned buffers, shared memory and readings.
//!
//! Nothing is linked. The driver is looked for at run time, so a program that uses this crate also starts on a machine
//! that has none, and gets a [`CudaError`] that says so. This crate has not been run on a GPU.
//!
//! ```
//! match larissa_cuda::device_count() {
//!     Ok(count) => println!("{count} GPUs"),
//!     Err(why) => println!("no GPU: {why}"),
//! }
//! ```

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
