use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use larissa_backend::{Backend, BackendError, LoadContext, Model};

use crate::checkpoint::{CONFIG_FILE, Checkpoint};
use crate::model::CandleModel;
use crate::transformer::{Family, TextModel, VisionModel};
use crate::{Error, Network, Result, device, weights};

type Builder = dyn Fn(&Checkpoint) -> Result<Arc<dyn Network>> + Send + Sync;

/// Serves `backend: "candle"`, and any version folder that holds a `config.json` and safetensors.
#[derive(Clone)]
pub struct CandleBackend {
    architectures: BTreeMap<String, Arc<Builder>>,
}

impl CandleBackend {
    /// A backend that knows `bert`, `distilbert`, `roberta`, `xlm-roberta` and `vit`.
    pub fn new() -> Self {
        let text = |family| move |checkpoint: &Checkpoint| TextModel::load(checkpoint, family);
        Self { architectures: BTreeMap::new() }
            .architecture("bert", text(Family::Bert))
            .architecture("distilbert", text(Family::DistilBert))
            .architecture("roberta", text(Family::Roberta))
            .architecture("xlm-roberta", text(Family::Roberta))
            .architecture("vit", VisionModel::load)
    }

    /// Has `build` load the models whose `config.json` has this `model_type`, in place of any earlier builder.
    ///
    /// The [crate's page](crate) has an example.
    pub fn architecture<N: Network>(
        mut self,
        model_type: impl Into<String>,
        build: impl Fn(&Checkpoint) -> Result<N> + Send + Sync + 'static,
    ) -> Self {
        self.architectures.insert(model_type.into(), Arc::new(move |checkpoint| Ok(Arc::new(build(checkpoint)?))));
        self
    }

    fn builder(&self, model_type: Option<&str>) -> Result<&Builder> {
        model_type.and_then(|name| self.architectures.get(name)).map(Arc::as_ref).ok_or_else(|| {
            let found = model_type.map_or("no model_type".to_owned(), |name| format!("model_type {name:?}"));
            let known = self.architectures.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            Error::internal(format_args!(
                "{CONFIG_FILE} has {found}, and the candle backend knows only {known}. Export any other model to ONNX"
            ))
        })
    }
}

impl Default for CandleBackend {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for CandleBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CandleBackend").field("architectures", &self.architectures.keys()).finish()
    }
}

impl Backend for CandleBackend {
    fn name(&self) -> &str {
        "candle"
    }

    fn default_file(&self) -> Option<&str> {
        Some(weights::USUAL_FILE)
    }

    fn recognises(&self, version_folder: &Path) -> bool {
        // Pickles are claimed too, so that their owner is told how to convert them.
        version_folder.join(CONFIG_FILE).is_file() && weights::are_present(version_folder)
    }

    fn gpus(&self) -> Result<u32, BackendError> {
        Ok(device::gpus()?)
    }

    fn load(&self, context: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
        let device = device::open(context.device())?;
        let config = Checkpoint::read_config(context)?;
        let build = self.builder(config.get("model_type").and_then(|name| name.as_str()))?;
        let network = build(&Checkpoint::open(context, config, &device)?)?;
        Ok(Box::new(CandleModel::new(network, device, context)?))
    }
}
