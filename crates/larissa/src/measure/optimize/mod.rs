//! `larissa optimize`.

mod accuracy;
mod contest;
mod convert;
mod sentences;
mod table;
mod variant;
mod workshop;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ValueHint;
use larissa_client::Client;
use larissa_perf::{Report, Search};

use self::contest::Contest;
use self::variant::Variant;
use self::workshop::Workshop;
use super::rig::{Bench, RigFlags, Runner};
use super::{allow_many_connections, positive_duration, status_line};
use crate::interpreter::default_python;
use crate::remote::output;
use crate::{logging, terminal};

const EXAMPLES: &str = "\
Examples:
  larissa optimize resnet.onnx cat.npy dog.npy --output models
  larissa optimize hf://Xenova/all-MiniLM-L6-v2 --text sentences.txt --tolerance 0.2 --output models";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Flags {
    /// A model's folder, file or address: ONNX, TorchScript, a SavedModel or a Hugging Face model
    #[arg(value_hint = ValueHint::AnyPath)]
    model: PathBuf,
    /// The repository to write it to, which must not have a model of its name yet
    #[arg(short, long, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    output: PathBuf,
    /// How far an output may be from the original's: 0.01 is an error of 1% of its size
    #[arg(long, value_name = "SHARE", default_value = "0.01", value_parser = tolerance)]
    tolerance: f64,
    /// Make the samples from the lines of this file, with the model's tokenizer.json
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    #[arg(conflicts_with_all = ["inputs", "rows", "length", "shape"])]
    text: Option<PathBuf>,
    /// Try only these, beside the original
    #[arg(long, value_name = "VARIANT,...", value_delimiter = ',')]
    only: Vec<Variant>,
    /// The Python, or the environment's folder, that has the frameworks' exporters
    #[arg(long, value_name = "PATH", default_value_os_t = default_python(), env = "LARISSA_PYTHON", hide_env = true)]
    python: PathBuf,
    /// How long a config is first measured for; a variant gets five times that
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = positive_duration)]
    duration: Duration,
    #[command(flatten)]
    rig: RigFlags,
}

pub(crate) fn run(flags: &Flags) -> Result<()> {
    logging::start_quietly()?;
    allow_many_connections();
    let (model, source) = flags.rig.open(&flags.model)?;
    let (runner, status) = (Runner::new()?, status_line());
    status.set_message("loading the model");
    let workshop = Workshop::new(&flags.model, &flags.output, model, &source)?;
    let original = workshop.original()?;

    let launch = flags.rig.launch(&original.folder, &["--python".into(), flags.python.clone().into()]);
    let requests = async |client: &Client, name: &str| match &flags.text {
        Some(file) => sentences::requests(file, &original.version_folder(), &client.model_metadata(name).await?),
        None => flags.rig.inputs.requests(client, name.into()).await,
    };
    let bench = Bench::start(&runner, launch.clone(), original.model.clone(), requests)?;
    let contest = Contest { flags, workshop: &workshop, runner: &runner, launch, status: &status };
    let (samples, standings) = contest.hold(original, bench)?;
    status
        .suspend(|| output::print(&terminal::as_text(&table::text(&standings, flags.tolerance, samples.len()), "")))?;
    if flags.text.is_none() && flags.rig.inputs.are_generated() {
        status.suspend(|| terminal::warn("warning: the samples were generated, and real ones may show another error"));
    }

    let winner = standings.winner(flags.tolerance);
    let mut bench = contest.bench(winner, &samples)?;
    let search = Search::new(flags.rig.space.space(bench.served(), bench.request_rows())?);
    let tuning = bench.search(&search, flags.duration, &status)?;
    status.finish_and_clear();
    let best = tuning.best().context("the winner failed under every config")?;
    let (config, report) = (bench.config(best.candidate.settings), Report::of_tuning(bench.subject(), &tuning));
    drop(bench);
    let written = workshop.deliver(winner, &config)?;
    output::print(&terminal::as_text(&format!("\n{}\nWrote {}", report.notes().join("\n"), written.display()), ""))
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share: &f64| share.is_finite() && *share >= 0.0).ok_or("expected a share such as 0.01")
}
