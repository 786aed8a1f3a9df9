//! `cargo xtask test --gpu` and `cargo xtask gpu-bundle`.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};

use crate::{process::Run, programs::Programs, test, workspace::Workspace};

/// The `gpu` tests of these crates need nothing but the driver.
const DRIVER_ONLY: [&str; 7] = ["test", "-p", "larissa-cuda", "-p", "larissa-http", "--test", "gpu"];

const MAX_BUNDLE_BYTES: u64 = 64 << 20;

const RUN_SCRIPT: &str = r#"#!/bin/sh
# Runs Larissa's GPU tests. They need the NVIDIA driver, and nothing else.
set -e
if [ ! -e /dev/nvidiactl ]; then
  echo "skipped: the GPU tests, since this machine has no NVIDIA GPU"
  exit 0
fi
for test in "$(dirname "$0")"/gpu-*; do
  "$test" --include-ignored
done
"#;

pub(crate) fn test(workspace: &Workspace) -> Result<()> {
    if !Path::new("/dev/nvidiactl").exists() {
        eprintln!("skipped: the GPU tests, since this machine has no NVIDIA GPU");
        return Ok(());
    }
    workspace.cargo(&DRIVER_ONLY).args(["--", "--include-ignored"]).run()?;
    let venv = test::python(workspace, true)?;
    let programs = Programs::build(workspace, Some("gpu"), &["onnx-cuda", "torch-cuda"])?;
    programs
        .with_cache(workspace.cargo(&["test", "-p", "larissa-backend-onnx", "--test", "kit", "--", "--ignored"]))
        .run()?;
    programs.pytest(&venv).args(["--full", "--gpu", "-m", "gpu"]).run()
}

pub(crate) fn bundle(workspace: &Workspace) -> Result<()> {
    let built = workspace.cargo(&DRIVER_ONLY).args(["--no-run", "--message-format=json"]).read()?;
    let folder = workspace.fresh_folder("gpu-tests")?;
    let mut bytes = 0;
    for line in built.lines() {
        let message: serde_json::Value = serde_json::from_str(line)?;
        if let Some(program) = message["executable"].as_str().map(Path::new) {
            bytes += fs::copy(program, folder.join(program.file_name().context("a test has no name")?))?;
        }
    }
    ensure!((1..MAX_BUNDLE_BYTES).contains(&bytes), "the tests take {bytes} bytes; the limit is {MAX_BUNDLE_BYTES}");
    fs::write(folder.join("run.sh"), RUN_SCRIPT)?;
    println!("Copy {} ({} MiB) to the GPU machine, and run `sh run.sh` there", folder.display(), bytes >> 20);
    Ok(())
}
