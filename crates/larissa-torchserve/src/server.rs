use std::fmt;
use std::sync::Arc;

use http::HeaderMap;
use larissa_api::Api;

use crate::fault::Fault;
use crate::meters::Statuses;
use crate::prediction::{Answers, Prediction};
use crate::registry::{Registration, Registry};
use crate::tokens::{self, Scope, Tokens};
use crate::{Settings, SettingsError, TorchServeGrpc, TorchServeHttp};

/// Which of TorchServe's APIs a service answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Port {
    /// Predictions and health.
    Inference,
    /// Listing, registering and scaling.
    Management,
    /// Both, as when their addresses are the same.
    Both,
}

/// A model store's archives, on an engine. Clones share them.
#[derive(Clone)]
pub struct TorchServe {
    pub(crate) api: Api,
    pub(crate) registry: Arc<Registry>,
    pub(crate) tokens: Option<Arc<Tokens>>,
    pub(crate) statuses: Arc<Statuses>,
}

impl TorchServe {
    /// Unless the settings turn tokens off, this writes `key_file.json` into the working directory.
    pub fn new(api: Api, settings: Settings) -> Result<Self, SettingsError> {
        let tokens = settings.token_life.map(Tokens::create).transpose().map_err(|error| {
            SettingsError::new(
                tokens::FILE,
                format_args!("cannot write it: {error}; start in another folder, or pass --disable-token-auth"),
            )
        })?;
        let (statuses, registry) = (Statuses::new(api.engine()), Registry::new(api.engine().clone(), settings));
        Ok(Self { api, registry: registry.into(), tokens: tokens.map(Arc::new), statuses: statuses.into() })
    }

    /// Registers the models that the settings name, and blocks until their workers have started.
    ///
    /// The error lists those that failed. The others are served all the same.
    pub fn load_start_up_models(&self) -> Result<(), SettingsError> {
        let mut failures = Vec::new();
        let register = |asked: &Registration| {
            let outcome = self.registry.register(&Registration { is_from_start_up: true, ..asked.clone() });
            outcome.map_err(|fault| failures.push(fault.message)).ok()
        };
        // One at a time, since the first version of a model is its default.
        let entries: Vec<_> = self.registry.settings.start_up.iter().filter_map(register).collect();
        for entries in entries.chunks(4) {
            std::thread::scope(|scope| {
                let starting: Vec<_> = entries.iter().map(|entry| scope.spawn(|| entry.scale())).collect();
                failures.extend(starting.into_iter().filter_map(|it| Some(it.join().ok()?.err()?.message)));
            });
        }
        if failures.is_empty() {
            Ok(())
        } else {
            Err(SettingsError::new("not every model started", failures.join("\n")))
        }
    }

    /// The REST API. What it has no route for, such as V2's metadata, goes to `others`, behind the same tokens.
    pub fn http<S>(&self, port: Port, others: S) -> TorchServeHttp<S> {
        TorchServeHttp::of_store(self.clone(), port, others)
    }

    /// The gRPC API.
    pub fn grpc(&self, port: Port) -> TorchServeGrpc {
        TorchServeGrpc::new(self.clone(), port)
    }

    pub(crate) fn authorise(&self, scope: Scope, headers: &HeaderMap) -> Result<(), Fault> {
        self.tokens.as_ref().map_or(Ok(()), |tokens| tokens.check(scope, headers))
    }

    pub(crate) fn is_healthy(&self) -> bool {
        !self.api.engine().is_draining() && self.registry.defaults().iter().all(|entry| entry.is_healthy())
    }

    pub(crate) fn predict(
        &self,
        name: &str,
        version: Option<&str>,
        prediction: Prediction<'_>,
    ) -> Result<Answers, Fault> {
        let entry = self.registry.find(name, version)?;
        let trace = entry.meters[usize::from(version.is_some())].count();
        let trace = self.api.trace_for(prediction.headers).into_iter().fold(trace, larissa_engine::Trace::and);
        prediction.start(&entry.model, Some(trace), self.registry.settings.max_response_bytes)
    }
}

impl fmt::Debug for TorchServe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TorchServe").field("store", &self.registry.settings.store).finish_non_exhaustive()
    }
}

impl Port {
    pub(crate) fn serves(self, scope: Scope) -> bool {
        self == Self::Both || (self == Self::Inference) == (scope == Scope::Inference)
    }
}
