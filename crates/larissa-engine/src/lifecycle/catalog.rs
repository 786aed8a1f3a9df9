use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use larissa_repository::{ModelFolder, Repository, RepositoryError};

use crate::engine::unknown;
use crate::sync::lock;
use crate::{Error, ErrorKind};

/// What the repository held at the last look. Callers who want a newer one share it.
pub(super) struct Catalog {
    repository: Repository,
    latest: Mutex<Arc<Listing>>,
    /// Held during a scan. It has what the last one logged, so that a lasting fault is not logged at every poll.
    told: Mutex<Told>,
}

#[derive(Default)]
pub(super) struct Listing {
    pub(super) models: BTreeMap<String, ModelFolder>,
    /// Why some root could not be read.
    fault: Option<String>,
    /// Whether a model that is not here is really gone.
    pub(super) is_complete: bool,
    began: Option<Instant>,
    is_fixed: bool,
}

#[derive(Default)]
struct Told {
    notes: BTreeSet<String>,
    /// Without their digits, since a port or a request's id may differ at each try.
    faults: BTreeSet<String>,
}

impl Catalog {
    pub(super) fn new(repository: Repository) -> Self {
        Self { repository, latest: Mutex::default(), told: Mutex::default() }
    }

    pub(super) fn is_local(&self) -> bool {
        self.repository.is_local()
    }

    pub(super) fn latest(&self) -> Arc<Listing> {
        Arc::clone(&lock(&self.latest))
    }

    /// From now on it holds these models, and never looks at its repository.
    pub(super) fn fix(&self, models: &[ModelFolder]) {
        let models = models.iter().map(|folder| (folder.name().to_owned(), folder.clone())).collect();
        *lock(&self.latest) = Arc::new(Listing { models, is_fixed: true, ..Listing::default() });
    }

    /// The first look, at which a root that nothing is known of is an error.
    pub(super) fn first(&self) -> Result<Arc<Listing>, RepositoryError> {
        let (listing, error) = self.scan(&mut lock(&self.told));
        error.map_or(Ok(listing), Err)
    }

    /// A listing from a scan that began at `since` or later. It begins no sooner than `spacing` after the last.
    pub(super) fn since(&self, since: Instant, spacing: Duration) -> Arc<Listing> {
        let latest = self.latest();
        if latest.is_fixed || latest.began >= Some(since) {
            return latest;
        }
        std::thread::sleep(latest.began.map_or(Duration::ZERO, |began| spacing.saturating_sub(began.elapsed())));
        let mut told = lock(&self.told);
        Some(self.latest()).filter(|latest| latest.began >= Some(since)).unwrap_or_else(|| self.scan(&mut told).0)
    }

    fn scan(&self, told: &mut Told) -> (Arc<Listing>, Option<RepositoryError>) {
        let (is_first, began) = (self.latest().began.is_none(), Some(Instant::now()));
        let scan = self.repository.scan();
        scan.notes.iter().filter(|note| !told.notes.contains(*note)).for_each(|note| tracing::warn!("{note}"));
        let faults: Vec<_> = scan.errors.iter().chain(&scan.outages).map(ToString::to_string).collect();
        let gist = |fault: &String| fault.replace(|c: char| c.is_ascii_digit(), "");
        if is_first {
            scan.outages.iter().for_each(|outage| tracing::warn!("serving from the cache: {outage}"));
        } else if faults.is_empty() && !told.faults.is_empty() {
            tracing::info!("the repository can be read again");
        } else {
            let news = faults.iter().filter(|fault| !told.faults.contains(&gist(fault)));
            news.for_each(|fault| tracing::error!("the models being served stay as they are: {fault}"));
        }
        *told = Told { notes: scan.notes.into_iter().collect(), faults: faults.iter().map(gist).collect() };

        let models = scan.models.into_iter().map(|folder| (folder.name().to_owned(), folder)).collect();
        let (fault, is_complete) = (faults.into_iter().next(), scan.errors.is_empty());
        let listing = Arc::new(Listing { models, fault, is_complete, began, is_fixed: false });
        *lock(&self.latest) = Arc::clone(&listing);
        (listing, scan.errors.into_iter().next())
    }
}

impl Listing {
    pub(super) fn find(&self, name: &str) -> Result<&ModelFolder, Error> {
        self.models.get(name).ok_or_else(|| match &self.fault {
            Some(fault) => Error::new(ErrorKind::Unavailable, name, fault),
            None => unknown(name, self.models.keys()),
        })
    }
}
