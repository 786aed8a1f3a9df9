//! Making sessions.

use std::path::PathBuf;

use larissa_backend::BackendError;
use larissa_cuda::{BufferPool, Stream};
use ort::environment::Environment;
use ort::session::Session;

use crate::cuda::Provider;
use crate::options::Options;

/// Everything needed to make a model's next session.
pub(crate) struct Recipe {
    pub(crate) environment: Environment,
    pub(crate) file: PathBuf,
    pub(crate) options: Options,
    pub(crate) target: Target,
}

pub(crate) enum Target {
    Cpu { bind: bool },
    Gpu(Box<Provider>),
}

pub(crate) struct Loaded {
    pub(crate) session: Session,
    /// Declared after the session that works on it, and so dropped after it.
    pub(crate) stream: Option<Stream>,
}

impl Recipe {
    pub(crate) fn load(&self) -> Result<Loaded, BackendError> {
        let (providers, stream) = match &self.target {
            Target::Cpu { .. } => None,
            Target::Gpu(provider) => Some(provider.on_new_stream()?),
        }
        .unzip();
        let session =
            self.options.session(&self.environment, &self.file, providers.unwrap_or_default()).map_err(|error| {
                BackendError::internal(format_args!(
                    "ONNX Runtime cannot load {}: {}",
                    self.file.display(),
                    error.message().trim()
                ))
            })?;
        Ok(Loaded { session, stream })
    }

    /// Concurrent runs of one session are safe on the CPU, and are reported not to be on CUDA.
    pub(crate) fn shares_session(&self) -> bool {
        matches!(self.target, Target::Cpu { .. })
    }

    /// Where batches are gathered, if runs go through I/O binding.
    pub(crate) fn staging(&self) -> Option<BufferPool> {
        match &self.target {
            Target::Cpu { bind } => bind.then(BufferPool::pageable),
            Target::Gpu(provider) => Some(BufferPool::pinned(provider.gpu())),
        }
    }
}
