//! `cargo xtask test`: the Rust tests, then the Python tests against the dev build.

use anyhow::{Context, Result};

use crate::{dist, process::Run, programs::Programs, python::Venv, workspace::Workspace};

/// Relative to the repository's top folder.
const CORPUS: &str = "../shared/config-corpus";

/// Many tests only wait, so there are more of these than a small machine has processors.
const PYTEST_WORKERS: [&str; 4] = ["--numprocesses", "3", "--dist", "loadfile"];

pub(crate) fn quick(workspace: &Workspace) -> Result<()> {
    // First, so that a missing Python is reported before minutes of compiling.
    let venv = python(workspace, false)?;
    let (kserve, ()) = side_by_side(
        || Venv::prepare(workspace, "kserve", &["tests/kserve/requirements.txt"]),
        || workspace.cargo(&["test", "--workspace"]).run(),
    )?;
    config_corpus(workspace)?;
    let programs = Programs::build(workspace, None, &["onnx"])?;
    programs.pytest(&venv).args(PYTEST_WORKERS).run()?;
    programs.pytest_in("tests/kserve", &kserve).run()
}

/// The tests that download large models and runtimes.
pub(crate) fn large(workspace: &Workspace) -> Result<()> {
    let (venv, programs) =
        side_by_side(|| python(workspace, true), || Programs::build(workspace, Some("torch"), &["onnx", "torch"]))?;
    // Compiled once here, or the first workers would all compile it at the same time.
    venv.python().args(["-c", "import torch, torchvision"]).run()?;
    side_by_side(
        || libtorch_feature(workspace, &programs).and_then(|()| programs.pytest_in("tests/torchserve", &venv).run()),
        || programs.pytest(&venv).args(["--full", "-m", "full", "--durations=10"]).run(),
    )?;
    dist::check(&dist::pack(workspace, &programs)?, &venv)
}

pub(crate) fn python(workspace: &Workspace, full: bool) -> Result<Venv<'_>> {
    let requirements = ["tests/requirements.txt", "tests/requirements-full.txt", "tests/torchserve/requirements.txt"];
    if full {
        Venv::prepare(workspace, "test-full", &requirements)
    } else {
        Venv::prepare(workspace, "test", &requirements[..1])
    }
}

fn side_by_side<A: Send, B>(
    first: impl FnOnce() -> Result<A> + Send,
    second: impl FnOnce() -> Result<B>,
) -> Result<(A, B)> {
    std::thread::scope(|scope| {
        let (first, second) = (scope.spawn(first), second());
        Ok((first.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?, second?))
    })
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
