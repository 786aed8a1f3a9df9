//! The trace extension: which requests are timed, and where their times go.

mod file;
mod settings;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use larissa_engine::Trace;

use self::file::TraceFile;
use self::settings::Layer;
pub use self::settings::TraceSettings;
use crate::{Api, ApiError, Status};

#[derive(Default)]
pub(crate) struct Tracer {
    /// Spares requests the lock.
    is_on_anywhere: AtomicBool,
    state: Mutex<State>,
    file: Option<(String, Arc<Mutex<TraceFile>>)>,
}

#[derive(Default)]
struct State {
    at_start: Layer,
    server: Scope,
    models: BTreeMap<String, Scope>,
}

#[derive(Default)]
struct Scope {
    layer: Layer,
    requests_seen: u64,
}

impl Api {
    /// Writes traces to this file, which is emptied now. `settings` are those that clearing one goes back to.
    pub fn traces(mut self, file: Option<PathBuf>, settings: &TraceSettings) -> Result<Self, ApiError> {
        let open = |path: PathBuf| {
            let shown = path.display().to_string();
            let unwritable = |error| ApiError::new(Status::Internal, format_args!("cannot write {shown}: {error}"));
            let file = TraceFile::create(path).map_err(unwritable)?;
            Ok::<_, ApiError>((shown, Arc::new(Mutex::new(file))))
        };
        let tracer = Tracer { file: file.map(open).transpose()?, ..Tracer::default() };
        let at_start = tracer.checked(Layer::default(), settings)?;
        lock(&tracer.state).at_start = at_start;
        tracer.is_on_anywhere.store(at_start.is_on == Some(true), Ordering::Relaxed);
        self.tracer = tracer.into();
        Ok(self)
    }

    /// Makes all of these changes or none, for one model or with `None` for the server, and returns what now applies.
    pub fn update_trace_settings(
        &self,
        model: Option<&str>,
        changes: &TraceSettings,
    ) -> Result<TraceSettings, ApiError> {
        if let Some(name) = model.filter(|name| !self.lifecycle.would_load(name)) {
            self.engine().versions(name)?;
        }
        let tracer = &self.tracer;
        let mut state = lock(&tracer.state);
        if !changes.is_empty() {
            let scope = match model {
                Some(name) => state.models.entry(name.to_owned()).or_default(),
                None => &mut state.server,
            };
            scope.layer = tracer.checked(scope.layer, changes)?;
        }
        let mut all = state.models.keys().map(|name| Some(&**name)).chain([None]);
        tracer.is_on_anywhere.store(all.any(|model| state.applying(model).is_on == Some(true)), Ordering::Relaxed);
        Ok(state.applying(model).shown(tracer.file.as_ref().map(|(path, _)| path.clone()).unwrap_or_default()))
    }
}

impl Tracer {
    /// A trace, if this request to this model is one of those to be timed.
    pub(crate) fn sample(&self, model: &str) -> Option<Trace> {
        let (_, file) = self.file.as_ref().filter(|_| self.is_on_anywhere.load(Ordering::Relaxed))?;
        let mut state = lock(&self.state);
        let applying = Some(state.applying(Some(model))).filter(|it| it.is_on == Some(true) && it.count != Some(0))?;
        let seen = &mut state.scope_that_sets(model, |layer| layer.rate.is_some()).requests_seen;
        *seen += 1;
        seen.checked_rem(applying.rate?).filter(|&rest| rest == 0)?;
        if let Some(left @ 1..) = applying.count {
            state.scope_that_sets(model, |layer| layer.count.is_some()).layer.count = Some(left - 1);
        }
        let file = Arc::clone(file);
        Some(Trace::new(move |span| lock(&file).record(span, applying.per_file.unwrap_or(0))))
    }

    fn checked(&self, layer: Layer, changes: &TraceSettings) -> Result<Layer, ApiError> {
        let changed = layer.changed(changes)?;
        if changed.is_on == Some(true) && self.file.is_none() {
            let why = "trace_level: there is nowhere to write traces; start with --trace-config=triton,file=PATH";
            return Err(ApiError::new(Status::InvalidArgument, why));
        }
        Ok(changed)
    }
}

impl State {
    fn applying(&self, model: Option<&str>) -> Layer {
        let own = model.and_then(|name| self.models.get(name)).map(|scope| scope.layer).unwrap_or_default();
        own.over(self.server.layer).over(self.at_start).over(Layer::DEFAULTS)
    }

    fn scope_that_sets(&mut self, model: &str, is_set: impl Fn(&Layer) -> bool) -> &mut Scope {
        self.models.get_mut(model).filter(|scope| is_set(&scope.layer)).unwrap_or(&mut self.server)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
