//! Follows changes in the repository.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use larissa_repository::{ModelFolder, Stamp};

use super::catalog::Listing;
use super::{ControlMode, Occasion, Shared};
use crate::sync::lock;

/// How long a model's files must stay the same before a change is acted on, so that a copy can finish.
const SETTLING: Duration = Duration::from_secs(1);

/// Unless an interval is given, local folders are looked at as often as takes a hundredth of the time, within these.
const QUICKEST: Duration = Duration::from_millis(250);
const SLOWEST: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    Files(Option<Stamp>),
    Gone,
}

/// The models whose changes are queued or under way.
type Busy = Arc<Mutex<BTreeSet<String>>>;

/// The thread ends when the sender is dropped.
pub(super) fn spawn(shared: &Arc<Shared>) -> std::io::Result<mpsc::Sender<()>> {
    let (stop, stopped) = mpsc::channel();
    let (weak, chosen) = (Arc::downgrade(shared), shared.poll_interval);
    let is_cheap = shared.mode == ControlMode::Poll && shared.catalog.is_local();
    let interval =
        move |look: Duration| chosen.unwrap_or(if is_cheap { (look * 100).clamp(QUICKEST, SLOWEST) } else { SLOWEST });
    let after = move |pause| {
        let has_passed = stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout);
        weak.upgrade().filter(|shared| has_passed && !shared.engine.is_draining())
    };
    std::thread::Builder::new().name("poller".into()).spawn(move || {
        let (busy, mut seen) = (Busy::default(), BTreeMap::new());
        let mut pause = interval(Duration::ZERO);
        let mut quickest_lately = SLOWEST;
        while let Some(shared) = after(pause) {
            let began = Instant::now();
            let (settled, unsettled): (BTreeMap<_, _>, BTreeMap<_, _>) =
                shared.changes(&busy).into_iter().partition(|(name, change)| seen.get(name) == Some(change));
            settled.into_iter().for_each(|(name, change)| shared.queue(name, change, &busy));
            // Files that never settle must not make every poll a quick one.
            let is_news = unsettled.keys().any(|name| !seen.contains_key(name));
            // One look that had to wait for a processor says little of the next.
            quickest_lately = began.elapsed().min(quickest_lately * 2);
            let usual = interval(quickest_lately);
            pause = if is_news { chosen.map_or(SETTLING, |chosen| chosen.min(SETTLING)) } else { usual };
            seen = unsettled;
        }
    })?;
    Ok(stop)
}

impl Shared {
    fn changes(&self, busy: &Busy) -> Vec<(String, Change)> {
        let listing = self.catalog.since(Instant::now(), Duration::ZERO);
        let mut names: BTreeSet<_> = self.attempts.followed().into_iter().collect();
        if self.mode == ControlMode::Poll {
            names.extend(listing.models.keys().filter(|name| self.is_chosen(name)).cloned());
        }
        names.retain(|name| !lock(busy).contains(name));
        names.into_iter().filter_map(|name| self.change_of(&name, &listing).map(|change| (name, change))).collect()
    }

    fn change_of(&self, name: &str, listing: &Listing) -> Option<Change> {
        let is_followed = |folder: &ModelFolder| {
            folder.outage().is_none() && (self.mode == ControlMode::Poll || self.engine.is_serving(name))
        };
        match listing.models.get(name) {
            _ if self.attempts.is_override(name) => None,
            None => listing.is_complete.then_some(Change::Gone),
            Some(folder) if is_followed(folder) => {
                let stamp = folder.stamp().ok();
                self.attempts.is_due(name, stamp).then_some(Change::Files(stamp))
            }
            Some(_) => None,
        }
    }

    fn queue(self: &Arc<Self>, name: String, change: Change, busy: &Busy) {
        lock(busy).insert(name.clone());
        let (shared, claim) = (Arc::clone(self), Claim { name, busy: Arc::clone(busy) });
        // What is refused here is seen again by the next poll.
        _ = self.loads.spawn(move || shared.apply(&claim, change));
    }

    fn apply(&self, Claim { name, .. }: &Claim, change: Change) {
        let _steps = self.catalog.latest().models.get(name).map(|folder| self.load_steps(folder, Occasion::Later));
        let (turn, listing) = (self.turn(name), self.catalog.latest());
        // The wait for a thread may have been long.
        if self.engine.is_draining() || self.change_of(name, &listing) != Some(change) {
            return;
        }
        match listing.models.get(name) {
            Some(folder) => _ = self.load(&turn, folder, Occasion::Later),
            None => self.unload(&turn),
        }
    }
}

struct Claim {
    name: String,
    busy: Busy,
}

impl Drop for Claim {
    fn drop(&mut self) {
        lock(&self.busy).remove(&self.name);
    }
}
