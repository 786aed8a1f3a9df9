use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

/// Makes workers take turns with counted resources. Clones share them.
///
/// A resource has as many units as it was given, or else as the largest [`Claim`] on it needs. Among workers that
/// wait for the same resource, the one that has had the fewest turns for its priority goes first.
///
/// ```
/// let limiter = larissa_scheduler::RateLimiter::new();
/// let (mut first, second) = (limiter.claim([("gpu", 4)], 1)?, limiter.claim([("gpu", 3)], 1)?);
/// let permit = first.acquire();
/// // `second.acquire()` would now block, since 4 + 3 is more than 4.
/// drop(permit);
/// # Ok::<(), larissa_scheduler::ClaimError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct RateLimiter {
    shared: Arc<Shared>,
}

#[derive(Debug, Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

type Needs = Arc<BTreeMap<String, u64>>;

#[derive(Debug, Default)]
struct State {
    resources: BTreeMap<String, Resource>,
    /// By when each is due, and then by claim.
    waiting: BTreeMap<(u64, u64), Needs>,
    /// When the last turn was due. A worker that has been idle starts from here, and so has saved up no turns.
    clock: u64,
    claims_made: u64,
}

#[derive(Debug, Default)]
struct Resource {
    given: Option<u64>,
    /// How many units each claim needs, and which claim that is.
    claims: BTreeSet<(u64, u64)>,
    in_use: u64,
}

/// What one worker needs for each turn.
#[derive(Debug)]
pub struct Claim {
    shared: Arc<Shared>,
    number: u64,
    needs: Needs,
    priority: u64,
    due: u64,
}

/// A turn. Dropping it frees the resources.
#[derive(Debug)]
#[must_use = "dropping a permit ends the turn"]
pub struct Permit {
    shared: Arc<Shared>,
    needs: Needs,
}

/// A claim that could never be met.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it needs {needed} of the resource {resource:?}, and there are only {given}")]
#[non_exhaustive]
pub struct ClaimError {
    /// The resource's name.
    pub resource: String,
    /// The units claimed.
    pub needed: u64,
    /// The units that there are.
    pub given: u64,
}

impl RateLimiter {
    /// No resource has been given a count.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says how many units of a resource there are. Call it before any claim on that resource.
    pub fn provide(&self, resource: impl Into<String>, units: u64) {
        self.shared.lock().resources.entry(resource.into()).or_default().given = Some(units);
    }

    /// Registers a worker. With a priority of 2 it gets half the turns of one with 1, while both wait.
    pub fn claim(
        &self,
        needs: impl IntoIterator<Item = (impl Into<String>, u64)>,
        priority: u32,
    ) -> Result<Claim, ClaimError> {
        let needs: Needs = Arc::new(needs.into_iter().map(|(name, units)| (name.into(), units)).collect());
        let mut state = self.shared.lock();
        for (name, &needed) in needs.iter() {
            if let Some(given) = state.resources.get(name).and_then(|it| it.given).filter(|&given| given < needed) {
                return Err(ClaimError { resource: name.clone(), needed, given });
            }
        }
        state.claims_made += 1;
        let number = state.claims_made;
        for (name, &units) in needs.iter() {
            state.resources.entry(name.clone()).or_default().claims.insert((units, number));
        }
        self.shared.changed.notify_all();
        Ok(Claim { shared: Arc::clone(&self.shared), number, needs, priority: priority.max(1).into(), due: 0 })
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// Nobody passes an earlier worker that wants any of the same, so a large claim cannot starve.
    fn may_go(&self, place: (u64, u64), needs: &Needs) -> bool {
        let is_free = |(name, &units): (&String, &u64)| {
            let Resource { given, claims, in_use } = &self.resources[name];
            in_use.saturating_add(units) <= given.or(claims.last().map(|(most, _)| *most)).unwrap_or(units)
        };
        let mut earlier = self.waiting.range(..place).flat_map(|(_, theirs)| theirs.keys());
        needs.iter().all(is_free) && !earlier.any(|name| needs.contains_key(name))
    }

    fn edit(&mut self, needs: &Needs, change: impl Fn(&mut Resource, u64)) {
        for (name, &units) in needs.iter() {
            self.resources.get_mut(name).into_iter().for_each(|resource| change(resource, units));
        }
    }
}

impl Claim {
    /// Blocks until it is this worker's turn, and its resources are free.
    pub fn acquire(&mut self) -> Permit {
        let mut state = self.shared.lock();
        let place = (self.due.max(state.clock), self.number);
        state.waiting.insert(place, Arc::clone(&self.needs));
        let waited = self.shared.changed.wait_while(state, |state| !state.may_go(place, &self.needs));
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        state.waiting.remove(&place);
        state.edit(&self.needs, |resource, units| resource.in_use += units);
        (state.clock, self.due) = (state.clock.max(place.0), place.0 + self.priority);
        if !state.waiting.is_empty() {
            self.shared.changed.notify_all();
        }
        Permit { shared: Arc::clone(&self.shared), needs: Arc::clone(&self.needs) }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut state = self.shared.lock();
        state.edit(&self.needs, |resource, units| _ = resource.claims.remove(&(units, self.number)));
        state.resources.retain(|_, it| it.given.is_some() || !it.claims.is_empty() || it.in_use > 0);
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut state = self.shared.lock();
        state.edit(&self.needs, |resource, units| resource.in_use -= units);
        if !state.waiting.is_empty() {
            self.shared.changed.notify_all();
        }
    }
}
