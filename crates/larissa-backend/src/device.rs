use std::fmt;

/// Where a model runs. Tensors going in and coming out are in host memory either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Device {
    /// The processors.
    #[default]
    Cpu,
    /// The NVIDIA GPU with this number, among those that `CUDA_VISIBLE_DEVICES` shows.
    Cuda(u32),
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(ordinal) => write!(f, "cuda:{ordinal}"),
        }
    }
}
