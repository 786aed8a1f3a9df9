use std::path::PathBuf;

use anyhow::bail;
use larissa_config::closest;
use larissa_engine::ModelFolder;
use larissa_repository::Repository;

#[derive(clap::Args)]
#[command(next_help_heading = "Models")]
pub(crate) struct ModelFlags {
    /// Folders that hold NAME/VERSION/model.onnx and, optionally, NAME/config.pbtxt
    #[arg(value_name = "REPOSITORY")]
    repositories: Vec<PathBuf>,
    /// A repository, as a flag; may repeat
    #[arg(long, value_name = "REPOSITORY", aliases = ["model-store", "model-repo"], value_delimiter = '\n')]
    model_repository: Vec<PathBuf>,
    /// Load only this model, or with * all; may repeat
    #[arg(long, value_name = "NAME", value_delimiter = '\n')]
    load_model: Vec<String>,
    /// With explicit, only the models named by --load-model are loaded
    #[arg(long, value_name = "MODE", default_value = "none", ignore_case = true)]
    model_control_mode: ControlMode,
    /// Read configs/NAME.pbtxt in place of config.pbtxt, where a model has it
    #[arg(long, value_name = "NAME")]
    model_config_name: Option<String>,
    /// How many models load at once
    #[arg(long, value_name = "COUNT", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..))]
    pub(crate) model_load_thread_count: u16,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum ControlMode {
    None,
    Poll,
    Explicit,
}

impl ModelFlags {
    /// The models to load at start-up.
    pub(crate) fn folders(&self) -> anyhow::Result<Vec<ModelFolder>> {
        if self.repositories.is_empty() && self.model_repository.is_empty() {
            bail!("no model repository was given; try `larissa serve PATH`");
        }
        match self.model_control_mode {
            ControlMode::None => {}
            ControlMode::Poll => tracing::warn!("--model-control-mode=poll: the repository is read only at start-up"),
            ControlMode::Explicit => tracing::warn!("--model-control-mode=explicit: models load only at start-up"),
        }
        let repository = Repository::new(self.repositories.iter().chain(&self.model_repository));
        let mut folders = self.model_config_name.iter().fold(repository, Repository::config_name).models()?;
        let names = || folders.iter().map(ModelFolder::name);
        if let Some(absent) =
            self.load_model.iter().find(|wanted| *wanted != "*" && names().all(|name| name != *wanted))
        {
            let hint = closest(absent, names()).map(|near| format!("; did you mean {near:?}?")).unwrap_or_default();
            bail!("--load-model: there is no model {absent:?} in the repository{hint}");
        }
        if !self.load_model.is_empty() || self.model_control_mode == ControlMode::Explicit {
            folders.retain(|folder| self.load_model.iter().any(|wanted| wanted == "*" || wanted == folder.name()));
        }
        Ok(folders)
    }
}
