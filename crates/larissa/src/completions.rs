//! `larissa completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::{cli, terminal};

#[derive(clap::Args)]
#[command(after_help = "Example: larissa completions bash > ~/.local/share/bash-completion/completions/larissa")]
pub(crate) struct Flags {
    /// The shell that will read the script
    shell: Shell,
}

pub(crate) fn run(flags: &Flags) -> anyhow::Result<()> {
    // The generator would offer hidden commands too.
    let all = cli::Command::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command = clap::Command::new("larissa").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    // Into memory, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(flags.shell, &mut command, "larissa", &mut script);
    terminal::print(String::from_utf8(script)?.trim_end());
    Ok(())
}
