//! The engine, as one of its models sees it.

mod waits;

use std::sync::{Arc, Mutex, Weak};

use larissa_backend::{BackendError, Call, Delivery, Host, Metric, MetricSpec, Responder, Target};
use larissa_config::ModelConfig;

use self::waits::Wait;
pub(crate) use self::waits::Waits;
use crate::engine::Shared;
use crate::serve::Listener;
use crate::sync::lock;
use crate::{Engine, Error, ErrorKind, Lifecycle, Model, Overrides, Request, Submission};

#[derive(Debug)]
pub(crate) struct ModelHost {
    /// Weak, since the engine holds the model that holds this.
    engine: Weak<Shared>,
    caller: String,
}

/// A call's request, which is cancelled only if its caller says so.
#[derive(Default)]
struct Hold {
    submission: Option<Submission>,
    is_cancelled: bool,
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.submission.take().into_iter().for_each(Submission::detach);
    }
}

impl ModelHost {
    pub(crate) fn new(engine: &Engine, caller: &str) -> Self {
        Self { engine: Arc::downgrade(&engine.shared), caller: caller.to_owned() }
    }

    fn engine(&self) -> Result<Engine, Error> {
        let gone = || Error::general(ErrorKind::Unavailable, "the engine is gone");
        self.engine.upgrade().map(|shared| Engine { shared }).ok_or_else(gone)
    }

    fn wait_for(&self, model: &str) -> Result<(Engine, Wait), Error> {
        let engine = self.engine()?;
        let steps = |name: &str| {
            let versions = engine.versions(name).unwrap_or_default();
            versions.iter().flat_map(Model::served_steps).map(str::to_owned).collect()
        };
        let wait = engine.shared.waits.begin(&self.caller, model, steps).map_err(|cycle| {
            Error::new(ErrorKind::InvalidInput, model, format_args!("a model cannot wait for itself: {cycle}"))
        })?;
        Ok((engine, wait))
    }

    fn control(&self, model: &str, change: impl FnOnce(&Lifecycle) -> Result<(), Error>) -> Result<(), BackendError> {
        let (engine, _wait) = self.wait_for(model)?;
        let lifecycle = Lifecycle::of(&engine).unwrap_or_else(|| engine.into());
        Ok(lifecycle.check_control(model).and_then(|()| change(&lifecycle))?)
    }

    fn find(&self, Target { model: name, version, is_stream, .. }: &Target) -> Result<(Model, Wait), Error> {
        let (engine, wait) = self.wait_for(name)?;
        let _held = Lifecycle::of(&engine).map(|lifecycle| lifecycle.demand_here(name)).transpose()?;
        let model = engine.model(name, version.as_deref())?;
        if model.is_decoupled() && !is_stream {
            return Err(Error::new(ErrorKind::Unsupported, name, "it is decoupled, so the call must be too"));
        }
        Ok((model, wait))
    }
}

impl Host for ModelHost {
    fn call(&self, target: &Target, call: Call) {
        let Call { inputs, wanted_outputs, id, parameters, sequence, responder, .. } = call;
        let mut request = Request::new().id(id).sequence(sequence).timeout(target.timeout);
        request.context.parameters = parameters;
        request.inputs.extend(inputs.into_iter().map(|(name, tensor)| (name.to_string(), tensor)));
        request.outputs.extend(wanted_outputs.iter().map(|name| (name.to_string(), None)));
        match self.find(target) {
            Ok((model, wait)) => relay(&model, request, responder, wait),
            Err(error) => responder.finish(Err(error.into())),
        }
    }

    fn is_ready(&self, model: &str, version: Option<&str>) -> bool {
        self.engine().and_then(|engine| engine.main_version(model, version)).is_ok_and(|model| model.is_ready())
    }

    fn load(
        &self,
        model: &str,
        config: Option<ModelConfig>,
        files: Vec<(String, Vec<u8>)>,
    ) -> Result<(), BackendError> {
        let overrides = config.into_iter().fold(Overrides::new(), Overrides::config);
        let overrides = files.into_iter().fold(overrides, |overrides, (path, contents)| overrides.file(path, contents));
        self.control(model, |lifecycle| lifecycle.load_here(model, overrides))
    }

    fn unload(&self, model: &str, with_steps: bool) -> Result<(), BackendError> {
        self.control(model, |lifecycle| {
            lifecycle.unload_here(model, with_steps);
            Ok(())
        })
    }

    fn metric(&self, spec: &MetricSpec) -> Result<Metric, BackendError> {
        self.engine()?.shared.metrics.get(spec)
    }
}

fn relay(model: &Model, request: Request, responder: Responder, wait: Wait) {
    let hold = Arc::new(Mutex::new(Hold::default()));
    let cancelled = Arc::clone(&hold);
    responder.on_cancel(move || {
        let hold = std::mem::replace(&mut *lock(&cancelled), Hold { submission: None, is_cancelled: true });
        drop({ hold }.submission.take());
    });
    // Shared, since a request that is refused drops its listener unheard.
    let (responder, mut in_use) = (Arc::new(Mutex::new(responder)), Some((model.clone(), wait)));
    let listening = Arc::clone(&responder);
    let listener = move |delivery: Delivery<Error>| {
        in_use.take_if(|_| delivery.is_last);
        lock(&listening).forward(delivery.map_error(Into::into));
    };
    match model.start(request, Listener::Many(Box::new(listener))) {
        Ok(submission) => {
            let mut hold = lock(&hold);
            if !hold.is_cancelled {
                hold.submission = Some(submission);
            }
        }
        Err(error) => lock(&responder).forward(Delivery::last(Err(error.into()))),
    }
}
