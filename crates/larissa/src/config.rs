//! `larissa config`.

use std::path::PathBuf;

use larissa_config::ConfigFile;

use crate::terminal;

const MOST_WARNINGS: usize = 100;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// A config.pbtxt, or the model folder that holds one
    file: PathBuf,
    /// Print proto3 JSON, with sorted keys
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(flags: &Flags) -> anyhow::Result<()> {
    let file =
        ConfigFile::read(if flags.file.is_dir() { flags.file.join("config.pbtxt") } else { flags.file.clone() })?;
    let config = file.config();
    for problem in config.problems().into_iter().take(MOST_WARNINGS) {
        terminal::warn(format_args!("warning: {}", file.explain(&problem)));
    }
    terminal::print(if flags.json { serde_json::to_string_pretty(config)? } else { config.to_string() }.trim_end());
    Ok(())
}
