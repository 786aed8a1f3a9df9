//! Loading a model for its first request.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_channel::oneshot;

use super::{ControlMode, Lifecycle, Occasion, Shared};
use crate::load::PIPELINE_SUFFIX;
use crate::sync::lock;
use crate::{Error, ErrorKind, LoadError, Model};

/// However many callers ask for models that are not loaded, the repository is scanned for them only this often.
const SCAN_SPACING: Duration = Duration::from_millis(500);

/// The handles keep the model from being evicted before its callers wake.
type Loaded = Result<Arc<[Model]>, Error>;

/// The callers who wait for each model.
pub(super) type Demands = HashMap<String, Vec<oneshot::Sender<Loaded>>>;

impl Lifecycle {
    /// As [`Engine::model`](crate::Engine::model). Under [`ControlMode::OnDemand`], it first loads the model.
    pub async fn model(&self, name: &str, version: Option<&str>) -> Result<Model, Error> {
        if self.shared.mode != ControlMode::OnDemand {
            return self.engine().model(name, version);
        }
        match self.engine().model(name, version) {
            Ok(model) if model.served_steps().next().is_none() => Ok(model),
            // Boxed, so that the future of every request need not have room for it.
            _ => Box::pin(self.demand_with_steps(name, version)).await,
        }
    }

    async fn demand_with_steps(&self, name: &str, version: Option<&str>) -> Result<Model, Error> {
        let mut held = self.demand(name).await?.to_vec();
        let (mut seen, mut next) = (BTreeSet::from([name.to_owned()]), 0);
        while let Some(model) = held.get(next).cloned() {
            for step in model.served_steps().filter(|step| seen.insert((*step).to_owned())).collect::<Vec<_>>() {
                // A step that does not load is reported by the requests that need it.
                held.extend(self.demand(step).await.iter().flat_map(|versions| versions.iter().cloned()));
            }
            next += 1;
        }
        Ok(self.engine().model(name, version)?.holding(held))
    }

    /// Every version of a model, oldest first. Under [`ControlMode::OnDemand`], it first loads the model.
    pub async fn versions(&self, name: &str) -> Result<Vec<Model>, Error> {
        if self.shared.mode == ControlMode::OnDemand {
            return Ok(self.demand(name).await?.to_vec());
        }
        self.engine().versions(name)
    }

    /// Whether a model that is not loaded would be for a request, as far as is known without trying.
    pub fn would_load(&self, name: &str) -> bool {
        let shared = &self.shared;
        let is_ensemble = |model: Model| model.served_steps().next().is_some();
        shared.mode == ControlMode::OnDemand
            && shared.engine.main_version(name, None).map_or(true, is_ensemble)
            && shared.catalog.latest().models.contains_key(name)
            && !shared.attempts.is_paused(name)
    }

    /// On this thread, for a model that may itself be loading on one of the pool's.
    pub(crate) fn demand_here(&self, name: &str) -> Loaded {
        let lacks_steps = |model: Model| model.served_steps().next().is_some() && !model.is_ready();
        if self.shared.mode != ControlMode::OnDemand
            || !self.engine().main_version(name, None).map_or(true, lacks_steps)
        {
            return Ok(Arc::default());
        }
        self.shared.load_on_demand(name)
    }

    async fn demand(&self, name: &str) -> Loaded {
        if let Ok(versions) = self.engine().versions(name) {
            return Ok(versions.into());
        }
        let listing = self.shared.catalog.latest();
        let owner = name.strip_suffix(PIPELINE_SUFFIX).filter(|owner| listing.models.contains_key(*owner));
        if let Some(owner) = owner.filter(|_| !listing.models.contains_key(name)) {
            let _owner = Box::pin(self.demand(owner)).await?;
            return self.engine().versions(name).map(Into::into);
        }
        // A name that is nobody's never takes a loader's time.
        if !listing.models.contains_key(name) {
            let (shared, asked_at) = (Arc::clone(&self.shared), Instant::now());
            let listing = self.shared.scans.run(move || Ok(shared.catalog.since(asked_at, SCAN_SPACING))).await?;
            listing.find(name).map_err(|error| discreet(name, error))?;
        }
        let lost = |_| Err(Error::new(ErrorKind::Unavailable, name, "it could not be loaded just now"));
        self.shared.wait_for(name).await.unwrap_or_else(lost)
    }
}

impl Shared {
    fn wait_for(self: &Arc<Self>, name: &str) -> oneshot::Receiver<Loaded> {
        let (sender, receiver) = oneshot::channel();
        let mut demands = lock(&self.demands);
        let is_first = !demands.contains_key(name);
        let waiting = demands.entry(name.to_owned()).or_default();
        if waiting.len() == waiting.capacity() {
            waiting.retain(|caller| !caller.is_canceled());
        }
        waiting.push(sender);
        drop(demands);
        if is_first {
            let demand = Demand { shared: Arc::clone(self), name: name.to_owned(), outcome: None };
            _ = self.loads.spawn(move || demand.meet());
        }
        receiver
    }

    fn load_on_demand(&self, name: &str) -> Loaded {
        let now = Instant::now();
        let listing = self.catalog.since(now.checked_sub(SCAN_SPACING).unwrap_or(now), Duration::ZERO);
        let _steps = listing.models.get(name).map(|folder| self.load_steps(folder, Occasion::Later));
        let turn = self.turn(name);
        if let Ok(versions) = self.engine.versions(name) {
            return Ok(versions.into());
        }
        let folder = listing.find(name).map_err(|error| discreet(name, error))?;
        let has_just_failed = self.attempts.is_paused(name) && !self.attempts.is_due(name, folder.stamp().ok());
        match (!has_just_failed).then(|| self.load(&turn, folder, Occasion::Later)) {
            Some(Ok(versions)) => Ok(versions.into()),
            Some(Err(error @ LoadError::NoRoom { .. })) => Err(error.for_caller(name)),
            Some(Err(error)) if error.is_passing() => Err(discreet(name, error.for_caller(name))),
            _ => self.engine.versions(name).map(Into::into),
        }
    }
}

/// A store's errors name buckets and hosts, which are for the operator.
fn discreet(name: &str, error: Error) -> Error {
    match error.kind() {
        ErrorKind::Unavailable => {
            Error::new(error.kind(), name, "the repository cannot be read just now; the server's output says why")
        }
        _ => error,
    }
}

/// Tells the callers when it is dropped, so that they hear even of a load that never ran.
struct Demand {
    shared: Arc<Shared>,
    name: String,
    outcome: Option<Loaded>,
}

impl Demand {
    fn meet(mut self) {
        self.outcome = Some(self.shared.load_on_demand(&self.name));
    }
}

impl Drop for Demand {
    fn drop(&mut self) {
        let waiting = lock(&self.shared.demands).remove(&self.name).unwrap_or_default();
        if let Some(outcome) = &self.outcome {
            waiting.into_iter().for_each(|caller| _ = caller.send(outcome.clone()));
        }
    }
}
