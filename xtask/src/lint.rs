//! `cargo xtask lint`: every check that needs no running server.

use anyhow::{Result, ensure};

use crate::{packages, process::Run, python::Venv, workspace::Workspace};

pub(crate) fn run(workspace: &Workspace, advisories: bool) -> Result<()> {
    // Every check runs, so that one pass shows all there is to fix.
    let mut results = Vec::new();
    results.extend(rust(workspace));
    match Venv::prepare(workspace, "lint", &["xtask/lint-requirements.txt"]) {
        Ok(venv) => results.extend(python(&venv)),
        Err(error) => results.push(Err(error)),
    }
    results.push(dependencies(workspace, advisories));

    let failures: Vec<_> = results.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")).collect();
    ensure!(failures.is_empty(), "lint failed:\n  {}", failures.join("\n  "));
    Ok(())
}

fn rust(workspace: &Workspace) -> [Result<()>; 5] {
    [
        workspace.cargo(&["fmt", "--all", "--check"]).run(),
        workspace.cargo(&["clippy", "--workspace", "--all-targets", "--", "-D", "warnings"]).run(),
        workspace.cargo(&["doc", "--workspace", "--no-deps"]).env("RUSTDOCFLAGS", "-D warnings").run(),
        packages::features(workspace),
        packages::pack_only(workspace),
    ]
}

fn python(venv: &Venv) -> [Result<()>; 3] {
    [
        venv.module("ruff").arg("check").run(),
        venv.module("ruff").args(["format", "--check"]).run(),
        venv.module("mypy").run(),
    ]
}

fn dependencies(workspace: &Workspace, advisories: bool) -> Result<()> {
    ensure!(
        workspace.cargo(&["deny", "--version"]).succeeds(),
        "cargo-deny is missing; install it with `cargo install --locked cargo-deny`"
    );
    if !advisories {
        eprintln!(
            "skipped: security advisories, whose database is fetched from GitHub; pass --advisories to check them"
        );
    }
    let arguments = ["deny", "--workspace", "check", "licenses", "bans", "sources"];
    workspace.cargo(&arguments).args(advisories.then_some("advisories")).run()
}
