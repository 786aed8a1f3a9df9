use std::ffi::OsStr;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use larissa_config::ModelConfig;

use crate::{BackendError, LoadContext, Model};

/// A kind of model, such as ONNX.
pub trait Backend: Send + Sync + 'static {
    /// What a config's `backend` says to choose this one. Backends whose platforms differ may share a name.
    fn name(&self) -> &str;

    /// What a config's `platform` says to choose this one, if Triton has such a name for it.
    fn platform(&self) -> Option<&str> {
        None
    }

    /// The usual name of the file in a version folder.
    fn default_file(&self) -> Option<&str> {
        None
    }

    /// Whether a version folder holds a model of this kind. It is asked about models whose config names no backend.
    fn recognises(&self, version_folder: &Path) -> bool {
        self.default_file().is_some_and(|file| version_folder.join(file).exists())
    }

    /// As [`recognises`](Self::recognises), for a model whose file is named. By default its extension decides.
    fn reads(&self, file_name: &str) -> bool {
        let extension = |file: &str| Path::new(file).extension().map(OsStr::to_ascii_lowercase);
        self.default_file().is_some_and(|usual| extension(file_name) == extension(usual))
    }

    /// How many GPUs it can put models on, or why it can use none. Only a count above 0 makes `KIND_AUTO` mean the GPU.
    fn gpus(&self) -> Result<u32, BackendError> {
        Err(BackendError::internal(format_args!("the {} backend runs on the CPU only", self.name())))
    }

    /// How many instances a model gets on `cpus` processors when its config does not say. A GPU gets one.
    fn default_instances(&self, cpus: usize) -> usize {
        _ = cpus;
        1
    }

    /// The configs of steps to put around a model that has no config, and last of the ensemble that joins them.
    ///
    /// `model` is the completed config, of any backend. The steps load from the same folder, and only the ensemble can
    /// call them. It is served under the model's name and `-pipeline`.
    fn pipeline(&self, model: &ModelConfig, version_folder: &Path) -> Result<Vec<ModelConfig>, BackendError> {
        _ = (model, version_folder);
        Ok(Vec::new())
    }

    /// Reads one version of a model onto one device. Several may be loading at once.
    fn load(&self, context: &LoadContext) -> Result<Box<dyn Model>, BackendError>;
}

impl fmt::Debug for dyn Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Backend").field("name", &self.name()).finish_non_exhaustive()
    }
}

macro_rules! forward {
    ($($pointer:ident),*) => {$(
        #[deny(clippy::missing_trait_methods)]
        impl<B: Backend + ?Sized> Backend for $pointer<B> {
            fn name(&self) -> &str {
                B::name(self)
            }

            fn platform(&self) -> Option<&str> {
                B::platform(self)
            }

            fn default_file(&self) -> Option<&str> {
                B::default_file(self)
            }

            fn recognises(&self, version_folder: &Path) -> bool {
                B::recognises(self, version_folder)
            }

            fn reads(&self, file_name: &str) -> bool {
                B::reads(self, file_name)
            }

            fn gpus(&self) -> Result<u32, BackendError> {
                B::gpus(self)
            }

            fn default_instances(&self, cpus: usize) -> usize {
                B::default_instances(self, cpus)
            }

            fn pipeline(&self, model: &ModelConfig, version_folder: &Path) -> Result<Vec<ModelConfig>, BackendError> {
                B::pipeline(self, model, version_folder)
            }

            fn load(&self, context: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
                B::load(self, context)
            }
        }
    )*};
}

forward!(Arc, Box);
