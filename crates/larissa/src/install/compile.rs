//! Runs cargo to build the TorchScript worker.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::origin::Origin;
use super::source::{self, Source};
use super::tools;
use super::worker_cache::WorkerCache;
use super::worker_files::{self, WORKER};
use crate::terminal;

/// tch would follow these to another libtorch.
const RIVAL_VARIABLES: [&str; 5] =
    ["LIBTORCH_USE_PYTORCH", "LIBTORCH_INCLUDE", "LIBTORCH_LIB", "LIBTORCH_STATIC", "LIBTORCH_CXX11_ABI"];

/// Returns the executable, somewhere in the cache's build folder. The caller holds the cache's lock.
pub(super) fn compile(origin: &Origin, source: &Source, cache: &WorkerCache) -> Result<PathBuf> {
    let folder = cache.build_folder();
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let build = Build { origin, libtorch: &cache.libtorch, folder: &folder };
    match source {
        Source::Checkout(checkout) => build.in_checkout(checkout),
        Source::Git { revision } => {
            terminal::warn(format_args!("Fetching revision {revision} of Larissa"));
            let checkout = folder.join("source");
            source::fetch(origin, revision, &checkout)?;
            build.in_checkout(&checkout)
        }
        Source::Registry => build.out_of_registry(),
    }
}

struct Build<'a> {
    origin: &'a Origin<'a>,
    libtorch: &'a Path,
    folder: &'a Path,
}

impl Build<'_> {
    fn in_checkout(&self, checkout: &Path) -> Result<PathBuf> {
        self.forget_other_checkouts(checkout)?;
        let mut cargo = self.cargo("build");
        cargo.current_dir(checkout).args(["--package", WORKER, "--message-format=json-render-diagnostics"]);
        let messages =
            self.run(cargo.args(self.origin.is_release.then_some("--locked")), &checkout.to_string_lossy())?;
        // Asked of cargo, because the user's settings can move it.
        let executable =
            |line| Some(serde_json::from_str::<serde_json::Value>(line).ok()?["executable"].as_str()?.into());
        messages.lines().rev().find_map(executable).with_context(|| format!("cargo did not build {WORKER}"))
    }

    fn out_of_registry(&self) -> Result<PathBuf> {
        let package = format!("{WORKER}@={}", self.origin.version);
        let mut cargo = self.cargo("install");
        cargo.args([&package, "--locked", "--force", "--no-track", "--root"]).arg(self.folder);
        self.run(&mut cargo, &format!("version {} on crates.io", self.origin.version))?;
        Ok(self.folder.join("bin").join(WORKER))
    }

    /// Cargo compares only the times of files, so it would take one checkout's output for an older checkout's.
    fn forget_other_checkouts(&self, checkout: &Path) -> Result<()> {
        let record = self.folder.join(format!("last-{}-checkout", self.origin.profile()));
        let name = checkout.as_os_str().as_encoded_bytes();
        if fs::read(&record).is_ok_and(|last| last != name) {
            let mut clean = self.cargo("clean");
            for package in
                worker_files::packages(checkout).with_context(|| format!("cannot read {}", checkout.display()))?
            {
                clean.args(["--package", &package]);
            }
            let status = clean.arg("--quiet").current_dir(checkout).status().context("cannot start cargo")?;
            ensure!(status.success(), "`cargo clean` failed in {} ({status}); its reason is above", checkout.display());
        }
        fs::write(&record, name).with_context(|| format!("cannot write {}", record.display()))
    }

    fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = tools::cargo();
        cargo.args([subcommand, "--profile", self.origin.profile(), "--target-dir"]).arg(self.folder.join("target"));
        cargo
    }

    /// Cargo's progress goes to the terminal, and its standard output is returned.
    fn run(&self, cargo: &mut Command, source: &str) -> Result<String> {
        terminal::warn(format_args!(
            "Building the TorchScript worker from {source}. The first time takes some minutes, most of them in torch-sys"
        ));
        cargo.args(["--bin", WORKER, "--features", "libtorch"]).env("LIBTORCH", self.libtorch);
        for variable in RIVAL_VARIABLES {
            cargo.env_remove(variable);
        }
        let output = cargo.stderr(Stdio::inherit()).output().context("cannot start cargo")?;
        ensure!(
            output.status.success(),
            "cargo could not build the TorchScript worker from {source} ({}); its reason is above. Mend that and run \
             this again, or pass --source PATH to build another checkout",
            output.status
        );
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
