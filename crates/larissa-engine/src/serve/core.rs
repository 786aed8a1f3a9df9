//! What a model's handles and its instances' threads share, and a request's way in.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

use larissa_backend::{Cancellation, Device};
use larissa_config::ModelConfig;
use larissa_scheduler::Scheduler;

use super::express::Express;
use super::job::QueuedRequest;
use super::outbox::Outbox;
use super::queue::{self, AnyPolicy};
use super::submission::Pending;
use super::{Listener, Room, Submission};
use crate::builder::Settings;
use crate::cache::{Cache, is_cacheable};
use crate::contract::{Contract, Sequencing};
use crate::ensemble::{Plan, Run};
use crate::load::Origin;
use crate::{Error, ErrorKind, Request};

/// Loading refuses a cycle of ensembles. This stops one that two loads made at the same moment.
const DEEPEST: u8 = 64;

/// Where a model's requests go.
pub(crate) enum Route {
    Instances { devices: Vec<Device>, count: usize, sequencing: Option<Sequencing>, own_policy: Option<AnyPolicy> },
    Steps(Plan),
}

pub(crate) struct Core {
    /// Unique in this process.
    pub(super) id: u64,
    pub(crate) config: Arc<ModelConfig>,
    pub(super) version: String,
    pub(super) devices: Vec<Device>,
    pub(crate) contract: Contract,
    pub(super) sequencing: Option<Sequencing>,
    /// An ensemble has this, and nothing ever joins its queue.
    pub(super) plan: Option<Arc<Plan>>,
    pub(super) scheduler: Scheduler<AnyPolicy>,
    pub(super) has_own_policy: bool,
    pub(crate) outbox: Arc<Outbox>,
    pub(super) express: Express,
    room: Arc<Room>,
    cache: Option<Arc<Cache>>,
    pub(super) origin: Origin,
    pub(super) is_decoupled: bool,
    pub(super) takes_calls: AtomicBool,
    has_reported_misfit: AtomicBool,
    /// The process is about to exit.
    pub(super) is_leaving: AtomicBool,
    pub(super) after_unload: Arc<dyn Fn() + Send + Sync>,
}

impl Core {
    pub(crate) fn new(
        config: ModelConfig,
        version: String,
        origin: Origin,
        contract: Contract,
        route: Route,
        settings: &Settings,
    ) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (devices, instances, sequencing, own_policy, plan) = match route {
            Route::Instances { devices, count, sequencing, own_policy } => {
                (devices, count, sequencing, own_policy, None)
            }
            Route::Steps(plan) => (Vec::new(), 0, None, None, Some(Arc::new(plan))),
        };
        let outbox = Arc::new(Outbox::new(&config.name, &version, queue::preserves_order(&config), settings));
        let (expired, in_sequence) = (Arc::clone(&outbox), sequencing.is_some());
        let has_own_policy = own_policy.is_some();
        let policy = own_policy.unwrap_or_else(|| queue::policy(&config, instances, &devices, settings));
        let wants_cache = config.response_cache.as_ref().is_some_and(|cache| cache.enable) && is_cacheable(&config);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            scheduler: Scheduler::new(policy, move |job| expired.expire(job, in_sequence)),
            express: Express::default(),
            room: Arc::clone(&settings.room),
            cache: settings.cache.clone().filter(|_| wants_cache),
            is_decoupled: config.model_transaction_policy.as_ref().is_some_and(|policy| policy.decoupled),
            config: Arc::new(config),
            takes_calls: AtomicBool::new(false),
            has_reported_misfit: AtomicBool::new(false),
            is_leaving: AtomicBool::new(false),
            after_unload: Arc::clone(&settings.after_unload),
            version,
            has_own_policy,
            devices,
            contract,
            sequencing,
            plan,
            outbox,
            origin,
        }
    }

    /// `will_help` promises to [help](Submission::help), so that a very short request need wake nobody.
    pub(super) fn start(
        self: &Arc<Self>,
        request: Request,
        listener: Listener,
        will_help: bool,
    ) -> Result<Submission, Error> {
        let (arrived, Request { inputs, outputs, urgency, context }) = (Instant::now(), request);
        let invalid = |why: String| Error::new(ErrorKind::InvalidInput, &self.config.name, why);
        // An ensemble's steps work on what it has been given room for.
        let bytes = inputs.iter().filter(|_| context.depth == 0).map(|(_, input)| input.as_bytes().len()).sum();
        let request = self.contract.admit(inputs, outputs).map_err(invalid)?;
        if let Some(sequencing) = &self.sequencing {
            sequencing.admit(&request, context.sequence.as_ref()).map_err(invalid)?;
        }
        if context.depth > DEEPEST {
            return Err(invalid(format!("ensembles are nested more than {DEEPEST} deep")));
        }

        let mut reply = self.outbox.expect(listener, arrived, request.rows, &context);
        match self.room.take(bytes) {
            Ok(taken) => reply.room = taken,
            Err(()) => {
                let why = format_args!(
                    "the server has no room for {bytes} more bytes of requests; its limit is {}",
                    self.room.limit
                );
                return Err(self.outbox.reject(reply, Error::new(ErrorKind::Unavailable, &self.config.name, why)));
            }
        }
        // In a sequence, some step of an ensemble has state.
        if let Some(cache) = self.cache.as_ref().filter(|_| context.sequence.is_none()) {
            let epoch = self.plan.as_ref().map_or(0, |plan| plan.epoch());
            let key = cache.key([self.id, epoch], &request, &context.parameters);
            if let Some(response) = cache.get(key) {
                self.outbox.answer_from_cache(reply, response);
                return Ok(Submission::new(self, None));
            }
            reply.miss = Some(Box::new((Arc::clone(cache), key, arrived.elapsed())));
        }
        if let Some(plan) = &self.plan {
            let run = Run::start((self, plan), request, urgency, context, reply);
            return Ok(Submission::new(self, run.map(Pending::Steps)));
        }

        let cancellation = self.takes_calls.load(Ordering::Relaxed).then(Cancellation::default);
        let quiet_rows = Some(request.rows).filter(|&rows| will_help && self.express.is_short(rows));
        let job = QueuedRequest {
            group: self.contract.group_of(&request),
            size: if queue::merges_requests(&self.config) { request.rows } else { 1 },
            cancellation: cancellation.clone(),
            slot: 0,
            misses_deadline: false,
            request,
            urgency,
            context,
            reply,
        };
        let queued = if quiet_rows.is_some() { self.scheduler.submit_quietly(job) } else { self.scheduler.submit(job) };
        let ticket = queued.map_err(|refused| self.outbox.refuse(refused))?;
        Ok(Submission::new(self, Some(Pending::Queued(ticket, cancellation))).owing_help(quiet_rows))
    }

    pub(crate) fn report_misfit(&self, misfit: std::fmt::Arguments<'_>) {
        if !self.has_reported_misfit.swap(true, Ordering::Relaxed) {
            tracing::warn!("model {:?}: {misfit}; such outputs are passed on as they are", self.config.name);
        }
    }
}
