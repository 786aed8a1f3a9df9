//! `cargo xtask test`: the Rust tests, then the Python tests against the dev build.

use std::{path::Path, process::Command};

use anyhow::Result;

use crate::{process::Run, python::Venv, workspace::Workspace};

/// Relative to the repository's top folder.
const CORPUS: &str = "../shared/config-corpus";

pub(crate) fn run(workspace: &Workspace, full: bool) -> Result<()> {
    // First, so that a missing Python is reported before minutes of compiling.
    let venv = python(workspace, full)?;

    workspace.cargo(&["test", "--workspace"]).run()?;
    config_corpus(workspace)?;

    let runtimes: &[&str] = if full { &["onnx", "torch"] } else { &["onnx"] };
    pytest(workspace, &venv, runtimes)?.args(full.then_some("--full")).run()
}

pub(crate) fn python(workspace: &Workspace, full: bool) -> Result<Venv<'_>> {
    let requirements = ["tests/requirements.txt", "tests/requirements-full.txt"];
    if full {
        Venv::prepare(workspace, "test-full", &requirements)
    } else {
        Venv::prepare(workspace, "test", &requirements[..1])
    }
}

/// Builds the server and the examples, installs `runtimes`, and returns the command that runs `tests/` against them.
pub(crate) fn pytest(workspace: &Workspace, venv: &Venv, runtimes: &[&str]) -> Result<Command> {
    // With --workspace and --tests, Cargo picks the features that `cargo test` does, and compiles nothing twice.
    workspace.cargo(&["build", "--workspace", "--tests", "--bins"]).run()?;
    let larissa = workspace.target.join("debug/larissa");
    workspace.command(&larissa).arg("install").args(runtimes).run()?;

    let mut pytest = venv.module("pytest");
    pytest.args(["tests", &format!("--server={} serve", shell_quoted(&larissa))]);
    Ok(pytest)
}

fn config_corpus(workspace: &Workspace) -> Result<()> {
    let corpus = workspace.root.join(CORPUS);
    if !corpus.is_dir() {
        eprintln!("skipped: the config corpus, which is kept outside this repository and is not at {CORPUS}");
        return Ok(());
    }
    let arguments = ["test", "--workspace", "--test", "corpus", "--", "--ignored"];
    workspace.cargo(&arguments).env("LARISSA_CONFIG_CORPUS", corpus).run()
}

/// The harness splits `--server` into words as a shell would, and a path may hold spaces.
fn shell_quoted(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}
