//! A folder of links to blobs, which no sweep touches while it is held.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use larissa_repository::{Object, Snapshot};

use super::disk::{self, Lock};
use super::{Cache, blob_key};
use crate::download::Target;
use crate::{Error, checksum};

#[derive(Debug)]
pub(crate) struct Held {
    cache: Arc<Cache>,
    name: String,
    files: PathBuf,
    hold: Lock,
    /// The model's record, once it has been remembered.
    record: Mutex<Option<PathBuf>>,
}

impl Held {
    pub(super) fn new(cache: Arc<Cache>, name: String, hold: Lock) -> Self {
        let files = cache.snapshot(&name).join("files");
        Self { cache, name, files, hold, record: Mutex::default() }
    }

    /// Links the files that are missing, after `download` has got those that have no blob.
    pub(crate) fn fill(
        &self,
        objects: &[Object],
        download: impl FnOnce(&[Target<'_>]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (fill, partial) = (self.files.with_file_name("fill"), self.files.with_file_name("partial"));
        if partial.exists() && !Lock::is_free(&fill) {
            tracing::info!("Waiting for another download of the same files to finish");
        }
        let _filling = Lock::exclusive(&fill)?;
        disk::create(&self.files)?;
        // Only the lock's holder writes there, so anything in it was left by a kill.
        disk::remove(&partial);
        let place = |object: &Object| self.files.join(&object.path);
        let missing: Vec<_> = objects.iter().filter(|object| !disk::has_size(&place(object), object.size)).collect();
        if missing.is_empty() {
            return Ok(());
        }

        disk::create(&partial)?;
        missing.iter().for_each(|object| disk::remove(&place(object)));
        let targets = missing.iter().map(|&object| {
            let key = blob_key(object);
            Target { object, partial: partial.join(&key), blob: self.cache.blob(&key) }
        });
        let absent: Vec<_> = targets.filter(|target| !disk::has_size(&target.blob, target.object.size)).collect();
        let outcome = if absent.is_empty() { Ok(()) } else { download(&absent) }.and_then(|()| {
            missing.iter().try_for_each(|object| {
                let (blob, place) = (self.cache.blob(&blob_key(object)), place(object));
                disk::link(&blob, &place, &partial.join("copy")).map_err(Error::cache(&place))
            })
        });
        disk::remove(&partial);
        outcome
    }

    fn record_for(&self, model: &str) -> Result<(), Error> {
        let record = self.cache.root.join("models").join(checksum::key([model]));
        *self.record.lock().unwrap_or_else(PoisonError::into_inner) = Some(record.clone());
        let lock = self.cache.lock()?;
        let earlier = fs::read_to_string(&record).ok();
        if earlier.as_ref() == Some(&self.name) {
            return Ok(());
        }
        let loaded = self.files.with_file_name("loaded");
        fs::write(&loaded, "").map_err(Error::cache(&loaded))?;
        disk::replace(&record, &self.name)?;
        if earlier.is_some() {
            self.cache.sweep(&lock);
        }
        Ok(())
    }
}

impl Snapshot for Held {
    fn folder(&self) -> &Path {
        &self.files
    }

    fn remember(&self, model: &str) {
        if let Err(error) = self.record_for(model) {
            tracing::warn!("{model} will need its store at the next start: {error}");
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.cache.note_use();
        self.hold.release();
        let record = self.record.get_mut().unwrap_or_else(PoisonError::into_inner);
        let is_replaced = |record: PathBuf| fs::read_to_string(record).ok().as_ref() != Some(&self.name);
        if record.take().is_some_and(is_replaced)
            && let Ok(lock) = self.cache.lock()
        {
            self.cache.sweep(&lock);
        }
    }
}
