use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::thread::JoinHandle;
use std::time::Instant;

use larissa_backend::Device;
use larissa_config::ModelConfig;
use larissa_scheduler::{DynamicBatcher, Scheduler, Ticket};

use super::job::Job;
use super::outbox::Outbox;
use super::queue::{batching_options, merges_requests};
use super::remains::Remains;
use crate::builder::Settings;
use crate::contract::Contract;
use crate::load::Origin;
use crate::sync::lock;
use crate::{Error, ErrorKind, Request, Response, Statistics};

/// One loaded version of a model. It stays loaded for as long as the engine or any clone of this handle holds it.
#[derive(Clone)]
pub struct Model {
    running: Arc<Running>,
    /// The running config, with the choice of versions, which can change without a reload.
    config: Arc<ModelConfig>,
}

struct Running {
    core: Arc<Core>,
    threads: Mutex<Vec<JoinHandle<()>>>,
    /// Weak, so that weights are freed on an instance's thread and never on a caller's.
    weights: Vec<Weak<dyn larissa_backend::Model>>,
}

/// What a model's handles and its instances' threads share.
pub(crate) struct Core {
    pub(super) config: Arc<ModelConfig>,
    version: String,
    devices: Vec<Device>,
    pub(super) contract: Contract,
    pub(super) scheduler: Scheduler<DynamicBatcher<Job>>,
    pub(super) outbox: Arc<Outbox>,
    origin: Origin,
    /// The process is about to exit.
    pub(super) is_leaving: AtomicBool,
}

impl Core {
    pub(crate) fn new(
        config: ModelConfig,
        version: String,
        origin: Origin,
        devices: Vec<Device>,
        contract: Contract,
        settings: &Settings,
    ) -> Self {
        let in_order = config.dynamic_batching.as_ref().is_some_and(|batching| batching.preserve_ordering);
        let outbox = Arc::new(Outbox::new(&config.name, in_order, settings.recent_latencies));
        let batcher = DynamicBatcher::new(batching_options(&config, settings.queue_capacity));
        let expired = Arc::clone(&outbox);
        let scheduler = Scheduler::new(batcher, move |job| expired.expire(job));
        let is_leaving = AtomicBool::new(false);
        Self { config: Arc::new(config), version, devices, contract, scheduler, outbox, origin, is_leaving }
    }
}

impl Model {
    pub(super) fn new(
        core: Arc<Core>,
        threads: Vec<JoinHandle<()>>,
        weights: Vec<Weak<dyn larissa_backend::Model>>,
    ) -> Self {
        let config = Arc::clone(&core.config);
        Self { running: Arc::new(Running { core, threads: Mutex::new(threads), weights }), config }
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

    /// The devices that its instances are on.
    pub fn devices(&self) -> &[Device] {
        &self.running.core.devices
    }

    /// Whether some instance could run a batch now. While a worker restarts none can, and requests wait.
    pub fn is_ready(&self) -> bool {
        self.running.weights.iter().filter_map(Weak::upgrade).any(|weights| weights.is_ready())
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
            let Ok(outcome) = receiver.await else {
                return Err(Error::new(ErrorKind::Internal, &submission.core.config.name, "the request was lost"));
            };
            submission.detach();
            outcome
        }
    }

    /// Queues a request. Unless this fails or the request is cancelled, `reply` is called once, on another thread.
    ///
    /// `reply` should be quick, because an instance waits for it. Under `preserve_ordering`, replies are called in the
    /// order of submission.
    pub fn submit(
        &self,
        request: Request,
        reply: impl FnOnce(Result<Response, Error>) + Send + 'static,
    ) -> Result<Submission, Error> {
        let core = &self.running.core;
        let (arrived, urgency) = (Instant::now(), request.urgency);
        let request = core.contract.admit(request).map_err(|e| Error::new(ErrorKind::InvalidInput, self.name(), e))?;
        let job = Job {
            group: core.contract.group_of(&request),
            size: if merges_requests(&core.config) { request.rows } else { 1 },
            request,
            urgency,
            arrived,
            reply: core.outbox.expect(Box::new(reply)),
        };
        let ticket = core.scheduler.submit(job).map_err(|refused| core.outbox.refuse(refused))?;
        Ok(Submission { core: Arc::clone(core), ticket: Some(ticket) })
    }

    pub(crate) fn origin(&self) -> &Origin {
        &self.running.core.origin
    }

    /// The same instances, under another config.
    pub(crate) fn shown_with(&self, config: ModelConfig) -> Self {
        Self { running: Arc::clone(&self.running), config: config.into() }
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
        Remains::new(&self.running.core, std::mem::take(&mut *lock(&self.running.threads)))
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

/// A request that has been queued. Dropping this cancels it, unless it has started to run.
#[must_use = "dropping a submission cancels its request"]
pub struct Submission {
    core: Arc<Core>,
    ticket: Option<Ticket>,
}

impl Submission {
    /// Lets the request run with nobody holding on to it.
    pub fn detach(mut self) {
        self.ticket = None;
    }
}

impl Drop for Submission {
    fn drop(&mut self) {
        if let Some(job) = self.ticket.and_then(|ticket| self.core.scheduler.withdraw(ticket)) {
            self.core.outbox.cancel(job);
        }
    }
}

impl fmt::Debug for Submission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Submission").field("model", &self.core.config.name).finish_non_exhaustive()
    }
}
