//! Real folders, laid out as people do.
#![allow(dead_code, clippy::unwrap_used)]

use std::path::Path;

use larissa_repository::{ModelSource, Repository, RepositoryError};
use tempfile::TempDir;

pub(crate) fn lay_out(files: &[(&str, &str)]) -> TempDir {
    let root = TempDir::new().unwrap();
    files.iter().for_each(|(path, contents)| write(&root.path().join(path), contents));
    root
}

pub(crate) fn empty_files(paths: &[&str]) -> TempDir {
    lay_out(&paths.iter().map(|path| (*path, "")).collect::<Vec<_>>())
}

pub(crate) fn write(path: &Path, contents: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, contents).unwrap();
}

pub(crate) fn open_only(repository: Repository) -> Result<ModelSource, RepositoryError> {
    let [model] = &repository.models()?[..] else { panic!("expected one model") };
    model.open()
}

pub(crate) fn open(path: impl AsRef<Path>) -> Result<ModelSource, RepositoryError> {
    open_only(Repository::new().path(path.as_ref()))
}
