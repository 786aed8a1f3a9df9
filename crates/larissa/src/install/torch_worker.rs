//! The command that starts the TorchScript worker.

use std::env;
use std::path::Path;
use std::process::Command;

use larissa_runtimes::{Installer, Runtime};

const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

/// The command for the worker that was `found`, or else for the one that `larissa install torch` built.
pub(crate) fn torch_worker(installer: &Installer, found: Option<&Path>) -> Result<Command, String> {
    let libtorch = installer.installed(Runtime::TorchCuda).or_else(|| installer.installed(Runtime::Torch));
    let mut command = Command::new(found.ok_or(
        "TorchScript models need the worker larissa-backend-pytorch, which is not installed; run `larissa install \
         torch`, or `larissa install torch-cuda` for a GPU",
    )?);
    if let Some(folder) = libtorch.as_deref().and_then(Path::parent) {
        let inherited = env::var_os(LIBRARY_PATH).unwrap_or_default();
        // An empty entry would mean the working directory.
        let others = env::split_paths(&inherited).filter(|entry| !entry.as_os_str().is_empty());
        let joined = env::join_paths([folder.to_owned()].into_iter().chain(others))
            .map_err(|cause| format!("cannot put {} on {LIBRARY_PATH}: {cause}", folder.display()))?;
        command.env(LIBRARY_PATH, joined);
    }
    Ok(command)
}
