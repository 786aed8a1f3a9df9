use std::sync::{Arc, Mutex};
use std::time::Duration;

use larissa_repository::Repository;

use super::budget::Budget;
use super::catalog::Catalog;
use super::pool::Pool;
use super::{Lifecycle, Shared, WeakLifecycle};
use crate::Engine;
use crate::sync::lock;

/// What makes models load and unload after the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ControlMode {
    /// Nothing. Every model loads at the start.
    #[default]
    None,
    /// Changes in the repository. Every model loads at the start.
    Poll,
    /// Calls to [`Lifecycle::load`] and [`Lifecycle::unload`].
    Explicit,
    /// A model's first request, those calls, and changes to a model that is loaded. Idle models make room for others.
    OnDemand,
}

/// Sets up a [`Lifecycle`].
#[derive(Debug)]
#[must_use]
pub struct LifecycleBuilder {
    engine: Engine,
    repository: Repository,
    mode: ControlMode,
    chosen: Vec<String>,
    poll_interval: Option<Duration>,
    threads: usize,
    memory_budget: u64,
}

impl LifecycleBuilder {
    pub(super) fn new(engine: Engine, repository: Repository) -> Self {
        Self {
            engine,
            repository,
            mode: ControlMode::None,
            chosen: Vec::new(),
            poll_interval: None,
            threads: 4,
            memory_budget: u64::MAX,
        }
    }

    /// What makes models load and unload.
    pub fn mode(mut self, mode: ControlMode) -> Self {
        self.mode = mode;
        self
    }

    /// Loads this model, or with `*` all, at the start. Once one is chosen, no other is loaded without being asked for.
    pub fn load_at_start(mut self, name: impl Into<String>) -> Self {
        self.chosen.push(name.into());
        self
    }

    /// The pause between looks at the repository, in the modes that follow it.
    ///
    /// By default it is 15 seconds, and under [`ControlMode::Poll`] as little as a quarter of one for local folders.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.poll_interval = Some(interval.max(Duration::from_millis(1)));
        self
    }

    /// How many models load at once. 4 by default.
    pub fn load_threads(mut self, threads: usize) -> Self {
        self.threads = threads.max(1);
        self
    }

    /// How many bytes the models may take under [`ControlMode::OnDemand`]. By default there is no limit.
    ///
    /// A model counts as the size of its files, and 1 MiB more.
    pub fn memory_budget(mut self, bytes: u64) -> Self {
        self.memory_budget = bytes;
        self
    }

    /// Nothing is read or loaded until it is [started](Lifecycle::start).
    pub fn build(self) -> Lifecycle {
        let shared = Shared {
            engine: self.engine,
            catalog: Catalog::new(self.repository),
            mode: self.mode,
            chosen: self.chosen,
            poll_interval: self.poll_interval,
            loads: Pool::new("loader", self.threads),
            scans: Pool::new("scanner", 2),
            attempts: Default::default(),
            budget: Budget::new(if self.mode == ControlMode::OnDemand { self.memory_budget } else { u64::MAX }),
            demands: Mutex::default(),
            for_ensembles: Mutex::default(),
            poller: Mutex::default(),
        };
        let shared = Arc::new(shared);
        if matches!(self.mode, ControlMode::Explicit | ControlMode::OnDemand) {
            *lock(&shared.engine.shared.lifecycle) = WeakLifecycle(Arc::downgrade(&shared));
        }
        Lifecycle { shared }
    }
}
