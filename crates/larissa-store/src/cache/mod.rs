//! One store's files on disk.
//!
//! ```text
//! address                    the endpoint and the location, for people; its time is that of the last use
//! lock                       held briefly, to start a snapshot, remember one or sweep
//! open                       locked, shared, by everyone who has the store open
//! blobs/KEY                  a whole file
//! models/KEY                 the name of the snapshot that a model last loaded from
//! snapshots/KEY/manifest     its files' paths, sizes and revisions
//! snapshots/KEY/files/       links to their blobs
//! snapshots/KEY/hold         locked, shared, by everyone who uses it
//! snapshots/KEY/fill         locked by whoever is downloading or linking
//! snapshots/KEY/partial/     downloads under way
//! snapshots/KEY/loaded       says that it was once remembered
//! ```
//!
//! A blob, a link or a record appears whole or not at all, so a kill leaves nothing that needs repair.

mod disk;
mod prune;
mod read_only;
mod snapshot;
mod sweep;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use larissa_repository::Object;

use self::disk::Lock;
use self::snapshot::Held;
use crate::environment::Environment;
use crate::{Error, checksum};

/// Raise the version when the layout or a key changes, so that old and new programs can share a cache. Go on reading
/// the earlier ones: a server that is offline has nothing else.
const LAYOUT: &str = "stores/v1";

#[derive(Debug)]
pub(crate) struct Cache {
    root: PathBuf,
    /// The blob keys of this process's last listing.
    listed: Mutex<Option<HashSet<String>>>,
    /// How long other addresses keep their files after their last use.
    keep: Option<Duration>,
    /// Keeps other addresses from pruning this one.
    _open: Option<Lock>,
    pub(crate) is_read_only: bool,
}

impl Cache {
    /// Offline, a cache that cannot be written will do if it has models.
    pub(crate) fn open(
        chosen: Option<&Path>,
        environment: &Environment,
        identity: [&str; 2],
        is_offline: bool,
    ) -> Result<Self, Error> {
        let keep = prune::keep(environment)?;
        let mut error = Error::setting("LARISSA_CACHE_DIR", "set it, since there is no home directory");
        for directory in directories(chosen, environment) {
            let layout = std::path::absolute(&directory).unwrap_or(directory).join(LAYOUT);
            let root = layout.join(checksum::key(identity));
            let cache = Self { root, listed: Mutex::default(), keep, _open: None, is_read_only: false };
            match disk::create_private(&layout).and_then(|()| cache.lock()) {
                Ok(_lock) => {
                    _ = fs::write(cache.root.join("address"), identity.join("\n") + "\n");
                    return Ok(Self { _open: Some(Lock::shared(&cache.root.join("open"))?), ..cache });
                }
                Err(_) if is_offline && cache.models().next().is_some() => {
                    let _open = Lock::shared_if_possible(&cache.root.join("open"));
                    return Ok(Self { _open, is_read_only: true, ..cache });
                }
                Err(cause) => error = cause,
            }
        }
        Err(error)
    }

    /// Starts a snapshot or joins it. From here on, no sweep takes its blobs. `objects` are in order.
    pub(crate) fn hold(self: &Arc<Self>, objects: &[Object]) -> Result<Held, Error> {
        let name = checksum::key(objects.iter().map(blob_key));
        let folder = self.snapshot(&name);
        let _lock = self.lock()?;
        fs::create_dir_all(&folder).map_err(Error::cache(&folder))?;
        if self.manifest(&name).as_deref() != Some(objects) {
            let rows = objects.iter().map(|object| serde_json::json!([object.path, object.size, object.revision]));
            disk::replace(&folder.join("manifest"), &serde_json::Value::from_iter(rows).to_string())?;
        }
        let hold = Lock::shared(&folder.join("hold"))?;
        hold.touch();
        self.note_use();
        Ok(Held::new(self.clone(), name, hold))
    }

    pub(crate) fn remembered(&self) -> Vec<Object> {
        let _lock = self.lock();
        let mut files: Vec<_> = self.models().filter_map(|(_, snapshot)| self.manifest(&snapshot)).flatten().collect();
        files.sort();
        files.dedup_by(|one, other| one.path == other.path);
        files
    }

    /// This also makes the folders, which someone may have removed while the server ran.
    fn lock(&self) -> Result<Lock, Error> {
        for folder in ["blobs", "models", "snapshots"].map(|name| self.root.join(name)) {
            disk::create(&folder)?;
        }
        Lock::exclusive(&self.root.join("lock"))
    }

    fn snapshot(&self, name: &str) -> PathBuf {
        self.root.join("snapshots").join(name)
    }

    fn blob(&self, key: &str) -> PathBuf {
        self.root.join("blobs").join(key)
    }

    /// Each model's record, and the snapshot that it names.
    fn models(&self) -> impl Iterator<Item = (PathBuf, String)> {
        let records = disk::entries(&self.root.join("models")).filter(|(_, path)| path.extension().is_none());
        records.filter_map(|(_, path)| fs::read_to_string(&path).ok().map(|snapshot| (path, snapshot)))
    }

    fn manifest(&self, snapshot: &str) -> Option<Vec<Object>> {
        let bytes = fs::read(self.snapshot(snapshot).join("manifest")).ok()?;
        let rows: Vec<(String, u64, String)> = serde_json::from_slice(&bytes).ok()?;
        Some(rows.into_iter().map(|(path, size, revision)| Object::new(path, size, revision)).collect())
    }
}

fn blob_key(object: &Object) -> String {
    checksum::key([&object.path, &object.size.to_string(), &object.revision])
}

/// The same places, in the same order, as `larissa-runtimes` uses.
fn directories(chosen: Option<&Path>, environment: &Environment) -> Vec<PathBuf> {
    if let Some(chosen) = chosen.map(Path::to_owned).or_else(|| environment.path("LARISSA_CACHE_DIR")) {
        return vec![chosen];
    }
    let in_home = environment.in_home(if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" });
    environment.xdg_cache().into_iter().chain(in_home).map(|base| base.join("larissa")).collect()
}
