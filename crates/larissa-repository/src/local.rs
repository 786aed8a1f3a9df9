//! Lists local files as a store lists its own. Links are followed.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::names::{is_hidden, is_litter, join};
use crate::tree::Entry;
use crate::{Object, RepositoryError};

const MOST_FILES: usize = 500_000;

/// A file's times move in steps of the kernel's tick, or on some file systems of a second.
const TICK: Duration = Duration::from_millis(12);
const COARSE_TICK: Duration = Duration::from_secs(1);

pub(crate) fn children(folder: &Path) -> Result<Vec<Entry>, RepositoryError> {
    let describe = |entry: std::fs::DirEntry| {
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_symlink() && entry.path().is_dir());
        Entry { name: entry.file_name().to_string_lossy().into_owned(), is_folder }
    };
    let listed = folder.read_dir().and_then(|entries| entries.map(|entry| entry.map(describe)).collect());
    listed.map_err(|error| RepositoryError::Unreadable { path: folder.to_owned(), error })
}

/// The files at or under each of `names` in a folder, by their paths from that folder.
pub(crate) fn files(folder: &Path, names: &[String]) -> Result<Vec<Object>, RepositoryError> {
    let walk = || {
        let mut walk = Walk { folder, files: Vec::new(), visited: 0, ancestors: Vec::new(), safe_at: UNIX_EPOCH };
        names.iter().try_for_each(|name| walk.visit(name.clone())).map(|()| walk)
    };
    let first = walk()?;
    // A second write within the same tick would leave the times as they are, and so never be noticed.
    match first.safe_at.duration_since(SystemTime::now()) {
        Ok(wait) => std::thread::sleep(wait),
        Err(_) => return Ok(first.files),
    }
    walk().map(|second| second.files)
}

struct Walk<'a> {
    folder: &'a Path,
    files: Vec<Object>,
    visited: usize,
    ancestors: Vec<(u64, u64)>,
    /// When any further write to these files is sure to change their times.
    safe_at: SystemTime,
}

impl Walk<'_> {
    fn visit(&mut self, path: String) -> Result<(), RepositoryError> {
        self.visited += 1;
        if self.visited > MOST_FILES {
            return Err(RepositoryError::TooManyFiles { path: self.folder.to_owned(), limit: MOST_FILES });
        }
        // What cannot be seen is reported by whoever needs it, with more to say.
        let Ok(metadata) = self.folder.join(&path).metadata() else { return Ok(()) };
        let identity = (metadata.dev(), metadata.ino());
        if !metadata.is_dir() {
            self.record(path, &metadata);
        } else if !self.ancestors.contains(&identity) {
            self.ancestors.push(identity);
            let inside = children(&self.folder.join(&path)).unwrap_or_default();
            for Entry { name, .. } in inside.iter().filter(|entry| !is_litter(&entry.name) && !is_hidden(&entry.name)) {
                self.visit(join(&path, name))?;
            }
            self.ancestors.pop();
        }
        Ok(())
    }

    fn record(&mut self, path: String, file: &Metadata) {
        let tick = if file.ctime_nsec() == 0 { COARSE_TICK } else { TICK };
        let changed = Duration::from_secs(file.ctime().max(0) as u64) + Duration::from_nanos(file.ctime_nsec() as u64);
        // A time in the future comes from another machine's clock, and waiting for it would not help.
        if let Some(changed) = UNIX_EPOCH.checked_add(changed).filter(|&changed| changed <= SystemTime::now()) {
            self.safe_at = self.safe_at.max(changed + tick);
        }
        let revision = format!("{} {}.{} {changed:?}", file.ino(), file.mtime(), file.mtime_nsec());
        self.files.push(Object::new(path, file.len(), revision));
    }
}
