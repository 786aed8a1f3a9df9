use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use larissa_backend::Device;
use larissa_config::ModelConfig;

use super::remains::Remains;
use super::{Core, Crew, InstanceStatus, Listener, Responses, Submission};
use crate::contract::Contract;
use crate::load::{MAX_INSTANCES, Origin};
use crate::{Error, ErrorKind, Request, Response, Statistics};

/// One loaded version of a model. It stays loaded for as long as the engine or any clone of this handle holds it.
#[derive(Clone)]
pub struct Model {
    running: Arc<Running>,
    /// The running config, with the choice of versions, which can change without a reload.
    config: Arc<ModelConfig>,
    /// Steps that were loaded on demand, and must not be evicted before this handle is used.
    _steps: Option<Arc<[Model]>>,
}

struct Running {
    core: Arc<Core>,
    crew: Crew,
}

impl Model {
    pub(crate) fn new(core: Arc<Core>, crew: Crew) -> Self {
        let config = Arc::clone(&core.config);
        Self { running: Arc::new(Running { core, crew }), config, _steps: None }
    }

    /// The model's name.
    pub fn name(&self) -> &str {
        &self.config().name
    }

    /// Which version this is.
    pub fn version(&self) -> &str {
        &self.running.core.version
    }

    /// Its config, with every default filled in.
    pub fn config(&self) -> &ModelConfig {
        &self.config
    }

    /// The devices that its instances are on. An ensemble has none.
    pub fn devices(&self) -> &[Device] {
        &self.running.core.devices
    }

    /// Its instances, in the order of their numbers.
    pub fn instances(&self) -> Vec<InstanceStatus> {
        self.running.crew.statuses()
    }

    /// Starts or stops instances of a [deployed](crate::Engine::deploy) version, and blocks until it has this many.
    ///
    /// The others go on serving, and one that is stopped finishes its batch. With none, requests are refused. If a new
    /// one fails to start, the count stays as it was.
    pub fn scale(&self, instances: usize) -> Result<(), Error> {
        let Running { core, crew } = &*self.running;
        if instances > MAX_INSTANCES {
            let why = format_args!("it can have at most {MAX_INSTANCES} instances, not {instances}");
            return Err(Error::new(ErrorKind::InvalidInput, self.name(), why));
        }
        let is_fixed =
            || Error::new(ErrorKind::Unsupported, self.name(), "its config decides how many instances it has");
        crew.scale(core, instances).ok_or_else(is_fixed)?.map_err(|error| Error::from_backend(self.name(), &error))
    }

    /// Whether its config lists no tensors, and its backend takes any.
    pub fn takes_any_tensors(&self) -> bool {
        self.contract().is_open
    }

    /// Whether some instance could run a batch now, in each step if it is an ensemble.
    ///
    /// While a worker restarts none can, and requests wait.
    pub fn is_ready(&self) -> bool {
        self.readiness().is_ok()
    }

    /// As [`is_ready`](Self::is_ready), with the reason.
    pub fn readiness(&self) -> Result<(), Error> {
        let is_down = |model: &Self| {
            let why = match model.is_dormant() {
                true => "it has no workers",
                false => "its worker is being restarted, or says that it is not ready",
            };
            (!model.is_up()).then(|| Error::new(ErrorKind::Unavailable, model.name(), why))
        };
        self.search(&mut Vec::new(), &is_down)?.map_or(Ok(()), Err)
    }

    /// Whether it answers a request any number of times, so that it needs [`stream`](Self::stream).
    pub fn is_decoupled(&self) -> bool {
        self.running.core.is_decoupled
    }

    /// What it has done so far. A request is counted before its caller gets the answer.
    pub fn statistics(&self) -> Statistics {
        let core = &self.running.core;
        Statistics { queued: core.scheduler.queued(), ..core.outbox.statistics() }
    }

    /// Queues a request at once, and waits for its answer under any executor. Dropping the future cancels it.
    pub fn infer(&self, request: Request) -> impl Future<Output = Result<Response, Error>> + Send + use<> {
        let (sender, receiver) = futures_channel::oneshot::channel();
        let submitted = self.submit(request, |outcome| _ = sender.send(outcome));
        async move {
            let submission = submitted?;
            let Ok(outcome) = receiver.await else { return Err(submission.lost()) };
            submission.detach();
            outcome
        }
    }

    /// As [`infer`](Self::infer), but it blocks this thread. Do not call it from a task, or from a reply.
    pub fn infer_blocking(&self, request: Request) -> Result<Response, Error> {
        let (sender, receiver) = std::sync::mpsc::sync_channel(1);
        let submission = self.submit(request, move |outcome| _ = sender.send(outcome))?;
        let outcome = receiver.recv().map_err(|_| submission.lost())?;
        submission.detach();
        outcome
    }

