use std::sync::Mutex;

use larissa_backend::STACK_BYTES;
use larissa_config::closest;
use larissa_repository::RepositoryError;

use super::{ControlMode, Lifecycle, Occasion, Shared, poll};
use crate::sync::lock;

/// Why a [`Lifecycle`] did not start. A model that fails to load is not such a reason.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The repository cannot be read.
    #[error(transparent)]
    Repository(#[from] RepositoryError),
    /// A model that was chosen to load at the start is not in the repository.
    #[error(
        "there is no model {name:?} in the repository{}",
        closest.iter().map(|near| format!("; did you mean {near:?}?")).collect::<String>()
    )]
    #[non_exhaustive]
    UnknownModel {
        /// What was chosen.
        name: String,
        /// A model whose name is like it.
        closest: Option<String>,
    },
    /// The system has no thread to spare.
    #[error("cannot start the thread that polls: {0}")]
    Thread(std::io::Error),
}

impl Lifecycle {
    /// Loads the first models, and then follows the repository if the mode does. Blocks until they have loaded.
    ///
    /// [`Engine::statuses`](crate::Engine::statuses) says how each went.
    pub fn start(&self) -> Result<(), StartError> {
        let shared = &*self.shared;
        let listing = shared.catalog.first()?;
        if let Some(name) = shared.chosen.iter().find(|name| *name != "*" && !listing.models.contains_key(*name)) {
            let closest = closest(name, listing.models.keys().map(String::as_str)).map(str::to_owned);
            return Err(StartError::UnknownModel { name: name.clone(), closest });
        }
        let first: Vec<_> = listing.models.values().filter(|folder| shared.is_chosen(folder.name())).collect();
        first.iter().for_each(|folder| shared.engine.require(&shared.turn(folder.name())));

        let (threads, waiting) = (shared.loads.threads.min(first.len()), Mutex::new(first.into_iter()));
        let next = || lock(&waiting).next().filter(|_| !shared.engine.is_draining());
        let work = || {
            for folder in std::iter::from_fn(next) {
                let _steps = shared.load_steps(folder, Occasion::Start);
                let turn = shared.turn(folder.name());
                if !shared.attempts.has_tried(folder.name()) {
                    _ = shared.load(&turn, folder, Occasion::Start);
                }
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..threads {
                // With fewer threads than asked for, the models still load.
                _ = std::thread::Builder::new().name("loader".into()).stack_size(STACK_BYTES).spawn_scoped(scope, work);
            }
            work();
        });

        if matches!(shared.mode, ControlMode::Poll | ControlMode::OnDemand) {
            *lock(&shared.poller) = Some(poll::spawn(&self.shared).map_err(StartError::Thread)?);
        }
        Ok(())
    }
}

impl Shared {
    /// Whether a model loads without being asked for.
    pub(super) fn is_chosen(&self, name: &str) -> bool {
        let all_by_default = matches!(self.mode, ControlMode::None | ControlMode::Poll);
        (self.chosen.is_empty() && all_by_default) || self.chosen.iter().any(|chosen| chosen == "*" || chosen == name)
    }
}
