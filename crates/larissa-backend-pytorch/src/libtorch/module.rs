//! A loaded module, which never lets the JIT's optimiser fail a call.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use larissa_backend::BackendError;
use tch::{Device, IValue};

use super::jit::Script;
use super::shim::Scope;
use super::{explain, results};
use crate::outputs::Returned;
use crate::settings::Settings;
use crate::value::Value;

pub(super) struct Module {
    name: String,
    device: Device,
    settings: Settings,
    plain: Script,
    /// libtorch keeps an optimised graph for good, so there is a way back only if a twin is optimised instead.
    twin: Option<Script>,
    optimiser_failed: AtomicBool,
}

impl Module {
    pub(super) fn load(name: &str, file: &Path, device: Device, settings: Settings) -> Result<Self, BackendError> {
        let plain = Script::load(file, device).map_err(|error| {
            BackendError::internal(format_args!("libtorch cannot load {}: {}", file.display(), explain(error)))
        })?;
        let twin = settings.optimise.then(|| plain.twin().inspect_err(|error| warn_unoptimised(name, error)));
        let twin = twin.and_then(Result::ok);
        Ok(Self { name: name.to_owned(), device, settings, plain, twin, optimiser_failed: AtomicBool::new(false) })
    }

    /// `read` takes what it wants from the result. It counts as part of the run, since CUDA reports errors late.
    pub(super) fn run<T>(
        &self,
        arguments: &[Value],
        read: impl Fn(&[Returned<IValue>]) -> Result<T, BackendError>,
    ) -> Result<T, BackendError> {
        let attempt = |script: &Script, optimise| {
            let _scope = Scope::enter(&self.settings.switches, optimise, self.device)?;
            let mut returned = Vec::new();
            results::flatten(script.forward(arguments, self.device).map_err(explain)?, None, &mut returned);
            read(&returned)
        };
        let Some(twin) = self.twin.as_ref().filter(|_| !self.optimiser_failed.load(Ordering::Relaxed)) else {
            return attempt(&self.plain, false);
        };
        attempt(twin, true).or_else(|error| {
            let answer = attempt(&self.plain, false)?;
            if !self.optimiser_failed.swap(true, Ordering::Relaxed) {
                warn_unoptimised(&self.name, &error);
            }
            Ok(answer)
        })
    }
}

fn warn_unoptimised(name: &str, error: &BackendError) {
    tracing::warn!("model {name:?} runs unoptimised from now on, because JIT optimisation failed: {error}");
}
