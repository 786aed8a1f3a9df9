//! `cargo xtask packages`: each crate builds as crates.io would deliver it, and each feature builds alone.

use std::{iter, process::Command};

use anyhow::Result;

use crate::{crates::Crate, process::Run, workspace::Workspace};

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    features(workspace)?;
    // Cargo serves the packages to each other from a registry in the target directory, and keeps what it has unpacked
    // by that registry's path. In a directory that it had seen before, it would build against the earlier packages.
    let target = tempfile::tempdir_in(&workspace.target)?;
    package(workspace)?.env("CARGO_TARGET_DIR", target.path()).env("CARGO_PROFILE_DEV_DEBUG", "false").run()
}

/// Makes the packages without building them, which takes seconds.
pub(crate) fn pack_only(workspace: &Workspace) -> Result<()> {
    package(workspace)?.args(["--no-verify", "--quiet"]).run()
}

/// A build of the workspace turns on every feature that any crate asks for, and so would hide a missing one.
pub(crate) fn features(workspace: &Workspace) -> Result<()> {
    for it in Crate::all(workspace)?.iter().filter(|it| !it.features.is_empty()) {
        for feature in iter::once("").chain(it.features.iter().map(String::as_str)) {
            let alone = ["clippy", "--quiet", "--package", &it.name, "--no-default-features", "--features", feature];
            workspace.cargo(&alone).args(["--", "-D", "warnings"]).run()?;
        }
    }
    Ok(())
}

fn package(workspace: &Workspace) -> Result<Command> {
    let mut cargo = workspace.cargo(&["package", "--allow-dirty"]);
    for it in Crate::all(workspace)? {
        cargo.args(["--package", &it.name]);
    }
    Ok(cargo)
}
