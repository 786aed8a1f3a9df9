//! Serves from a cache that cannot be written, such as one in a container's image.

use std::path::{Path, PathBuf};

use larissa_repository::{Object, Snapshot};

use super::Cache;
use super::disk::{self, Lock};

#[derive(Debug)]
pub(crate) struct Borrowed {
    files: PathBuf,
    /// Another process may be able to write, and so to sweep.
    _hold: Option<Lock>,
}

impl Cache {
    /// No snapshot can be made, so this is the smallest remembered one that has these files. It may have others.
    pub(crate) fn borrow_snapshot(&self, objects: &[Object]) -> Option<Borrowed> {
        let manifests = self.models().filter_map(|(_, name)| Some((self.manifest(&name)?, name)));
        let fitting = manifests.filter(|(has, _)| objects.iter().all(|object| has.binary_search(object).is_ok()));
        let folder = self.snapshot(&fitting.min_by_key(|(has, _)| has.len())?.1);
        let (_hold, files) = (Lock::shared_if_possible(&folder.join("hold")), folder.join("files"));
        let is_whole = objects.iter().all(|object| disk::has_size(&files.join(&object.path), object.size));
        is_whole.then_some(Borrowed { files, _hold })
    }
}

impl Snapshot for Borrowed {
    fn folder(&self) -> &Path {
        &self.files
    }
}
