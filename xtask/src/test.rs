//! `cargo xtask test`: the Rust tests, then the Python tests against the dev build.

use std::path::Path;

use anyhow::Result;

use crate::{process::Run, python::Venv, workspace::Workspace};

/// Relative to the repository's top folder.
const CORPUS: &str = "../shared/config-corpus";

pub(crate) fn run(workspace: &Workspace, full: bool) -> Result<()> {
    // First, so that a missing Python is reported before minutes of compiling.
    let venv = Venv::prepare(workspace, "test", "tests/requirements.txt")?;

    workspace.cargo(&["test", "--workspace"]).run()?;
    config_corpus(workspace)?;

    // With --workspace and --tests, Cargo picks the features that it picked above, and compiles nothing twice.
    workspace.cargo(&["build", "--workspace", "--tests", "--bin", "larissa"]).run()?;
    let larissa = workspace.target.join("debug/larissa");
    workspace.command(&larissa).args(["install", "onnx"]).run()?;

    let server = format!("--server={} serve", shell_quoted(&larissa));
    venv.module("pytest").args(["tests", &server]).args(full.then_some("--full")).run()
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
