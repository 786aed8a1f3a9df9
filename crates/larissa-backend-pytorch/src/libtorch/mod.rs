//! Everything that calls libtorch.

mod cuda;
mod jit;
mod model;
mod module;
mod results;
mod shim;
mod tensor;

use larissa_backend::config::Problem;
use larissa_backend::{Backend, BackendError, LoadContext, Model};
use tch::TchError;

use self::model::TorchModel;
use crate::message::trim;
use crate::settings::Settings;

const FILE: &str = "model.pt";

/// Serves `model.pt`, a TorchScript module, on the CPU or on CUDA.
///
/// libtorch keeps its JIT, cuDNN and inter-op settings for the whole process. Models that need different ones belong
/// in separate workers, which is where the server puts them.
///
/// ```no_run
/// use larissa_backend::config::ModelConfig;
/// use larissa_backend::{Backend, LoadContext};
/// use larissa_backend_pytorch::PytorchBackend;
///
/// let model = PytorchBackend::new().load(&LoadContext::new(ModelConfig::default(), "models/traced/1"))?;
/// println!("{:?}", model.signature());
/// # Ok::<(), larissa_backend::BackendError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PytorchBackend;

impl PytorchBackend {
    /// The backend. It has no settings but each model's `parameters`.
    pub fn new() -> Self {
        Self
    }
}

impl Backend for PytorchBackend {
    fn name(&self) -> &str {
        "pytorch"
    }

    fn platform(&self) -> Option<&str> {
        Some("pytorch_libtorch")
    }

    fn default_file(&self) -> Option<&str> {
        Some(FILE)
    }

    fn gpus(&self) -> Result<u32, BackendError> {
        cuda::gpus()
    }

    fn load(&self, context: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
        let (device, settings) = (cuda::find(context.device())?, Settings::read(context)?);
        shim::set_intra_op_threads(settings.intra_op_threads)?;
        match settings.inter_op_threads {
            Some(count) => shim::set_inter_op_threads(count).map_err(|_| {
                let message = format!("cannot have {count} inter-op threads: this process already has another number");
                Problem::new("parameters[\"INTER_OP_THREAD_COUNT\"]", message)
            })?,
            // It fails only if an earlier model has sized the pool, and that size will do.
            None => _ = shim::set_inter_op_threads(context.cpus().try_into().unwrap_or(u16::MAX)),
        }
        Ok(Box::new(TorchModel::load(context, context.model_file(FILE), device, settings)?))
    }
}

fn explain(error: TchError) -> BackendError {
    match error {
        TchError::Torch(message) => BackendError::internal(trim(&message)),
        other => BackendError::internal(other),
    }
}
