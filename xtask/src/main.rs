//! Repository chores, run as `cargo xtask`.

mod api;
mod bench;
mod crates;
mod dist;
mod gpu;
mod lint;
mod packages;
mod process;
mod programs;
mod python;
mod soak;
mod test;
mod workspace;

use std::{env, process::ExitCode};

use anyhow::{Result, bail};

use crate::workspace::Workspace;

const USAGE: &str = "\
Usage: cargo xtask <COMMAND>

Commands:
  test               Run the Rust tests, then the Python tests against the dev build
  test --full        The same, with the tests that download large models and runtimes
  test --full-only   Only the tests that --full adds
  test --gpu         Run the tests that need an NVIDIA GPU, or report them as skipped
  gpu-bundle         Pack those that need only the driver, for a machine with no Rust and no network
  bench              Measure the release build beside other servers; `bench --help` has the options
  soak               Send the release build a million requests while disturbing it; `--requests N` sends fewer
  lint               Check formatting, lints, docs, types and dependencies
  lint --advisories  The same, with RustSec's advisories, which are fetched from GitHub
  packages           Build each crate from its package, and each feature alone
  api REVISION       Compare the public API with that commit's; name crates after it to compare only those
  dist               Make the release archive and the wheel in target/dist, and test them
  dist --dev         Only pack them, from the dev build";

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &[&str]) -> Result<()> {
    match arguments {
        ["test"] => test::quick(&Workspace::locate()?),
        ["test", "--full-only"] => test::large(&Workspace::locate()?),
        ["test", "--full"] => run(&["test"]).and_then(|()| run(&["test", "--full-only"])),
        ["test", "--gpu"] => gpu::test(&Workspace::locate()?),
        ["gpu-bundle"] => gpu::bundle(&Workspace::locate()?),
        ["bench", options @ ..] => bench::run(&Workspace::locate()?, options),
        ["soak", options @ ..] => soak::run(&Workspace::locate()?, options),
        ["lint"] | ["lint", "--advisories"] => lint::run(&Workspace::locate()?, arguments.contains(&"--advisories")),
        ["packages"] => packages::run(&Workspace::locate()?),
        ["dist"] => dist::release(&Workspace::locate()?),
        ["dist", "--dev"] => dist::dev(&Workspace::locate()?),
        [] | ["help"] | [.., "-h" | "--help"] => {
            println!("{USAGE}");
            Ok(())
        }
        ["api", revision, crates @ ..] => api::compare(&Workspace::locate()?, revision, crates),
        _ => bail!("unknown command `{}`\n\n{USAGE}", arguments.join(" ")),
    }
}
