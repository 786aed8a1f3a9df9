//! The `larissa` command.

mod attach;
mod backends;
mod check;
mod cli;
mod completions;
mod config;
mod install;
mod interpreter;
mod logging;
mod measure;
mod remote;
mod repository;
mod serve;
mod stores;
mod terminal;

use std::process::ExitCode;

use cli::Command;

/// Tensors are large and short-lived, and the system allocator would map and unmap each one.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let (command, persona) = cli::parse();
    let outcome = match command {
        Command::Serve(flags) => serve::run(&flags, persona),
        Command::Worker(flags) => return backends::run_worker(&flags),
        Command::Attach(flags) => attach::run(&flags),
        Command::Check(flags) => check::run(&flags),
        Command::Models(flags) => remote::models::run(&flags),
        Command::Infer(flags) => remote::infer::run(&flags),
        Command::Perf(flags) => measure::perf::run(&flags),
        Command::Tune(flags) => measure::tune::run(&flags),
        Command::Optimize(flags) => measure::optimize::run(&flags),
        Command::Completions(flags) => completions::run(&flags),
        Command::Config(flags) => config::run(&flags),
        Command::Install(flags) => install::run(&flags),
    };
    outcome.map_or_else(
        |error| {
            terminal::warn(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
