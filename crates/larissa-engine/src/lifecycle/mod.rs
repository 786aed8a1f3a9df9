//! Decides when models load and unload.

mod attempts;
mod budget;
mod builder;
mod catalog;
mod control;
mod demand;
mod poll;
mod pool;
mod start;
mod steps;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use larissa_repository::{ModelFolder, Repository};

use self::budget::Resident;
pub use self::builder::{ControlMode, LifecycleBuilder};
pub use self::control::Overrides;
pub use self::start::StartError;
use crate::sync::lock;
use crate::table::Turn;
use crate::{Engine, LoadError, Model};

/// Keeps an engine in step with a repository. Clones share both.
///
/// Its futures work under any executor, since the blocking is done on threads of its own.
///
/// ```no_run
/// # async fn example(engine: larissa_engine::Engine) -> Result<(), Box<dyn std::error::Error>> {
/// use larissa_engine::{ControlMode, Lifecycle, Repository};
///
/// let lifecycle = Lifecycle::builder(engine, Repository::new().path("models"))
///     .mode(ControlMode::OnDemand)
///     .memory_budget(2 << 30)
///     .build();
/// lifecycle.start()?;
/// let model = lifecycle.model("resnet", Some("stable")).await?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Lifecycle {
    shared: Arc<Shared>,
}

#[derive(Default)]
pub(crate) struct WeakLifecycle(Weak<Shared>);

struct Shared {
    engine: Engine,
    catalog: catalog::Catalog,
    mode: ControlMode,
    chosen: Vec<String>,
    poll_interval: Option<Duration>,
    loads: pool::Pool,
    /// Apart from the loads, so that a long one does not hold up the index.
    scans: pool::Pool,
    attempts: attempts::Attempts,
    budget: budget::Budget,
    demands: Mutex<demand::Demands>,
    /// The models that were loaded only as steps of ensembles.
    for_ensembles: Mutex<BTreeSet<String>>,
    /// Dropping it ends the thread that polls.
    poller: Mutex<Option<std::sync::mpsc::Sender<()>>>,
}

/// Why a model is being loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    Start,
    Later,
    Override,
}

impl Lifecycle {
    /// By default every model loads at the start, and nothing changes afterwards.
    pub fn builder(engine: Engine, repository: Repository) -> LifecycleBuilder {
        LifecycleBuilder::new(engine, repository)
    }

    /// The engine that it loads models into.
    pub fn engine(&self) -> &Engine {
        &self.shared.engine
    }

    /// The one that lets callers load this engine's models.
    pub(crate) fn of(engine: &Engine) -> Option<Self> {
        lock(&engine.shared.lifecycle).0.upgrade().map(|shared| Self { shared })
    }
}

impl fmt::Debug for Lifecycle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lifecycle")
            .field("mode", &self.shared.mode)
            .field("engine", self.engine())
            .finish_non_exhaustive()
    }
}

/// For an engine whose owner loads the models.
impl From<Engine> for Lifecycle {
    fn from(engine: Engine) -> Self {
        Self::builder(engine, Repository::new()).build()
    }
}

impl Shared {
    fn turn<'a>(&'a self, name: &'a str) -> Turn<'a> {
        self.engine.shared.turns.take(name)
    }

    fn load(&self, turn: &Turn<'_>, folder: &ModelFolder, occasion: Occasion) -> Result<Vec<Model>, LoadError> {
        let (name, is_override) = (turn.name, occasion == Occasion::Override);
        let (stamp, earlier) = (folder.stamp().ok(), self.budget.resident(name));
        let mut is_ensemble = false;
        let outcome = self.engine.replace(turn, folder, |source| {
            let steps = steps::steps_in(source);
            is_ensemble = !steps.is_empty();
            self.refuse_cycle(name, &steps)?;
            self.budget.admit(&self.engine, name, Resident::new(source.bytes(), is_override))
        });
        match &outcome {
            Ok((_, changed)) => {
                self.attempts.record(name, stamp, is_override, None);
                if *changed {
                    self.attempts.wake_ensembles();
                }
            }
            Err(error) => {
                self.budget.set(name, earlier);
                if !is_override {
                    self.attempts.record(name, stamp, self.attempts.is_override(name), Some(error));
                }
                if is_ensemble {
                    self.attempts.await_steps(name);
                }
            }
        }
        match &outcome {
            // Whoever starts a lifecycle reports on all its models at once.
            _ if occasion == Occasion::Start => {
                tracing::debug!("model {name:?}: {}", if outcome.is_ok() { "loaded" } else { "failed to load" });
            }
            Ok((models, true)) => {
                let versions: Vec<_> = models.iter().map(Model::version).collect();
                tracing::info!("model {name:?}: now serving version {}", versions.join(", "));
            }
            Ok(_) => tracing::debug!("model {name:?}: no version has changed"),
            Err(error) if self.engine.is_serving(name) => {
                tracing::error!("model {name:?} stays as it was, because it failed to reload: {error}");
            }
            Err(error) => tracing::error!("model {name:?} failed to load: {error}"),
        }
        outcome.map(|(models, _)| models)
    }

    fn unload(&self, turn: &Turn<'_>) {
        if self.engine.withdraw(turn) {
            tracing::info!("model {:?}: unloaded", turn.name);
        }
        self.budget.set(turn.name, None);
        self.attempts.forget(turn.name);
        lock(&self.for_ensembles).remove(turn.name);
        self.forget_unless_listed(turn);
    }

    /// Names that callers make up must not pile up in the index.
    fn forget_unless_listed(&self, turn: &Turn<'_>) {
        if !self.catalog.latest().models.contains_key(turn.name) {
            self.engine.forget(turn);
        }
    }
}
