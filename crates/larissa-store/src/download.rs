//! Copies files into the cache: several at once, and a large one in several ranges.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use larissa_repository::Object;

use crate::fault::{Fault, Kind};
use crate::retry::{LONG_WAIT, Retry};
use crate::sources::Source;
use crate::stores::Limits;
use crate::{Error, checksum, network};

/// A file to download.
pub(crate) struct Target<'a> {
    pub(crate) object: &'a Object,
    /// Nothing is here yet, and nobody else writes here.
    pub(crate) partial: PathBuf,
    /// Where it goes once it is whole.
    pub(crate) blob: PathBuf,
}

pub(crate) struct Download<'a> {
    pub(crate) source: &'a dyn Source,
    pub(crate) base: &'a str,
    pub(crate) limits: &'a Limits,
    pub(crate) on_bytes: &'a (dyn Fn(u64) + Sync),
}

impl Download<'_> {
    /// The first failure ends the download, once the ranges under way have arrived or failed.
    pub(crate) fn run<'a>(&self, targets: &'a [Target<'a>]) -> Result<(), (&'a Object, Fault)> {
        let step = self.limits.range_bytes;
        let count = |target: &Target<'_>| target.object.size.div_ceil(step).max(1);
        let ranges_left: Vec<_> = targets.iter().map(|target| AtomicU64::new(count(target))).collect();
        let ranges = Mutex::new(targets.iter().zip(&ranges_left).flat_map(|(target, left)| {
            let range = move |start: u64| start..target.object.size.min(start.saturating_add(step));
            (0..count(target)).map(move |index| (target, left, range(index * step)))
        }));
        let next = || ranges.lock().unwrap_or_else(PoisonError::into_inner).next();
        let (failure, began) = (OnceLock::new(), Instant::now());
        let has_failed = || failure.get().is_some();
        let work = || {
            while let Some((target, left, range)) = next().filter(|_| !has_failed()) {
                let outcome = network::catching(|| {
                    self.copy(target, range, began.elapsed(), &has_failed)?;
                    if left.fetch_sub(1, Ordering::AcqRel) == 1 { publish(target) } else { Ok(()) }
                });
                if let Err(fault) = outcome {
                    _ = failure.set((target.object, fault));
                }
            }
        };
        let threads = targets.iter().map(count).fold(0, u64::saturating_add).min(self.limits.connections);
        thread::scope(|scope| {
            for (index, target) in (0..threads).zip(targets.iter().cycle()) {
                // One thread is enough to get through the work.
                if let (0, Err(cause)) = (index, network::thread().spawn_scoped(scope, work)) {
                    _ = failure.set((target.object, cause.into()));
                }
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }

    fn copy(
        &self,
        target: &Target<'_>,
        mut range: Range<u64>,
        spent: Duration,
        has_failed: &dyn Fn() -> bool,
    ) -> Result<(), Fault> {
        let Target { object, partial, .. } = target;
        let opened = File::options().write(true).create(true).truncate(false).open(partial);
        let mut file = opened.map_err(Error::cache(partial))?;
        file.seek(SeekFrom::Start(range.start)).map_err(Error::cache(partial))?;
        let remote = Object::new(format!("{}{}", self.base, object.path), object.size, &object.revision);
        let mut retry = Retry::new(self.limits.first_delay, LONG_WAIT).protecting(spent);
        while !range.is_empty() {
            let outcome = self.source.read(&remote, range.clone()).and_then(|body| {
                for chunk in body {
                    let chunk = chunk?;
                    let bytes = chunk.len() as u64;
                    if bytes > range.end - range.start {
                        return Err(Fault::changed());
                    }
                    file.write_all(&chunk).map_err(Error::cache(partial))?;
                    range.start += bytes;
                    retry.progressed();
                    (self.on_bytes)(bytes);
                }
                if range.is_empty() { Ok(()) } else { Err(Fault::new(Kind::Passing, "the answer ended early")) }
            });
            outcome.or_else(|fault| retry.after(fault, has_failed))?;
        }
        Ok(())
    }
}

fn publish(Target { object, partial, blob }: &Target<'_>) -> Result<(), Fault> {
    let file = File::open(partial).map_err(Error::cache(partial))?;
    checksum::verify(&file, object)?;
    let mut permissions = file.metadata().map_err(Error::cache(partial))?.permissions();
    permissions.set_readonly(true);
    // Some file systems have no permissions.
    _ = file.set_permissions(permissions);
    Ok(file.sync_all().and_then(|()| fs::rename(partial, blob)).map_err(Error::cache(blob))?)
}
