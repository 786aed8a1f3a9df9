//! `larissa config`.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use larissa_config::{ConfigParser, ModelConfig};
use larissa_repository::is_model_file;

use crate::repository::{RepositoryFlags, address};
use crate::serve::BackendFlags;
use crate::{logging, terminal};

const MOST_WARNINGS: usize = 100;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Flags {
    /// A model's folder, file or address, which is loaded; or a config.pbtxt, which is only parsed
    path: PathBuf,
    /// Print proto3 JSON, with sorted keys
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: RepositoryFlags,
    #[command(flatten)]
    backends: BackendFlags,
}

pub(crate) fn run(flags: &Flags) -> anyhow::Result<()> {
    logging::start_quietly()?;
    let config = if is_model(&flags.path) { completed(flags)? } else { parsed(flags)? };
    flags.reading.unused_variables().for_each(|warning| terminal::warn(format_args!("warning: {warning}")));
    terminal::print(if flags.json { serde_json::to_string_pretty(&config)? } else { config.to_string() }.trim_end());
    Ok(())
}

fn is_model(path: &Path) -> bool {
    path.is_dir() || address(path).is_some() || is_model_file(&path.to_string_lossy())
}

fn parsed(flags: &Flags) -> anyhow::Result<ModelConfig> {
    let file = match ConfigParser::new().variables(flags.reading.variables().clone()).read(&flags.path) {
        Err(error) if flags.path.is_file() && !flags.path.to_string_lossy().to_lowercase().contains(".pbtxt") => {
            bail!("{error}\nnote: it was read as a config.pbtxt; if it is part of a model, give the model's folder")
        }
        read => read?,
    };
    for problem in file.config().problems().into_iter().take(MOST_WARNINGS) {
        terminal::warn(format_args!("warning: {}", file.explain(&problem)));
    }
    Ok(file.config().clone())
}

fn completed(flags: &Flags) -> anyhow::Result<ModelConfig> {
    let engine = flags.backends.engine()?.build();
    let models = flags.reading.open([&flags.path], flags.backends.is_offline())?.models()?;
    let [model] = &models[..] else {
        let names: Vec<_> = models.iter().map(|model| model.name()).take(20).collect();
        bail!("expected one model in {}, found {}: {names:?}", flags.path.display(), models.len());
    };
    engine.load(model).with_context(|| format!("model {:?} does not load", model.name()))?;
    let mut config = engine.main_version(model.name(), None)?.config().clone();
    engine.shut_down();
    // What was worked out from this machine would be wrong on the next, and a name would tie the file to its folder.
    let written = model.open()?.config.map(|file| file.config().clone()).unwrap_or_default();
    (config.name, config.instance_group, config.optimization) =
        (written.name, written.instance_group, written.optimization);
    if let Some(batching) = &mut config.dynamic_batching {
        *batching = written.dynamic_batching.unwrap_or_default();
    }
    Ok(config)
}
