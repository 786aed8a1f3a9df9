//! `larissa install`, and the progress bar that `larissa serve` shares with it.

mod torch_worker;

use std::sync::{Mutex, PoisonError};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressStyle};
use larissa_runtimes::{Installer, Progress, Runtime};

pub(crate) use self::torch_worker::torch_worker;
use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// What to fetch
    #[arg(required = true, value_parser = runtime_names())]
    runtimes: Vec<Runtime>,
    /// Only check that it is there already
    #[arg(long, env = "LARISSA_OFFLINE", value_parser = clap::builder::FalseyValueParser::new())]
    offline: bool,
}

fn runtime_names() -> impl TypedValueParser<Value = Runtime> {
    let named = |name: String| Runtime::ALL.iter().copied().find(|runtime| runtime.name() == name).ok_or("unknown");
    PossibleValuesParser::new(Runtime::ALL.iter().map(|runtime| runtime.name())).try_map(named)
}

pub(crate) fn run(flags: &Flags) -> anyhow::Result<()> {
    let installer = installer(flags.offline);
    for &runtime in &flags.runtimes {
        terminal::print(format_args!("{runtime} is at {}", installer.install(runtime)?.display()));
    }
    Ok(())
}

/// An installer that says what it is doing, with a bar where there is a terminal to draw it on.
pub(crate) fn installer(offline: bool) -> Installer {
    let bar = Mutex::new(ProgressBar::hidden());
    Installer::new().offline(offline).on_progress(move |progress| {
        let mut bar = bar.lock().unwrap_or_else(PoisonError::into_inner);
        match progress {
            Progress::Waiting => terminal::warn("Waiting for another process to finish the same download"),
            Progress::Started { file, total_bytes } => {
                terminal::warn(format_args!("Downloading {file}"));
                let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {bytes_per_sec} {eta}");
                *bar = total_bytes.map_or_else(ProgressBar::no_length, ProgressBar::new);
                bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            }
            Progress::Advanced { done_bytes } => bar.set_position(done_bytes),
            _ => bar.finish_and_clear(),
        }
    })
}
