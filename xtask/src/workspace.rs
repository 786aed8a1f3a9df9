//! Where the repository and its build outputs are.

use std::{
    env,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

/// The checkout that `cargo xtask` was called in.
pub(crate) struct Workspace {
    /// The repository's top folder.
    pub(crate) root: PathBuf,
    /// Cargo's target directory.
    pub(crate) target: PathBuf,
}

impl Workspace {
    pub(crate) fn locate() -> Result<Self> {
        let package = env::var_os("CARGO_MANIFEST_DIR").context("run this program as `cargo xtask`")?;
        let root = Path::new(&package).parent().context("xtask is not inside a workspace")?.to_owned();
        // This program is TARGET/debug/xtask, whether CARGO_TARGET_DIR or a config file chose TARGET.
        let program = env::current_exe().context("cannot find the xtask program")?;
        let target = program.ancestors().nth(2).context("xtask is not inside a target directory")?.to_owned();
        Ok(Self { root, target })
    }

    /// An empty folder in the target directory.
    pub(crate) fn fresh_folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.target.join(name);
        if folder.exists() {
            fs::remove_dir_all(&folder).with_context(|| format!("cannot remove {}", folder.display()))?;
        }
        fs::create_dir(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(folder)
    }

    /// A command that runs in the repository's top folder.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root);
        command
    }

    /// A Cargo command that shares its build outputs with one typed by hand.
    pub(crate) fn cargo(&self, arguments: &[&str]) -> Command {
        let mut command = self.command("cargo");
        // A relative CARGO_TARGET_DIR would name another folder when read from the top one.
        command.args(arguments).env("CARGO_TARGET_DIR", &self.target);
        // `cargo run` set these for xtask. Build scripts that watch them would run again and force a rebuild.
        for (name, _) in env::vars_os() {
            if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
                command.env_remove(name);
            }
        }
        command
    }
}
