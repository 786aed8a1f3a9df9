use std::io;
use std::path::{Path, PathBuf};

use crate::RepositoryError;

pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    pub(crate) is_folder: bool,
}

/// What a folder holds, sorted by name, with links followed and hidden entries left out.
pub(crate) fn list(folder: &Path) -> Result<Vec<Entry>, RepositoryError> {
    let describe = |entry: std::fs::DirEntry| {
        let path = entry.path();
        Entry { name: entry.file_name().to_string_lossy().into_owned(), is_folder: path.is_dir(), path }
    };
    let listed = folder.read_dir().and_then(|entries| entries.map(|e| e.map(describe)).collect::<io::Result<Vec<_>>>());
    let mut entries = listed.map_err(|error| RepositoryError::Unreadable { path: folder.to_owned(), error })?;
    entries.retain(|entry| !entry.name.starts_with('.'));
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}
