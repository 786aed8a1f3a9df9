//! Decides how the TorchScript worker is to be had, before anything is downloaded, and then gets it.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use larissa_runtimes::{Error, Installer, Runtime};

use super::compile::compile;
use super::origin::Origin;
use super::source::Source;
use super::worker_cache::WorkerCache;
use super::worker_files::WORKER;
use super::{Flags, tools};
use crate::terminal;

pub(super) enum WorkerPlan {
    Use(PathBuf),
    Build(Source),
}

impl WorkerPlan {
    pub(super) fn new(installer: &Installer, runtime: Runtime, flags: &Flags) -> Result<Self> {
        let origin = Origin::of_this_binary();
        let built = match installer.clone().offline(true).install(runtime) {
            Ok(library) => WorkerCache::new(&library, &origin).find(),
            Err(Error::Offline { .. }) if !flags.offline => None,
            // No tool would help on a platform that has no libtorch.
            Err(error) => return Err(error.into()),
        };
        match (beside_this_binary(), &flags.source) {
            (Some(prebuilt), None) => return Ok(Self::Use(prebuilt)),
            (Some(prebuilt), Some(_)) => terminal::warn(format_args!(
                "warning: the server will start {} for as long as that is there",
                prebuilt.display()
            )),
            (None, _) => {}
        }
        if flags.offline {
            return built.map(Self::Use).with_context(|| {
                format!(
                    "the TorchScript worker is not built for this larissa; run `larissa install {}` while online",
                    runtime.name()
                )
            });
        }
        // A dev build asks cargo every time, since its checkout may have been edited.
        if let Some(built) = built.filter(|_| origin.is_release && flags.source.is_none()) {
            return Ok(Self::Use(built));
        }
        let source = Source::choose(&origin, flags.source.as_deref())?;
        tools::check(&source)?;
        Ok(Self::Build(source))
    }

    /// Returns the worker's path.
    pub(super) fn carry_out(self, main_library: &Path) -> Result<PathBuf> {
        match self {
            Self::Use(worker) => Ok(worker),
            Self::Build(source) => {
                let origin = Origin::of_this_binary();
                let cache = WorkerCache::new(main_library, &origin);
                let _lock = cache.lock()?;
                cache.insert(&compile(&origin, &source, &cache)?)
            }
        }
    }
}

fn beside_this_binary() -> Option<PathBuf> {
    env::current_exe().ok().map(|binary| binary.with_file_name(WORKER)).filter(|worker| worker.is_file())
}
