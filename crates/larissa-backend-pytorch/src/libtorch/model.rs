//! A model and its instances.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use larissa_backend::config::ModelConfig;
use larissa_backend::tensor::TensorMap;
use larissa_backend::{BackendError, Batch, Instance, InstanceContext, LoadContext, Model, Signature};
use tch::{Device, IValue};

use super::module::Module;
use super::{cuda, results, shim};
use crate::archive::Archive;
use crate::forward::Forward;
use crate::inputs::Inputs;
use crate::outputs::{self, Outputs};
use crate::settings::Settings;
use crate::signature;

pub(super) struct TorchModel {
    recipe: Recipe,
    forward: Forward,
    module: Arc<Module>,
    /// Where weights are not shared, whether an instance has taken `module`.
    is_taken: AtomicBool,
    /// Only where the config left tensors out, since the file alone declares none.
    signature: Option<Signature>,
}

/// What it takes to load another copy.
struct Recipe {
    name: String,
    file: PathBuf,
    device: Device,
    settings: Settings,
}

struct TorchInstance {
    module: Arc<Module>,
    inputs: Inputs,
    outputs: Outputs,
    device: Device,
    clean_cache: bool,
}

impl TorchModel {
    pub(super) fn load(
        context: &LoadContext,
        file: PathBuf,
        device: Device,
        settings: Settings,
    ) -> Result<Self, BackendError> {
        let (written, archive) = (&context.config().with_sequence_tensors(), Archive::read(&file)?);
        let recipe = Recipe { name: written.name.clone(), file, device, settings };
        let mut config = written.clone();
        if config.input.is_empty() && config.batch_input.is_empty() {
            config.input = signature::traced_inputs(&archive, config.max_batch_size > 0)?;
        }
        let inputs = Inputs::new(&config, &archive.forward)?;
        if let Some(pairs) = &inputs.guessed {
            let name = &recipe.name;
            tracing::warn!(
                "model {name:?}: inputs are not named after arguments or as name__N, so their order decides: {pairs}"
            );
        }
        if config.output.is_empty() {
            recipe.find_outputs(&mut config, &inputs)?;
        }
        Outputs::new(&config, &archive.forward)?;
        let signature = (config != *written).then(|| signature::of(&config));
        let module = Arc::new(recipe.load()?);
        Ok(Self { module, is_taken: AtomicBool::new(false), recipe, forward: archive.forward, signature })
    }
}

impl Recipe {
    fn load(&self) -> Result<Module, BackendError> {
        Module::load(&self.name, &self.file, self.device, self.settings)
    }

    /// The trial has a copy of its own, so that it leaves no state in the one that serves.
    fn find_outputs(&self, config: &mut ModelConfig, inputs: &Inputs) -> Result<(), BackendError> {
        let module = Module::load(&self.name, &self.file, self.device, Settings { optimise: false, ..self.settings })?;
        config.output = signature::tried_outputs(config, |sent| {
            module.run(&inputs.arguments(sent)?, |returned| {
                let named = outputs::names(returned).into_iter().zip(returned);
                let present = named.filter(|(_, item)| !matches!(item.value, IValue::None));
                present.map(|(name, item)| results::output(&name, &item.value).map(|tensor| (name, tensor))).collect()
            })
        })?;
        Ok(())
    }
}

impl Model for TorchModel {
    fn signature(&self) -> Option<Signature> {
        self.signature.clone()
    }

    fn instance(&self, context: &InstanceContext) -> Result<Box<dyn Instance>, BackendError> {
        let settings = self.recipe.settings;
        shim::set_intra_op_threads(settings.intra_op_threads)?;
        let shares = settings.share_weights || !self.is_taken.swap(true, Ordering::Relaxed);
        let config = context.config().with_sequence_tensors();
        Ok(Box::new(TorchInstance {
            inputs: Inputs::new(&config, &self.forward)?,
            outputs: Outputs::new(&config, &self.forward)?,
            module: if shares { Arc::clone(&self.module) } else { Arc::new(self.recipe.load()?) },
            device: self.recipe.device,
            clean_cache: settings.clean_cache,
        }))
    }
}

impl Instance for TorchInstance {
    fn run(&mut self, batch: &Batch) -> Result<TensorMap, BackendError> {
        let answer = self.module.run(&self.inputs.arguments(batch.inputs())?, |returned| {
            let output = |name: &Arc<str>| {
                let value = self.outputs.find(name, returned)?;
                let tensor = results::output(name, value)?;
                let has_shape = matches!(value, IValue::Tensor(_));
                let tensor = if has_shape { tensor } else { self.outputs.shape_list(name, tensor, batch.inputs()) };
                Ok((Arc::clone(name), tensor))
            };
            batch.wanted_outputs().iter().map(output).collect()
        });
        let cleaned = if self.clean_cache { shim::empty_gpu_cache() } else { Ok(()) };
        answer.and_then(|answer| cleaned.map(|()| answer)).map_err(|error| cuda::note_if_lost(error, self.device))
    }
}
