//! Locks, and changes to files that a kill cannot leave half done.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::Error;

/// A lock on a file, between threads and between processes. It ends with its process.
#[derive(Debug)]
pub(super) struct Lock(File);

impl Lock {
    pub(super) fn exclusive(path: &Path) -> Result<Self, Error> {
        Self::wait(path, File::lock).map_err(Error::cache(path))
    }

    pub(super) fn shared(path: &Path) -> Result<Self, Error> {
        Self::wait(path, File::lock_shared).map_err(Error::cache(path))
    }

    /// Needs no right to write.
    pub(super) fn shared_if_possible(path: &Path) -> Option<Self> {
        File::open(path).ok().filter(|file| file.lock_shared().is_ok()).map(Self)
    }

    /// When in doubt, it is not.
    pub(super) fn is_free(path: &Path) -> bool {
        match File::options().read(true).write(true).open(path) {
            Ok(file) => Self(file).0.try_lock().is_ok(),
            Err(cause) => cause.kind() == io::ErrorKind::NotFound,
        }
    }

    pub(super) fn touch(&self) {
        _ = self.0.set_modified(SystemTime::now());
    }

    /// Closing the file is not enough while a child that is being started has a copy of it.
    pub(super) fn release(&self) {
        _ = self.0.unlock();
    }

    fn wait(path: &Path, lock: fn(&File) -> io::Result<()>) -> io::Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        loop {
            match lock(&file) {
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                outcome => return outcome.map(|()| Self(file)),
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.release();
    }
}

/// Makes a folder and those above it, for this user alone.
pub(super) fn create(folder: &Path) -> Result<(), Error> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).map_err(Error::cache(folder))
}

/// Also closes the folder if it is there and open, as it is in a cache that was copied.
pub(super) fn create_private(folder: &Path) -> Result<(), Error> {
    folder.parent().map_or(Ok(()), fs::create_dir_all).map_err(Error::cache(folder))?;
    create(folder)?;
    // Volumes with a fixed owner and mode refuse this, and who may read those is their operator's choice.
    #[cfg(unix)]
    let _ = fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700));
    Ok(())
}

/// The caller holds the cache's lock, so one temporary name is enough.
pub(super) fn replace(path: &Path, text: &str) -> Result<(), Error> {
    let temporary = path.with_extension("new");
    let write = |mut file: File| file.write_all(text.as_bytes()).and_then(|()| file.sync_all());
    File::create(&temporary).and_then(write).and_then(|()| fs::rename(&temporary, path)).map_err(Error::cache(path))
}

/// Links `blob` at `place`, or copies it there by way of `temporary`.
pub(super) fn link(blob: &Path, place: &Path, temporary: &Path) -> io::Result<()> {
    fs::create_dir_all(place.parent().unwrap_or(place))?;
    match fs::hard_link(blob, place) {
        // That is two names on a file system that ignores case, and a copy would replace one with the other.
        Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
            fs::copy(blob, temporary)?;
            File::open(temporary)?.sync_all()?;
            fs::rename(temporary, place)
        }
        outcome => outcome,
    }
}

pub(super) fn has_size(path: &Path, size: u64) -> bool {
    fs::symlink_metadata(path).is_ok_and(|file| file.is_file() && file.len() == size)
}

/// The time since the file was last changed.
pub(super) fn age(path: &Path) -> Option<Duration> {
    fs::metadata(path).and_then(|file| file.modified()).ok().map(|time| time.elapsed().unwrap_or_default())
}

/// Whatever stays is found again by the next sweep.
pub(super) fn remove(path: &Path) {
    _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

pub(super) fn entries(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
}
