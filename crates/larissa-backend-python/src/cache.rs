//! Where environments are kept. Each is made once, whichever threads and servers ask for it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use larissa_backend::BackendError;
use sha2::{Digest, Sha256};

/// Raise the version when the layout changes, so that old and new programs can share a cache.
const LAYOUT: &str = "python/v1";

/// A virtual environment cannot be moved, so it is made in place, and this is written beside it afterwards.
const MARK: &str = "complete";

pub(crate) fn key(mut contents: impl Read) -> io::Result<String> {
    let (mut hash, mut buffer) = (Sha256::new(), vec![0; 1 << 18]);
    while let read @ 1.. = contents.read(&mut buffer)? {
        hash.update(&buffer[..read]);
    }
    Ok(hash.finalize()[..12].iter().map(|byte| format!("{byte:02x}")).collect())
}

/// The folder of this key. If there is none, `make` fills an empty one.
pub(crate) fn get(
    directories: &[PathBuf],
    key: &str,
    make: impl FnOnce(&Path) -> Result<(), BackendError>,
) -> Result<PathBuf, BackendError> {
    let slots: Vec<_> = directories.iter().map(|it| crate::backend::absolute(it).join(LAYOUT).join(key)).collect();
    let is_complete = |slot: &Path| slot.with_extension(MARK).exists() && slot.is_dir();
    if let Some(slot) = slots.iter().find(|slot| is_complete(slot)) {
        return Ok(slot.clone());
    }
    let (slot, _lock) = slots.iter().find_map(|slot| Some((slot, lock(slot).ok()?))).ok_or_else(|| {
        BackendError::internal(format_args!(
            "no cache can be written to, of {directories:?}\nhelp: set LARISSA_CACHE_DIR"
        ))
    })?;
    if !is_complete(slot) {
        let unwritable = |error| BackendError::internal(format_args!("cannot write {}: {error}", slot.display()));
        _ = fs::remove_file(slot.with_extension(MARK));
        _ = fs::remove_dir_all(slot);
        fs::create_dir(slot).map_err(unwritable)?;
        make(slot).inspect_err(|_| _ = fs::remove_dir_all(slot))?;
        fs::write(slot.with_extension(MARK), "").map_err(unwritable)?;
    }
    Ok(slot.clone())
}

fn lock(slot: &Path) -> io::Result<File> {
    fs::create_dir_all(slot.parent().unwrap_or(slot))?;
    let file = File::create(slot.with_extension("lock"))?;
    file.lock().map(|()| file)
}
