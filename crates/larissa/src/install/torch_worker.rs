//! The command that starts the TorchScript worker.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use larissa_runtimes::{Installer, Runtime};

use super::origin::Origin;
use super::worker_cache::WorkerCache;

const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";
/// What the dynamic loader exits with when a library is missing.
const LOADER_FAILED: i32 = 127;

/// The command for the worker that was `found`, or else for the one that `larissa install torch` built.
pub(crate) fn torch_worker(installer: &Installer, found: Option<&Path>) -> Result<Command, String> {
    let installed = [Runtime::TorchCuda, Runtime::Torch].map(|runtime| installer.installed(runtime));
    let libraries = || installed.iter().flatten();
    let built = || libraries().find_map(|library| WorkerCache::new(library, &Origin::of_this_binary()).find());
    let worker = found.map(Path::to_owned).or_else(built).ok_or(match installed {
        [None, None] => {
            "TorchScript models need libtorch and the worker larissa-backend-pytorch; run `larissa install \
             torch`, or `larissa install torch-cuda` for a GPU"
        }
        [None, Some(_)] => {
            "the worker larissa-backend-pytorch is not built for this larissa; run `larissa install torch`"
        }
        [Some(_), _] => {
            "the worker larissa-backend-pytorch is not built for this larissa; run `larissa install torch-cuda`"
        }
    })?;

    let mut command = Command::new(&worker);
    if let Some(folder) = libraries().next().and_then(|library| library.parent()) {
        let inherited = env::var_os(LIBRARY_PATH).unwrap_or_default();
        // An empty entry would mean the working directory.
        let others = env::split_paths(&inherited).filter(|entry| !entry.as_os_str().is_empty());
        let joined = env::join_paths([folder.to_owned()].into_iter().chain(others))
            .map_err(|cause| format!("cannot put {} on {LIBRARY_PATH}: {cause}", folder.display()))?;
        command.env(LIBRARY_PATH, joined);
    } else if let Some(complaint) = missing_library(&worker) {
        return Err(format!(
            "TorchScript models need libtorch; run `larissa install torch`, or `larissa install torch-cuda` for a \
             GPU\nnote: {complaint}"
        ));
    }
    Ok(command)
}

/// A ready-built worker may find a libtorch of the user's own, and only starting it will tell.
fn missing_library(worker: &Path) -> Option<String> {
    let output = Command::new(worker).stdin(Stdio::null()).output().ok()?;
    (output.status.code() == Some(LOADER_FAILED)).then(|| String::from_utf8_lossy(&output.stderr).trim().to_owned())
}
