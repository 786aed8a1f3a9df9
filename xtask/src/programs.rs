//! A build of the server, with the runtimes that a chore needs.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use crate::{process::Run, python::Venv, workspace::Workspace};

pub(crate) struct Programs<'a> {
    workspace: &'a Workspace,
    larissa: PathBuf,
    cache: Option<PathBuf>,
}

impl<'a> Programs<'a> {
    /// The dev build, with the examples. `cache` names a folder under `target/test-caches`, for runtimes that the
    /// user's own server should not pick up.
    pub(crate) fn build(workspace: &'a Workspace, cache: Option<&str>, runtimes: &[&str]) -> Result<Self> {
        // With --workspace and --tests, Cargo picks the features that `cargo test` does, and compiles nothing twice.
        workspace.cargo(&["build", "--workspace", "--tests", "--bins"]).run()?;
        let cache = cache.map(|name| workspace.target.join("test-caches").join(name));
        let programs = Self { workspace, larissa: workspace.target.join("debug/larissa"), cache };
        programs.larissa().arg("install").args(runtimes).run()?;
        Ok(programs)
    }

    pub(crate) fn release(workspace: &'a Workspace) -> Result<Self> {
        workspace.cargo(&["build", "--release", "--locked"]).run()?;
        let cache = Some(workspace.target.join("test-caches/torch"));
        Ok(Self { workspace, larissa: workspace.target.join("release/larissa"), cache })
    }

    pub(crate) fn server(&self) -> &Path {
        &self.larissa
    }

    /// Builds the TorchScript worker with the server's profile, unless that has been done.
    pub(crate) fn torch_worker(&self) -> Result<PathBuf> {
        // Naming the source has it built even where an older one lies beside the server.
        let said = self.larissa().args(["install", "torch", "--source"]).arg(&self.workspace.root).read()?;
        places(&said).next_back().map(Path::to_owned).context("`larissa install torch` named no worker")
    }

    /// The command that runs `tests/` against the server, apart from KServe's cases.
    pub(crate) fn pytest(&self, venv: &Venv) -> Command {
        self.pytest_in("tests", venv)
    }

    /// The command that runs one folder of tests against the server.
    pub(crate) fn pytest_in(&self, folder: &str, venv: &Venv) -> Command {
        // The harness splits `--server` into words as a shell would, and a path may hold spaces.
        let quoted = self.larissa.to_string_lossy().replace('\'', r"'\''");
        let mut pytest = self.with_cache(venv.module("pytest"));
        pytest.args([folder, &format!("--server='{quoted}' serve")]);
        pytest
    }

    /// Where an installed runtime's libraries are.
    pub(crate) fn library_folder(&self, runtime: &str) -> Result<PathBuf> {
        let said = self.larissa().args(["install", "--offline", runtime]).read()?;
        let folder = places(&said).next().and_then(Path::parent);
        folder.map(Path::to_owned).with_context(|| format!("{runtime} is not installed"))
    }

    pub(crate) fn with_cache(&self, mut command: Command) -> Command {
        command.envs(self.cache.iter().map(|cache| ("LARISSA_CACHE_DIR", cache)));
        command
    }

    fn larissa(&self) -> Command {
        self.with_cache(self.workspace.command(&self.larissa))
    }
}

/// The files that `larissa install` reports: the library, and then any worker.
fn places(said: &str) -> impl DoubleEndedIterator<Item = &Path> {
    said.lines().filter_map(|line| Some(Path::new(line.split_once(" is at ")?.1)))
}
