//! `larissa install`, and finding again what it installed.

mod compile;
mod driver;
mod origin;
mod progress;
mod source;
mod tools;
mod torch_worker;
mod worker_cache;
mod worker_files;
mod worker_plan;

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use larissa_runtimes::Runtime;

pub(crate) use self::progress::installer;
pub(crate) use self::torch_worker::torch_worker;
use self::worker_plan::WorkerPlan;
use crate::{logging, terminal};

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// What to fetch
    #[arg(required = true, value_parser = runtime_names())]
    runtimes: Vec<Runtime>,
    /// Only check that it is there already
    #[arg(long, env = "LARISSA_OFFLINE", value_parser = clap::builder::FalseyValueParser::new())]
    offline: bool,
    /// Build the TorchScript worker from this checkout of Larissa, instead of this binary's own source
    #[arg(long, value_name = "PATH")]
    source: Option<PathBuf>,
}

fn runtime_names() -> impl TypedValueParser<Value = Runtime> {
    let named = |name: String| Runtime::ALL.iter().copied().find(|runtime| runtime.name() == name).ok_or("unknown");
    PossibleValuesParser::new(Runtime::ALL.iter().map(|runtime| runtime.name())).try_map(named)
}

pub(crate) fn run(flags: &Flags) -> anyhow::Result<()> {
    logging::start_quietly()?;
    let installer = installer(flags.offline);
    // Planned first, so that a missing tool is named before minutes of downloading.
    let plan = |&runtime: &Runtime| {
        let has_worker = matches!(runtime, Runtime::Torch | Runtime::TorchCuda);
        has_worker.then(|| WorkerPlan::new(&installer, runtime, flags)).transpose()
    };
    let workers = flags.runtimes.iter().map(plan).collect::<anyhow::Result<Vec<_>>>()?;

    for (&runtime, worker) in flags.runtimes.iter().zip(workers) {
        if let Some(warning) = driver::warning(runtime, larissa_cuda::driver_version) {
            terminal::warn(warning);
        }
        let library = installer.install(runtime)?;
        terminal::print(format_args!("{runtime} is at {}", library.display()));
        if let Some(worker) = worker {
            terminal::print(format_args!("The TorchScript worker is at {}", worker.carry_out(&library)?.display()));
        }
    }
    Ok(())
}
