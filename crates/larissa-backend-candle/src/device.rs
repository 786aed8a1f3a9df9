//! Finds the devices that this build can use.

use larissa_backend::Device;

use crate::{Error, Result};

#[cfg(feature = "cuda")]
pub(crate) fn gpus() -> Result<u32> {
    let count = candle_core::cuda::cudarc::driver::CudaContext::device_count();
    count.map(i32::unsigned_abs).map_err(|error| Error::internal(format_args!("the NVIDIA driver failed: {error}")))
}

#[cfg(not(feature = "cuda"))]
pub(crate) fn gpus() -> Result<u32> {
    Err(Error::internal(
        "this build of the candle backend runs on the CPU only. For a GPU, install the CUDA toolkit and build its \
         worker: cargo build --release -p larissa-backend-candle --features cuda",
    ))
}

pub(crate) fn open(device: Device) -> Result<candle_core::Device> {
    match device {
        Device::Cpu => Ok(candle_core::Device::Cpu),
        Device::Cuda(ordinal) => match gpus()? {
            count if ordinal < count => Ok(candle_core::Device::new_cuda(ordinal as usize)?),
            count => Err(Error::internal(format_args!("there is no {device}: the driver shows {count} GPUs"))),
        },
        other => Err(Error::internal(format_args!("the candle backend runs on the CPU or CUDA, not on {other}"))),
    }
}
