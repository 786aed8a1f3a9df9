//! Where runtimes are kept, and how one appears there whole or not at all.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::catalog::{HEADERS, Package};
use crate::environment::Environment;
use crate::progress::Observer;
use crate::{Error, Progress};

/// Raise the version when the layout changes, so that old and new programs can share a cache. A package's files must
/// not change under one folder name either, or each program would take the other's copy for damaged and replace it.
const LAYOUT: &str = "runtimes/v1";

/// The places where one package may be kept, best first.
pub(crate) struct Cache<'a> {
    package: &'a Package<'a>,
    slots: Vec<PathBuf>,
}

impl<'a> Cache<'a> {
    pub(crate) fn new(package: &'a Package<'a>, chosen: Option<&Path>, environment: &Environment) -> Self {
        let name = format!("{}-{}-{}", package.runtime.name(), package.runtime.version(), package.platform);
        let slots = directories(chosen, environment)
            .into_iter()
            .map(|directory| std::path::absolute(&directory).unwrap_or(directory).join(LAYOUT).join(&name))
            .collect();
        Self { package, slots }
    }

    /// The path of the library if every file of the package is there. This only reads.
    pub(crate) fn find(&self) -> Option<PathBuf> {
        self.slots.iter().find(|slot| self.is_complete(slot)).map(|slot| slot.join(self.package.library))
    }

    /// Has `fill` put the package's files into an empty directory, then moves that into place.
    pub(crate) fn insert(
        &self,
        observer: &Observer,
        fill: impl FnOnce(&Path) -> Result<(), Error>,
    ) -> Result<PathBuf, Error> {
        let (slot, lock) = self.first_writable_slot()?;
        acquire(&lock, observer).map_err(Error::cache("lock", &slot.with_added_extension("lock")))?;
        if let Some(library) = self.find() {
            return Ok(library);
        }

        // Only the lock's holder uses this name, so anything under it was left by an interrupted run.
        let staging = slot.with_added_extension("partial");
        remove(&staging)?;
        fs::create_dir(&staging).map_err(Error::cache("create", &staging))?;
        let outcome = fill(&staging).and_then(|()| publish(&staging, slot));
        if outcome.is_err() {
            // The first error is the one to report, and the next run removes whatever stays.
            let _ = remove(&staging);
        }
        outcome.map(|()| slot.join(self.package.library))
    }

    fn is_complete(&self, slot: &Path) -> bool {
        let Package { wheels, written, .. } = self.package;
        let has = |name, bytes| {
            fs::metadata(self.package.place(slot, name)).is_ok_and(|file| file.is_file() && file.len() == bytes)
        };
        let mut headers = wheels.iter().filter_map(|wheel| wheel.headers.as_ref());
        wheels.iter().flat_map(|wheel| wheel.members).all(|member| has(member.file_name(), member.bytes))
            && written.iter().all(|(name, text)| has(name, text.len() as u64))
            && headers.all(|headers| bytes_under(&slot.join(HEADERS)).is_ok_and(|bytes| bytes == headers.bytes))
    }

    fn first_writable_slot(&self) -> Result<(&Path, File), Error> {
        let mut reasons = Vec::new();
        for slot in &self.slots {
            let parent = slot.parent().unwrap_or(slot);
            // The lock file is never deleted: a waiter could then lock the old file and a newcomer a new one.
            match fs::create_dir_all(parent).and_then(|()| File::create(slot.with_added_extension("lock"))) {
                Ok(lock) => return Ok((slot, lock)),
                Err(cause) => reasons.push(format!("{}: {cause}", parent.display())),
            }
        }
        if reasons.is_empty() {
            reasons.push("neither HOME nor XDG_CACHE_HOME is set".to_owned());
        }
        Err(Error::NoCacheDirectory { reasons: reasons.join("; ") })
    }
}

fn bytes_under(directory: &Path) -> io::Result<u64> {
    let bytes_of = |entry: io::Result<fs::DirEntry>| {
        let entry = entry?;
        if entry.file_type()?.is_dir() { bytes_under(&entry.path()) } else { Ok(entry.metadata()?.len()) }
    };
    fs::read_dir(directory)?.map(bytes_of).sum()
}

pub(crate) fn directories(chosen: Option<&Path>, environment: &Environment) -> Vec<PathBuf> {
    if let Some(chosen) = chosen.map(Path::to_owned).or_else(|| environment.path("LARISSA_CACHE_DIR")) {
        return vec![chosen];
    }
    let in_home = environment.in_home(if environment.is_macos { "Library/Caches" } else { ".cache" });
    let mut bases: Vec<_> = environment.xdg_directory("XDG_CACHE_HOME").into_iter().chain(in_home).collect();
    bases.dedup();
    bases.into_iter().map(|base| base.join("larissa")).collect()
}

fn acquire(lock: &File, observer: &Observer) -> io::Result<()> {
    match lock.try_lock() {
        Ok(()) => Ok(()),
        Err(TryLockError::Error(cause)) => Err(cause),
        Err(TryLockError::WouldBlock) => {
            observer(Progress::Waiting);
            loop {
                match lock.lock() {
                    Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                    outcome => return outcome,
                }
            }
        }
    }
}

fn publish(staging: &Path, slot: &Path) -> Result<(), Error> {
    sync_directory(staging);
    remove(slot)?;
    fs::rename(staging, slot).map_err(Error::cache("create", slot))?;
    sync_directory(slot.parent().unwrap_or(slot));
    Ok(())
}

/// Some file systems cannot sync a directory. An entry lost in a crash only causes another download.
fn sync_directory(directory: &Path) {
    let _ = File::open(directory).and_then(|directory| directory.sync_all());
}

fn remove(path: &Path) -> Result<(), Error> {
    let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    match removed {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(Error::cache("remove", path)),
    }
}
