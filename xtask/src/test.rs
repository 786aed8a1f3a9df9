//! `cargo xtask test`: the Rust tests, then the Python tests against the dev build.

use anyhow::{Context, Result};

use crate::{process::Run, programs::Programs, python::Venv, workspace::Workspace};

/// Relative to the repository's top folder.
const CORPUS: &str = "../shared/config-corpus";

pub(crate) fn quick(workspace: &Workspace) -> Result<()> {
    // First, so that a missing Python is reported before minutes of compiling.
    let venv = python(workspace, false)?;
    let kserve = Venv::prepare(workspace, "kserve", &["tests/kserve/requirements.txt"])?;

    workspace.cargo(&["test", "--workspace"]).run()?;
    config_corpus(workspace)?;
    let programs = Programs::build(workspace, None, &["onnx"])?;
    programs.pytest(&venv).run()?;
    programs.pytest_in("tests/kserve", &kserve).run()
}

/// The tests that download large models and runtimes.
pub(crate) fn large(workspace: &Workspace) -> Result<()> {
    let venv = python(workspace, true)?;
    let programs = Programs::build(workspace, Some("torch"), &["onnx", "torch"])?;
    libtorch_feature(workspace, &programs)?;
    programs.pytest(&venv).args(["--full", "-m", "full", "--durations=10"]).run()
}

pub(crate) fn python(workspace: &Workspace, full: bool) -> Result<Venv<'_>> {
    let requirements = ["tests/requirements.txt", "tests/requirements-full.txt"];
    if full {
        Venv::prepare(workspace, "test-full", &requirements)
    } else {
        Venv::prepare(workspace, "test", &requirements[..1])
    }
}

/// Lints and tests the code that needs libtorch, which every other command leaves out.
fn libtorch_feature(workspace: &Workspace, programs: &Programs) -> Result<()> {
    let libraries = programs.library_folder("torch")?;
    let libtorch = libraries.parent().context("libtorch's lib folder has no parent")?;
    let cargo = |subcommand| {
        let mut cargo = workspace.cargo(&[subcommand, "-p", "larissa-backend-pytorch", "--features", "libtorch"]);
        // The worker was built there, so tch is not compiled a second time.
        cargo.env("CARGO_TARGET_DIR", libtorch.join("build/target"));
        cargo.env("LIBTORCH", libtorch).env("LD_LIBRARY_PATH", &libraries);
        cargo
    };
    cargo("clippy").args(["--all-targets", "--", "-D", "warnings"]).run()?;
    cargo("test").run()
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
