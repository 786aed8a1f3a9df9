//! Where built workers are kept: inside the libtorch that they were built against.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::origin::Origin;
use super::worker_files::WORKER;
use crate::terminal;

/// Every edit makes a new dev worker. A few are kept, for people who switch between checkouts.
const DEV_WORKERS_KEPT: usize = 4;

pub(super) struct WorkerCache {
    /// The folder with `lib` and `include`.
    pub(super) libtorch: PathBuf,
    key: String,
}

impl WorkerCache {
    pub(super) fn new(main_library: &Path, origin: &Origin) -> Self {
        let libtorch = main_library.ancestors().nth(2).unwrap_or(main_library).to_owned();
        Self { libtorch, key: origin.worker_key() }
    }

    /// This binary's worker, if it has been built. This only reads.
    pub(super) fn find(&self) -> Option<PathBuf> {
        Some(self.worker()).filter(|worker| worker.is_file())
    }

    /// Holds only what makes the next build quicker, so users may delete it.
    pub(super) fn build_folder(&self) -> PathBuf {
        self.libtorch.join("build")
    }

    /// Keeps other builds out until the file is dropped.
    pub(super) fn lock(&self) -> Result<File> {
        let path = self.libtorch.join("build.lock");
        let lock = || -> io::Result<File> {
            let file = File::create(&path)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => {
                    terminal::warn("Waiting for another process to finish building the TorchScript worker");
                    file.lock()?;
                }
                outcome => outcome?,
            }
            Ok(file)
        };
        lock().with_context(|| {
            format!("cannot lock {}; set LARISSA_CACHE_DIR to a directory you can write to", path.display())
        })
    }

    /// Puts a copy in place, whole or not at all, without disturbing a worker that is running.
    pub(super) fn insert(&self, built: &Path) -> Result<PathBuf> {
        let (worker, partial) = (self.worker(), self.build_folder().join("worker.partial"));
        let publish = || {
            fs::copy(built, &partial)?;
            File::open(&partial)?.sync_all()?;
            fs::create_dir_all(self.workers().join(&self.key))?;
            fs::rename(&partial, &worker)
        };
        publish().with_context(|| format!("cannot copy {} to {}", built.display(), worker.display()))?;
        self.remove_old_dev_workers();
        Ok(worker)
    }

    /// A failure here costs only disk space.
    fn remove_old_dev_workers(&self) {
        let entries = fs::read_dir(self.workers()).into_iter().flatten().flatten();
        let mut folders: Vec<_> =
            entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("dev-")).collect();
        folders.sort_by_cached_key(|entry| entry.metadata().and_then(|folder| folder.modified()).ok());
        for old in folders.iter().rev().skip(DEV_WORKERS_KEPT) {
            _ = fs::remove_dir_all(old.path());
        }
    }

    fn workers(&self) -> PathBuf {
        self.libtorch.join("workers")
    }

    fn worker(&self) -> PathBuf {
        self.workers().join(&self.key).join(WORKER)
    }
}
