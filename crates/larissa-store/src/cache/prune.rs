//! Removes the files of addresses that have gone out of use, which no sweep of their own would ever reach.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::Cache;
use super::disk::{self, Lock};
use crate::Error;
use crate::environment::Environment;

const VARIABLE: &str = "LARISSA_STORE_KEEP_DAYS";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) fn keep(environment: &Environment) -> Result<Option<Duration>, Error> {
    match environment.text(VARIABLE).as_deref() {
        // The files may be all that an offline server has, so nothing goes unless the user asks.
        None | Some("forever") => Ok(None),
        Some(text) => match text.parse::<u32>() {
            Ok(days @ 1..) => Ok(Some(DAY * days)),
            _ => Err(Error::setting(VARIABLE, format!("expected 1 or more days, or `forever`, not {text:?}"))),
        },
    }
}

impl Cache {
    pub(super) fn note_use(&self) {
        note_use(&self.root);
    }

    pub(crate) fn prune_others(&self) {
        let (Some(keep), Some(layout)) = (self.keep, self.root.parent()) else { return };
        for (_, root) in disk::entries(layout).filter(|(_, root)| *root != self.root) {
            prune(&root, keep);
        }
    }
}

/// The lock's file stays, or a waiter could lock the old one and a newcomer a new one.
fn prune(root: &Path, keep: Duration) {
    let address = root.join("address");
    let is_unused = || disk::age(&address).is_some_and(|age| age > keep);
    if !is_unused() || disk::entries(&root.join("blobs")).chain(disk::entries(&root.join("snapshots"))).next().is_none()
    {
        return;
    }
    let Ok(_lock) = Lock::exclusive(&root.join("lock")) else { return };
    if !Lock::is_free(&root.join("open")) {
        note_use(root);
    } else if is_unused() {
        let name = std::fs::read_to_string(&address).unwrap_or_default();
        let name = name.lines().last().unwrap_or_default();
        tracing::info!("Removing the cached files of {name}, unused for longer than {VARIABLE} allows");
        // Records go first, so that a kill leaves none that names missing files.
        for folder in ["models", "snapshots", "blobs"] {
            disk::entries(&root.join(folder)).for_each(|(_, path)| disk::remove(&path));
        }
    }
}

fn note_use(root: &Path) {
    _ = File::options().write(true).open(root.join("address")).and_then(|file| file.set_modified(SystemTime::now()));
}
