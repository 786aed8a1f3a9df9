/// Why a GPU cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum CudaError {
    #[error("no NVIDIA driver was found (libcuda.so.1); in a container, run with --gpus")]
    NoDriver,
    #[error("the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES")]
    NoDevice,
    #[error("the NVIDIA driver could not {action}: {reason}")]
    Driver { action: &'static str, reason: String },
    #[error("cannot allocate a buffer of {bytes} bytes")]
    TooLarge { bytes: usize },
    #[error("a handle to shared GPU memory has 64 bytes, not {bytes}")]
    Handle { bytes: usize },
    #[error("{bytes} bytes from {offset} do not fit in GPU memory of {length} bytes")]
    OutOfRange { offset: usize, bytes: usize, length: usize },
}
