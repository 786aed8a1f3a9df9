//! Keeps the models that are loaded on demand within a memory budget.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use crate::sync::lock;
use crate::{Engine, LoadError};

/// What a model takes beyond its files: threads, buffers and its runtime's tables.
const OVERHEAD: u64 = 1 << 20;

/// How long a load waits for the models in its way to fall idle.
const PATIENCE: Duration = Duration::from_secs(10);
const GLANCE: Duration = Duration::from_millis(5);

pub(super) struct Budget {
    limit: u64,
    /// The models that are loaded or loading.
    residents: Mutex<BTreeMap<String, Resident>>,
}

#[derive(Clone, Copy)]
pub(super) struct Resident {
    bytes: u64,
    admitted: SystemTime,
    /// It could not be loaded again from the repository.
    is_pinned: bool,
}

impl Resident {
    pub(super) fn new(file_bytes: u64, is_pinned: bool) -> Self {
        Self { bytes: file_bytes.saturating_add(OVERHEAD), admitted: SystemTime::now(), is_pinned }
    }
}

impl Budget {
    pub(super) fn new(limit: u64) -> Self {
        Self { limit, residents: Mutex::default() }
    }

    pub(super) fn resident(&self, name: &str) -> Option<Resident> {
        lock(&self.residents).get(name).copied()
    }

    pub(super) fn set(&self, name: &str, resident: Option<Resident>) {
        match resident {
            Some(resident) => lock(&self.residents).insert(name.to_owned(), resident),
            None => lock(&self.residents).remove(name),
        };
    }

    /// Counts a model in, in place of its earlier self, once enough others have been evicted.
    pub(super) fn admit(&self, engine: &Engine, name: &str, newcomer: Resident) -> Result<(), LoadError> {
        let no_room = |why: &str| {
            let (needed, limit) = (newcomer.bytes.div_ceil(1 << 20), self.limit >> 20);
            LoadError::NoRoom { reason: format!("it needs {needed} MiB of a memory budget of {limit} MiB{why}") }
        };
        if newcomer.bytes > self.limit {
            return Err(no_room(""));
        }
        let started = Instant::now();
        while !self.try_admit(engine, name, newcomer) {
            if started.elapsed() > PATIENCE {
                return Err(no_room(", and the models that hold the rest are in use"));
            }
            std::thread::sleep(GLANCE);
        }
        Ok(())
    }

    fn try_admit(&self, engine: &Engine, name: &str, newcomer: Resident) -> bool {
        let mut residents = lock(&self.residents);
        let others = || residents.iter().filter(|(other, _)| *other != name);
        let total = others().fold(newcomer.bytes, |total, (_, resident)| total.saturating_add(resident.bytes));
        if total > self.limit {
            let idle = others().filter(|(_, resident)| !resident.is_pinned).filter_map(|(other, resident)| {
                Some((engine.idle_since(other)?.max(resident.admitted), resident.bytes, other.clone()))
            });
            let Some(victims) = least_recently_used(idle.collect(), total - self.limit) else { return false };
            for victim in victims {
                if !engine.evict(&victim) {
                    return false;
                }
                tracing::info!("model {victim:?}: unloaded to make room for {name:?}");
                residents.remove(&victim);
            }
        }
        residents.insert(name.to_owned(), newcomer);
        true
    }
}

/// The longest idle that together free `excess` bytes, or `None` if all of them would not.
fn least_recently_used(mut idle: Vec<(SystemTime, u64, String)>, mut excess: u64) -> Option<Vec<String>> {
    idle.sort();
    let count = 1 + idle.iter().position(|(_, bytes, _)| {
        excess = excess.saturating_sub(*bytes);
        excess == 0
    })?;
    Some(idle.into_iter().take(count).map(|(.., name)| name).collect())
}
