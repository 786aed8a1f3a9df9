//! Removes what nobody holds, remembers or is likely to ask for again.

use std::collections::HashSet;
use std::sync::PoisonError;
use std::time::Duration;

use larissa_repository::Object;

use super::disk::{self, Lock};
use super::{Cache, blob_key};

/// How long the files of a fetch that led to no model are kept for another try.
const GRACE: Duration = Duration::from_secs(24 * 60 * 60);

impl Cache {
    /// If the store has changed, forgets the models that have left it, and sweeps.
    pub(crate) fn note_listing(&self, files: &[Object]) {
        let keys = Some(files.iter().map(blob_key).collect());
        let mut listed = self.listed.lock().unwrap_or_else(PoisonError::into_inner);
        if *listed == keys {
            return;
        }
        *listed = keys;
        drop(listed);

        let Ok(lock) = self.lock() else { return };
        let present: HashSet<_> = files.iter().map(top_folder).collect();
        let is_gone = |objects: Vec<Object>| !objects.iter().any(|object| present.contains(top_folder(object)));
        for (record, snapshot) in self.models() {
            if self.manifest(&snapshot).is_some_and(is_gone) {
                disk::remove(&record);
            }
        }
        self.sweep(&lock);
    }

    /// Nobody can begin to hold a snapshot while the cache's lock is held.
    pub(super) fn sweep(&self, _: &Lock) {
        let listed = self.listed.lock().unwrap_or_else(PoisonError::into_inner);
        let remembered: HashSet<_> = self.models().map(|(_, snapshot)| snapshot).collect();
        let mut kept = HashSet::new();
        for (name, folder) in disk::entries(&self.root.join("snapshots")) {
            let mut keys: Vec<_> = self.manifest(&name).iter().flatten().map(blob_key).collect();
            if !remembered.contains(&name) && Lock::is_free(&folder.join("hold")) {
                let may_be_retried =
                    !folder.join("loaded").exists() && disk::age(&folder.join("hold")).is_some_and(|age| age < GRACE);
                keys.retain(|key| may_be_retried && listed.as_ref().is_none_or(|listed| listed.contains(key)));
                disk::remove(&folder.join("files"));
                disk::remove(&folder.join("partial"));
                if keys.is_empty() {
                    disk::remove(&folder);
                }
            }
            kept.extend(keys);
        }
        for (_, blob) in disk::entries(&self.root.join("blobs")).filter(|(key, _)| !kept.contains(key)) {
            disk::remove(&blob);
        }
    }
}

fn top_folder(object: &Object) -> &str {
    object.path.split('/').next().unwrap_or_default()
}
