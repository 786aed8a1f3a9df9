use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const PREFIX: &str = "larissa-backend-";

/// Every `larissa-backend-NAME` by name: first those in `directories`, in order, then those beside this program.
pub(super) fn executables(directories: &[PathBuf]) -> BTreeMap<String, PathBuf> {
    let mut found = BTreeMap::new();
    for directory in directories {
        if let Err(error) = search(directory, &mut found) {
            tracing::warn!("--backend-directory={} has no effect: {error}", directory.display());
        }
    }
    if let Some(beside) = std::env::current_exe().ok().as_deref().and_then(Path::parent) {
        _ = search(beside, &mut found);
    }
    found
}

fn search(directory: &Path, found: &mut BTreeMap<String, PathBuf>) -> std::io::Result<()> {
    for entry in std::path::absolute(directory)?.read_dir()? {
        let (file_name, path) = entry.map(|entry| (entry.file_name(), entry.path()))?;
        // Cargo leaves a `.d` file beside each executable.
        let Some(name) =
            file_name.to_str().and_then(|name| name.strip_prefix(PREFIX)).filter(|name| !name.contains('.'))
        else {
            continue;
        };
        match path.metadata() {
            Ok(file) if file.is_file() && file.permissions().mode() & 0o111 != 0 => {
                _ = found.entry(name.to_owned()).or_insert(path)
            }
            Ok(file) if file.is_dir() => {}
            _ => tracing::warn!("{} is not used as a backend, because it is not executable", path.display()),
        }
    }
    Ok(())
}