    /// As [`infer`](Self::infer), but it starts when it is first polled, and may run a batch inside a poll, where that
    /// should take under a quarter of a millisecond. That halves the latency of a very small model.
    pub async fn infer_in_place(&self, request: Request) -> Result<Response, Error> {
        let (sender, mut receiver) = futures_channel::oneshot::channel();
        let listener = self.answering_once(|outcome| _ = sender.send(outcome))?;
        let submission = self.running.core.start(request, listener, true)?;
        let outcome = match submission.help(|| receiver.try_recv().ok().flatten()).await {
            Some(outcome) => outcome,
            None => receiver.await.map_err(|_| submission.lost())?,
        };
        submission.detach();
        outcome
    }

    /// Queues a request. Unless this fails or the request is cancelled, `reply` is called once.
    ///
    /// `reply` should be quick, because an instance waits for it. It may be called before this returns. Under
    /// `preserve_ordering`, replies are called in the order of submission.
    pub fn submit(
        &self,
        request: Request,
        reply: impl FnOnce(Result<Response, Error>) + Send + 'static,
    ) -> Result<Submission, Error> {
        self.start(request, self.answering_once(reply)?)
    }

    fn answering_once(&self, reply: impl FnOnce(Result<Response, Error>) + Send + 'static) -> Result<Listener, Error> {
        if self.is_decoupled() {
            let why = "it is decoupled, and answers any number of times; call it on a stream";
            return Err(Error::new(ErrorKind::Unsupported, self.name(), why));
        }
        Ok(Listener::Once(Box::new(reply)))
    }

    /// Queues a request at once, for a model of any kind. Dropping the stream cancels it.
    pub fn stream(&self, request: Request) -> Result<Responses, Error> {
        Responses::start(self, request)
    }

    pub(crate) fn start(&self, request: Request, listener: Listener) -> Result<Submission, Error> {
        self.running.core.start(request, listener, false)
    }

    /// Whether its own instances are, whatever its steps'.
    pub(crate) fn is_up(&self) -> bool {
        self.running.core.plan.is_some() || self.running.crew.is_up()
    }

    pub(crate) fn is_dormant(&self) -> bool {
        self.running.crew.is_dormant()
    }

    /// Whether it has a step of this name, at any depth.
    pub(crate) fn contains(&self, step: &str) -> bool {
        let has_it = |model: &Self| model.served_steps().any(|name| name == step).then_some(());
        self.search(&mut Vec::new(), &has_it).is_ok_and(|found| found.is_some())
    }

    /// Whether it or any of its steps has `sequence_batching`.
    pub fn keeps_state(&self) -> bool {
        let has_it = |model: &Self| model.config.sequence_batching.as_ref().map(drop);
        self.search(&mut Vec::new(), &has_it).is_ok_and(|found| found.is_some())
    }

    pub(crate) fn served_steps(&self) -> impl Iterator<Item = &str> {
        self.running.core.plan.iter().flat_map(|plan| plan.served_steps())
    }

    /// Looks at it, and then at each of its steps once. Fails at one that is not loaded.
    fn search<T>(&self, seen: &mut Vec<u64>, look: &impl Fn(&Self) -> Option<T>) -> Result<Option<T>, Error> {
        let (core, found) = (&self.running.core, look(self));
        let Some(plan) = core.plan.as_ref().filter(|_| found.is_none() && !seen.contains(&core.id)) else {
            return Ok(found);
        };
        seen.push(core.id);
        plan.models(self.name()).find_map(|step| step.and_then(|step| step.search(seen, look)).transpose()).transpose()
    }

    pub(crate) fn holding(self, steps: Vec<Self>) -> Self {
        Self { _steps: Some(steps.into()), ..self }
    }

    pub(crate) fn contract(&self) -> &Contract {
        &self.running.core.contract
    }

    pub(crate) fn labels(&self, output: &str) -> Option<Arc<[String]>> {
        let (place, own) = self.contract().labels(output)?;
        let plan = self.running.core.plan.as_ref().filter(|_| own.is_empty());
        plan.map_or_else(|| Some(Arc::clone(own)), |plan| plan.labels(place, |_| None))
    }

    pub(crate) fn origin(&self) -> &Origin {
        &self.running.core.origin
    }

    /// The same instances, under another config.
    pub(crate) fn shown_with(&self, config: ModelConfig) -> Self {
        Self { config: config.into(), ..self.clone() }
    }

    pub(crate) fn shares_instances_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.running, &other.running)
    }

    /// Whether this is the only handle, and nothing waits.
    pub(crate) fn is_idle(&self) -> bool {
        Arc::strong_count(&self.running) == 1 && self.running.core.scheduler.queued() == 0
    }

    pub(crate) fn hurry_to_exit(&self) {
        self.running.core.is_leaving.store(true, Ordering::Relaxed);
        self.running.core.scheduler.hurry();
    }

    /// Gives up this handle. Others keep working, but no batch waits for company that will not come.
    pub(crate) fn retire(self) -> Remains {
        self.running.core.scheduler.hurry();
        Remains::new(&self.running.core, self.running.crew.take_threads())
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("name", &self.name()).field("version", &self.version()).finish()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.core.scheduler.close();
    }
}
