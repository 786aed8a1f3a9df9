//! The dev build of the server and the examples, with the runtimes that a test run needs.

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
    /// `cache` names a folder under `target/test-caches`, for runtimes that the user's own server should not pick up.
    pub(crate) fn build(workspace: &'a Workspace, cache: Option<&str>, runtimes: &[&str]) -> Result<Self> {
        // With --workspace and --tests, Cargo picks the features that `cargo test` does, and compiles nothing twice.
        workspace.cargo(&["build", "--workspace", "--tests", "--bins"]).run()?;
        let cache = cache.map(|name| workspace.target.join("test-caches").join(name));
        let programs = Self { workspace, larissa: workspace.target.join("debug/larissa"), cache };
        programs.larissa().arg("install").args(runtimes).run()?;
        Ok(programs)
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
        let said = String::from_utf8(self.larissa().args(["install", "--offline", runtime]).output()?.stdout)?;
        let library = said.lines().find_map(|line| Some(Path::new(line.split_once(" is at ")?.1)));
        library.and_then(Path::parent).map(Path::to_owned).with_context(|| format!("{runtime} is not installed"))
    }

    pub(crate) fn with_cache(&self, mut command: Command) -> Command {
        command.envs(self.cache.iter().map(|cache| ("LARISSA_CACHE_DIR", cache)));
        command
    }

    fn larissa(&self) -> Command {
        self.with_cache(self.workspace.command(&self.larissa))
    }
}
