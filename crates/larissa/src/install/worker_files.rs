//! Which files of a checkout the TorchScript worker is made from. The build script shares this module.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The name of the worker's package and of its executable.
pub(crate) const WORKER: &str = "larissa-backend-pytorch";

pub(crate) fn is_checkout(folder: &Path) -> bool {
    folder.join(package_folder(WORKER)).join("Cargo.toml").is_file()
}

/// The worker's package, and those of the workspace that it depends on.
pub(crate) fn packages(checkout: &Path) -> io::Result<BTreeSet<String>> {
    let mut found = BTreeSet::new();
    let mut pending = vec![WORKER.to_owned()];
    while let Some(package) = pending.pop() {
        let manifest = fs::read_to_string(checkout.join(package_folder(&package)).join("Cargo.toml"))?;
        if found.insert(package) {
            let tables = manifest.split("\n[").filter(|table| !table.starts_with("dev-dependencies"));
            let keys = tables.flat_map(str::lines).filter_map(|line| line.split(['.', ' ', '=']).next());
            pending.extend(keys.filter(|key| key.starts_with("larissa-")).map(str::to_owned));
        }
    }
    Ok(found)
}

/// The files and folders that the worker is made from, relative to the checkout.
pub(crate) fn paths(checkout: &Path) -> io::Result<Vec<PathBuf>> {
    let workspace = ["Cargo.toml", "Cargo.lock"].map(PathBuf::from).into_iter();
    let packages = packages(checkout)?.into_iter().map(|package| package_folder(&package));
    Ok(workspace.filter(|file| checkout.join(file).exists()).chain(packages).collect())
}

/// A digest of those files. Unlike a git revision, it tells uncommitted changes apart and needs no git.
pub(crate) fn fingerprint(checkout: &Path) -> io::Result<String> {
    // The algorithm may change with Rust's version, but a binary is compiled by the same one as its build script.
    let mut hasher = DefaultHasher::new();
    for path in paths(checkout)? {
        digest(checkout, &path, &mut hasher)?;
    }
    Ok(format!("{:016x}", hasher.finish()))
}

fn digest(checkout: &Path, relative: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    let path = checkout.join(relative);
    if !path.is_dir() {
        (relative, fs::read(path)?).hash(hasher);
        return Ok(());
    }
    let names = fs::read_dir(path)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<BTreeSet<_>>>()?;
    // Editors and Python leave these behind, and a fresh clone would not have them.
    let is_litter = |name: &str| name.starts_with(['.', '#']) || name.ends_with('~') || name == "__pycache__";
    let mut sources = names.iter().filter(|name| !is_litter(&name.to_string_lossy()));
    sources.try_for_each(|name| digest(checkout, &relative.join(name), hasher))
}

fn package_folder(package: &str) -> PathBuf {
    Path::new("crates").join(package)
}
