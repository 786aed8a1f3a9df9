use std::path::Path;

use larissa_backend::config::ModelConfig;
use larissa_backend::{Backend, BackendError, LoadContext, Model};

use crate::classify::Classify;
use crate::folder::Folder;
use crate::parameters::{choice, problem};
use crate::picture::PrepareImage;
use crate::pipeline;
use crate::pool::Pool;
use crate::step::serve;
use crate::text::Tokenize;

pub(crate) const NAME: &str = "builtin";

type Load = fn(&LoadContext) -> Result<Box<dyn Model>, BackendError>;

const STEPS: [(&str, Load); 4] = [
    ("tokenize", |context| Tokenize::load(context).map(serve)),
    ("image", |context| PrepareImage::load(context).map(serve)),
    ("classify", |context| Classify::load(context).map(serve)),
    ("pool", |context| Pool::load(context).map(serve)),
];

/// Serves `backend: "builtin"`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BuiltinBackend;

impl BuiltinBackend {
    /// A backend with every step.
    pub fn new() -> Self {
        Self
    }
}

impl Backend for BuiltinBackend {
    fn name(&self) -> &str {
        NAME
    }

    /// An instance works on one request at a time, and holds nothing but its thread.
    fn default_instances(&self, cpus: usize) -> usize {
        cpus.clamp(1, 4)
    }

    fn pipeline(&self, model: &ModelConfig, version_folder: &Path) -> Result<Vec<ModelConfig>, BackendError> {
        pipeline::around(model, Folder(version_folder))
    }

    fn load(&self, context: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
        let load = choice(context, "step", &STEPS)?.ok_or_else(|| {
            let steps = STEPS.map(|(name, _)| name).join(", ");
            problem("step", format_args!("is missing; it must be one of {steps}"))
                .with_help(r#"add parameters { key: "step" value { string_value: "tokenize" } }"#)
        })?;
        load(context)
    }
}
