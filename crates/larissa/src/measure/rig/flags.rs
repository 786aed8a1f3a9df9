//! The flags that `tune` and `optimize` share.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use larissa_repository::ModelSource;

use super::{Launch, Model};
use crate::measure::inputs::InputFlags;
use crate::measure::space::SpaceFlags;
use crate::repository::RepositoryFlags;

#[derive(clap::Args)]
pub(crate) struct RigFlags {
    /// Never download a runtime or a model
    #[arg(long, env = "LARISSA_OFFLINE", hide_env = true, value_parser = clap::builder::FalseyValueParser::new())]
    offline: bool,
    #[command(flatten)]
    pub(in crate::measure) inputs: InputFlags,
    /// Flags for `larissa serve`, such as --device
    #[arg(last = true, value_name = "SERVE_FLAG", help_heading = None)]
    serve_flags: Vec<OsString>,
    #[command(flatten)]
    pub(in crate::measure) space: SpaceFlags,
    #[command(flatten)]
    reading: RepositoryFlags,
}

impl RigFlags {
    pub(crate) fn open(&self, model: &PathBuf) -> Result<(Model, ModelSource)> {
        Model::open(model, &self.reading, self.offline)
    }

    /// The user's own flags follow `defaults`, and so override them.
    pub(crate) fn launch(&self, model: &Path, defaults: &[OsString]) -> Launch {
        let name = self.reading.model_name().map(|name| format!("--model-name={name}")).into_iter();
        let implied = name.chain(self.offline.then(|| "--offline".to_owned())).map(OsString::from);
        let flags = defaults.iter().chain(&self.serve_flags).cloned().chain(implied).collect();
        Launch { model: model.to_owned(), flags, format: self.inputs.tensor_format() }
    }
}
