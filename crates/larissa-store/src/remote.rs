//! A source and its cache, as a repository sees them.

use std::collections::HashSet;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use larissa_repository::{Object, Snapshot, Store, StoreError};

use crate::address::{Address, Service};
use crate::cache::Cache;
use crate::download::{Download, Target};
use crate::fault::{Fault, Kind};
use crate::listing::Listing;
use crate::progress::Observer;
use crate::retry::{LONG_WAIT, SHORT_WAIT};
use crate::sources::Source;
use crate::stores::Limits;
use crate::{Error, Progress, listing, names, network};

const MAX_WARNINGS: usize = 10;

pub(crate) struct Remote {
    pub(crate) address: Address,
    pub(crate) source: Box<dyn Source>,
    pub(crate) cache: Arc<Cache>,
    /// What forbids the network, if anything does.
    pub(crate) offline: Option<String>,
    pub(crate) limits: Limits,
    pub(crate) observer: Arc<Observer>,
    pub(crate) last_listing: Mutex<Option<Seen>>,
    /// Until when the server wants no listing, and what it said.
    pub(crate) throttled: Mutex<Option<(Instant, Fault)>>,
}

pub(crate) struct Seen {
    base: String,
    skipped: HashSet<String>,
}

impl Remote {
    /// Gives the files, and what goes before their paths to make their keys.
    fn list_online(&self) -> Result<(Vec<Object>, String), Error> {
        let listing = self.ask_for_listing().map_err(|fault| self.list_error(fault))?;
        // A bucket may be filled later, but nobody waits for a path to appear on the Hub.
        if listing.files.is_empty() && matches!(self.address.service, Service::Hub { .. }) {
            return Err(self.list_error(Fault::lasting("there is no such file or folder in that repository")));
        }

        let mut last = self.last_listing.lock().unwrap_or_else(PoisonError::into_inner);
        let is_new = |path: &String| last.as_ref().is_none_or(|seen| !seen.skipped.contains(path));
        let mut news = listing.skipped.iter().filter(|(path, _)| is_new(path));
        for (path, reason) in news.by_ref().take(MAX_WARNINGS) {
            tracing::warn!("Leaving out {path:?} in {}: {reason}", self.location());
        }
        if let more @ 1.. = news.count() {
            tracing::warn!("Leaving out {more} more names in {} that cannot be files", self.location());
        }
        let skipped = listing.skipped.into_iter().map(|(path, _)| path).collect();
        *last = Some(Seen { base: listing.base.clone(), skipped });
        drop(last);

        self.cache.note_listing(&listing.files);
        Ok((listing.files, listing.base))
    }

    fn ask_for_listing(&self) -> Result<Listing, Fault> {
        let throttled = || self.throttled.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, fault)) = throttled().clone().filter(|(until, _)| Instant::now() < *until) {
            return Err(fault);
        }
        let has_listed = self.last_listing.lock().unwrap_or_else(PoisonError::into_inner).is_some();
        let most_wait = if has_listed || !self.cache.remembered().is_empty() { SHORT_WAIT } else { LONG_WAIT };
        let listed =
            network::on_own_thread(|| listing::list(&*self.source, &self.address.path, &self.limits, most_wait));
        listed.map_err(|fault| {
            let Some(wait) = fault.wait else {
                return fault.advise(&Kind::Passing, "check the address, the network and any proxy");
            };
            *throttled() = Some((Instant::now() + wait.min(LONG_WAIT), fault.clone()));
            fault
        })
    }

    fn download(&self, targets: &[Target<'_>]) -> Result<(), Error> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);

        if let (Some(cause), Some(Target { object, .. })) = (&self.offline, targets.first()) {
            return Err(self.fetch_error(object, format_args!("it is not in the cache, and {cause}")));
        }
        let seen = self.last_listing.lock().unwrap_or_else(PoisonError::into_inner).as_ref().map(|it| it.base.clone());
        let base = seen.map_or_else(|| self.list_online().map(|(_, base)| base), Ok)?;

        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let objects: Vec<_> = targets.iter().map(|target| target.object).collect();
        let is_folder = base.len() >= self.address.path.len();
        let address = match names::common(&objects) {
            common if is_folder && !common.is_empty() => format!("{}/{common}", self.location()),
            _ => self.location().to_owned(),
        };
        let total_bytes = objects.iter().map(|object| object.size).fold(0, u64::saturating_add);
        (self.observer)(Progress::Started { id, address: &address, total_bytes });
        let on_bytes = &|bytes| (self.observer)(Progress::Advanced { id, bytes });
        let outcome = Download { source: &*self.source, base: &base, limits: &self.limits, on_bytes }.run(targets);
        (self.observer)(Progress::Finished { id });
        // This is when the cache has grown, or has run out of room.
        self.cache.prune_others();
        outcome.map_err(|(object, fault)| match fault.kind {
            Kind::Missing => self.fetch_error(object, "it has been replaced or removed since it was listed"),
            _ => self.fetch_error(object, fault),
        })
    }

    fn list_error(&self, reason: Fault) -> Error {
        Error::List { location: self.location().to_owned(), reason: reason.to_string() }
    }

    fn fetch_error(&self, object: &Object, reason: impl fmt::Display) -> Error {
        Error::Fetch { location: self.location().to_owned(), path: object.path.clone(), reason: reason.to_string() }
    }
}

impl Store for Remote {
    fn location(&self) -> &str {
        &self.address.location
    }

    fn name(&self) -> &str {
        self.address.name()
    }

    fn list(&self) -> Result<Vec<Object>, StoreError> {
        let Some(cause) = &self.offline else { return Ok(self.list_online()?.0) };
        let nothing = || self.list_error(Fault::lasting(format_args!("none of it is in the cache, and {cause}")));
        Ok(Some(self.remembered()).filter(|files| !files.is_empty()).ok_or_else(nothing)?)
    }

    fn remembered(&self) -> Vec<Object> {
        self.cache.remembered()
    }

    fn fetch(&self, objects: &[Object]) -> Result<Box<dyn Snapshot>, StoreError> {
        let mut objects = objects.to_vec();
        objects.sort();
        objects.dedup();
        // The caller may have made these up, so they are checked as a listing's are.
        let (folders, mut paths) = (names::folders(&objects), HashSet::new());
        for object in &objects {
            let verdict = match names::check(&object.path) {
                Ok(()) if folders.contains(&object.path) => Err(names::CLASH),
                Ok(()) if !paths.insert(&object.path) => Err("two revisions of it are asked for"),
                verdict => verdict,
            };
            verdict.map_err(|reason| self.fetch_error(object, reason))?;
        }
        if self.cache.is_read_only {
            let absent = || Error::Fetch {
                location: self.location().to_owned(),
                path: names::common(&objects.iter().collect::<Vec<_>>()).to_owned(),
                reason: "no model in the cache has these files, and it cannot be written".to_owned(),
            };
            return Ok(Box::new(self.cache.borrow_snapshot(&objects).ok_or_else(absent)?));
        }
        let snapshot = self.cache.hold(&objects)?;
        snapshot.fill(&objects, |targets| self.download(targets))?;
        Ok(Box::new(snapshot))
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Remote").field("location", &self.location()).finish_non_exhaustive()
    }
}
