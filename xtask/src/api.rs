//! `cargo xtask api`: whether a program written against an earlier commit's crates still builds.

use std::{
    fs::{self, File},
    path::PathBuf,
};

use anyhow::{Result, ensure};

use crate::{crates::Crate, process::Run, workspace::Workspace};

/// It reads rustdoc's JSON, whose format changes with Rust, so a new Rust may need a later one.
const TOOL: &str = "cargo-semver-checks@0.49.0";

/// With no `names`, every library is compared.
pub(crate) fn compare(workspace: &Workspace, revision: &str, names: &[&str]) -> Result<()> {
    let libraries: Vec<_> = Crate::all(workspace)?.into_iter().filter(|it| it.is_library).collect();
    for name in names {
        ensure!(libraries.iter().any(|it| it.name == *name), "{name} is not a library in crates/");
    }
    let commit = format!("{revision}^{{commit}}");
    ensure!(workspace.command("git").args(["cat-file", "-e", &commit]).succeeds(), "{revision} is not a commit");

    let tools = workspace.target.join("tools");
    workspace.cargo(&["install", "--quiet", "--locked", "--debug", TOOL, "--root"]).arg(&tools).run()?;

    let baseline = export(workspace, revision)?;
    let mut failed = Vec::new();
    for library in libraries.iter().filter(|it| names.is_empty() || names.contains(&it.name.as_str())) {
        let earlier = baseline.join("crates").join(&library.name);
        if !earlier.is_dir() {
            eprintln!("skipped: {}, which is new since {revision}", library.name);
            continue;
        }
        // The tool builds each crate's dependencies apart, which would add up to many gigabytes.
        workspace.fresh_folder("semver-checks")?;
        let mut check = workspace.command(tools.join("bin/cargo-semver-checks"));
        // Nothing may break, whatever the version numbers would allow.
        check.args(["semver-checks", "--release-type=minor", "--package", &library.name]);
        check.arg("--baseline-root").arg(earlier);
        check.arg("--default-features").args(library.features.iter().flat_map(|feature| ["--features", feature]));
        if check.run().is_err() {
            failed.push(library.name.as_str());
        }
    }
    ensure!(failed.is_empty(), "the comparison with {revision} failed for {}", failed.join(", "));
    Ok(())
}

/// The tool's own `--baseline-rev` leaves out symbolic links, and `larissa-protocol` reaches `proto/` through one.
fn export(workspace: &Workspace, revision: &str) -> Result<PathBuf> {
    let folder = workspace.fresh_folder("api-baseline")?;
    let archive = folder.with_extension("tar");
    workspace.command("git").args(["archive", "--output"]).arg(&archive).arg(revision).run()?;
    tar::Archive::new(File::open(&archive)?).unpack(&folder)?;
    fs::remove_file(archive)?;
    Ok(folder)
}
