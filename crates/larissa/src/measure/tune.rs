//! `larissa tune`.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueHint;
use larissa_config::ModelConfig;
use larissa_perf::{Report, Search, Tuning};

use super::reports::{ReportFlags, check_place};
use super::rig::{Bench, RigFlags, Runner};
use super::{allow_many_connections, positive_duration, status_line};
use crate::remote::output;
use crate::{logging, terminal};

const EXAMPLES: &str = "\
Examples:
  larissa tune models/iris
  larissa tune models/bert --length 128 --p99 200ms --memory 1GiB --html tuning.html
  larissa tune resnet.onnx cat.npy --output resnet.pbtxt -- --device cuda";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Flags {
    /// A model's folder, file or address
    #[arg(value_hint = ValueHint::AnyPath)]
    model: PathBuf,
    /// The most that the 99th percentile of latency may be, such as 50ms
    #[arg(long, value_name = "TIME", value_parser = positive_duration)]
    p99: Option<Duration>,
    /// The most resident memory that the server and its workers may reach, such as 2GiB
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<u64>,
    /// Write the best config here, instead of printing it
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// Let --output replace a file
    #[arg(long, requires = "output")]
    force: bool,
    /// Measure every combination, instead of searching
    #[arg(long)]
    exhaustive: bool,
    /// How long a candidate is measured for; a finalist gets nine times that in all
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = positive_duration)]
    duration: Duration,
    #[command(flatten)]
    rig: RigFlags,
    #[command(flatten)]
    reports: ReportFlags,
}

pub(crate) fn run(flags: &Flags) -> Result<()> {
    logging::start_quietly()?;
    flags.check()?;
    allow_many_connections();
    let (model, _) = flags.rig.open(&flags.model)?;
    let status = status_line();
    status.set_message("loading the model");
    let runner = Runner::new()?;
    let launch = flags.rig.launch(&flags.model, &[]);
    let requests = async |client: &_, name: &str| flags.rig.inputs.requests(client, name.into()).await;
    let mut bench = Bench::start(&runner, launch, model, requests)?;

    let search = Search::new(flags.rig.space.space(bench.served(), bench.request_rows())?).exhaustive(flags.exhaustive);
    let search = flags.p99.into_iter().fold(search, Search::p99);
    let tuning = bench.search(&flags.memory.into_iter().fold(search, Search::memory), flags.duration, &status)?;
    drop(status);

    let report = Report::of_tuning(bench.subject(), &tuning);
    flags.reports.deliver(&report)?;
    let Some(best) = tuning.best() else { bail!("{}", shortfall(&tuning)) };
    output::print(&format!("\n{}", report.notes().join("\n")))?;
    let config = bench.config(best.candidate.settings);
    let printed = || output::print(&terminal::as_text(format!("\n{config}").trim_end(), ""));
    match &flags.output {
        Some(path) => write(&config, path, flags.force).inspect_err(|_| _ = printed()),
        None if best.candidate.settings.is_some() => printed(),
        None => Ok(()),
    }
}

impl Flags {
    fn check(&self) -> Result<()> {
        self.reports.check()?;
        ensure!(self.memory.is_none() || cfg!(target_os = "linux"), "--memory can be measured only on Linux");
        let Some(path) = &self.output else { return Ok(()) };
        check_place(path)?;
        ensure!(
            self.force || path.symlink_metadata().is_err(),
            "{} exists; pass --force to replace it",
            path.display()
        );
        Ok(())
    }
}

fn shortfall(tuning: &Tuning) -> String {
    let failure = |trial: &larissa_perf::Trial| trial.reading.failure.clone();
    match tuning.trials().first().and_then(failure) {
        Some(failure) => format!("no config worked: {failure}"),
        None => "no config stayed within the limits; the table has the nearest".into(),
    }
}

fn write(config: &ModelConfig, path: &Path, force: bool) -> Result<()> {
    // The file may have appeared during the search.
    let file = if force { File::create(path) } else { File::create_new(path) };
    let written = file.and_then(|mut file| file.write_all(config.to_string().as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display()))?;
    output::print(&terminal::as_text(&format!("Wrote {}", path.display()), ""))
}

fn size(text: &str) -> Result<u64, &'static str> {
    parse_size::parse_size(text).ok().filter(|&bytes| bytes >= 1 << 20).ok_or("expected a size such as 512MiB or 4GB")
}
