/// Why a GPU cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CudaError {
    /// The driver's library is absent, or is only the toolkit's stub.
    #[error("no NVIDIA driver was found (libcuda.so.1); in a container, run with --gpus")]
    NoDriver,
    /// There is a driver, but no GPU is visible.
    #[error("the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES")]
    NoDevice,
    /// A call into the driver failed.
    #[error("the NVIDIA driver could not {action}: {reason}")]
    #[non_exhaustive]
    Driver {
        /// What was tried.
        action: &'static str,
        /// What the driver said.
        reason: String,
    },
    /// The host has no room for a buffer.
    #[error("cannot allocate a buffer of {bytes} bytes")]
    #[non_exhaustive]
    TooLarge {
        /// How many were asked for.
        bytes: usize,
    },
    /// A handle to shared memory has the wrong length.
    #[error("a handle to shared GPU memory has 64 bytes, not {bytes}")]
    #[non_exhaustive]
    Handle {
        /// Its length.
        bytes: usize,
    },
    /// A copy would go past the end of shared memory.
    #[error("{bytes} bytes from {offset} do not fit in GPU memory of {length} bytes")]
    #[non_exhaustive]
    OutOfRange {
        /// Where the copy would start.
        offset: usize,
        /// The copy's length.
        bytes: usize,
        /// The memory's length.
        length: usize,
    },
}
