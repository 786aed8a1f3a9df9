//! `cargo xtask dist`: the release archive and the wheel.

mod archive;
mod notices;
mod wheel;

use std::{
    env::consts::{ARCH, OS},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::{process::Run, programs::Programs, python::Venv, workspace::Workspace};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const WORKER: &str = "larissa-backend-pytorch";

/// What both packages hold.
struct Contents {
    programs: Vec<PathBuf>,
    licences: Vec<PathBuf>,
    readme: PathBuf,
}

pub(crate) fn release(workspace: &Workspace) -> Result<()> {
    let folder = pack(workspace, &Programs::release(workspace)?)?;
    let requirements = ["tests/requirements.txt", "tests/release/requirements.txt"];
    check(&folder, &Venv::prepare(workspace, "release", &requirements)?)
}

pub(crate) fn dev(workspace: &Workspace) -> Result<()> {
    pack(workspace, &Programs::build(workspace, Some("torch"), &["onnx"])?).map(drop)
}

/// Returns the folder that holds the packages.
pub(crate) fn pack(workspace: &Workspace, programs: &Programs) -> Result<PathBuf> {
    let (folder, staging) = (workspace.fresh_folder("dist")?, workspace.fresh_folder("dist-staging")?);
    let mut contents = Contents {
        programs: vec![programs.server().to_owned()],
        licences: vec![workspace.root.join("LICENSE"), staging.join("THIRD-PARTY-LICENSES")],
        readme: workspace.root.join("README.md"),
    };
    let mut selections = vec![vec!["--package", "larissa"]];
    if (OS, ARCH) == ("linux", "x86_64") {
        contents.programs.push(programs.torch_worker()?);
        selections.push(vec!["--package", WORKER, "--features", "libtorch"]);
    } else {
        eprintln!("skipped: the TorchScript worker, since libtorch is installed only on Linux on x86-64");
    }
    fs::write(&contents.licences[1], notices::gather(workspace, &selections)?)?;

    archive::write(&contents, &folder)?;
    wheel::write(workspace, &contents, &staging, &folder)?;
    fs::remove_dir_all(&staging)?;
    for package in fs::read_dir(&folder)? {
        let package = package?;
        println!("{} ({:.1} MB)", package.path().display(), package.metadata()?.len() as f64 / 1e6);
    }
    Ok(folder)
}

/// Installs each package as a user would, and serves models with it.
pub(crate) fn check(folder: &Path, venv: &Venv) -> Result<()> {
    venv.module("pytest").args(["tests/release", &format!("--packages={}", folder.display())]).run()
}

fn file_name(path: &Path) -> Result<&str> {
    path.file_name().and_then(|name| name.to_str()).with_context(|| format!("{} has no plain name", path.display()))
}
