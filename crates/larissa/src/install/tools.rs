//! The programs that building the TorchScript worker needs.

use std::env;
use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use super::source::Source;
use super::worker_files::WORKER;

const CXX20_SAMPLE: &[u8] = b"#include <concepts>\nstatic_assert(std::integral<int>);\n";

/// Names every tool that is missing, so that one round of installing is enough.
pub(super) fn check(source: &Source) -> Result<()> {
    let mut missing = Vec::new();
    if !answers(cargo()) {
        missing.push("cargo: install Rust from https://rustup.rs".to_owned());
    }
    let compiler = env::var("CXX").ok().filter(|name| !name.trim().is_empty()).unwrap_or_else(|| "c++".to_owned());
    if !compiles_cxx20(&compiler) {
        missing.push(format!(
            "a C++20 compiler (tried `{compiler}`): install the package g++ on Debian and Ubuntu or gcc-c++ on Fedora \
             and RHEL, or name another in CXX"
        ));
    }
    if matches!(source, Source::Git { .. }) && !answers(Command::new("git")) {
        missing.push("git: install the package git, or pass --source PATH".to_owned());
    }
    ensure!(
        missing.is_empty(),
        "building the TorchScript worker needs\n  {}\nNo tool is needed if a prebuilt {WORKER} lies beside larissa",
        missing.join("\n  ")
    );
    Ok(())
}

pub(super) fn cargo() -> Command {
    Command::new("cargo")
}

fn answers(mut tool: Command) -> bool {
    tool.arg("--version").output().is_ok_and(|output| output.status.success())
}

/// `compiler` may be several words, such as `ccache g++`.
fn compiles_cxx20(compiler: &str) -> bool {
    let mut words = compiler.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).args(["-std=c++20", "-fsyntax-only", "-x", "c++", "-"]);
    let Ok(mut child) = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() else {
        return false;
    };
    let was_read = child.stdin.take().is_some_and(|mut input| input.write_all(CXX20_SAMPLE).is_ok());
    child.wait().is_ok_and(|status| status.success()) && was_read
}
