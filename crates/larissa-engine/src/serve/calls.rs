//! Between queued jobs and a backend that takes them one by one.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Instant;

use larissa_backend::{BackendError, Call, Cancellation, Delivery, Instance, Responder, catch_panic};
use larissa_tensor::Tensor;

use super::job::QueuedRequest;
use super::slots::States;
use super::{Core, Reply};
use crate::contract::{Admitted, Contract};
use crate::{Error, Response, Stages};

/// The calls of one instance that have not ended. Each batch of them holds a sender.
pub(super) struct Open {
    sender: mpsc::Sender<()>,
    receiver: mpsc::Receiver<()>,
}

struct Batch {
    core: Arc<Core>,
    started: Instant,
    /// Its rows, until it has been counted.
    uncounted: AtomicUsize,
    _open: mpsc::Sender<()>,
}

/// The engine's end of one call.
struct Answering {
    id: String,
    batch: Arc<Batch>,
    request: Admitted,
    /// Until the end.
    reply: Option<Reply>,
    states: Option<States>,
    cancellation: Cancellation,
    /// A model that is not decoupled may send its one response, and end later.
    held: Option<Response>,
    /// The states' new values, which count once the call has succeeded.
    new_states: Vec<Option<Tensor>>,
}

impl Open {
    pub(super) fn new() -> Self {
        let (sender, receiver) = mpsc::channel();
        Self { sender, receiver }
    }

    pub(super) fn of_batch(&self, core: &Arc<Core>, jobs: Vec<(QueuedRequest, Option<States>)>) -> Vec<Call> {
        let uncounted = AtomicUsize::new(jobs.iter().map(|(job, _)| job.request.rows).sum());
        let batch =
            Arc::new(Batch { core: Arc::clone(core), started: Instant::now(), uncounted, _open: self.sender.clone() });
        let call = |(job, states): (QueuedRequest, _)| {
            let QueuedRequest { mut request, context, reply, cancellation, .. } = job;
            let (inputs, wanted) = (core.contract.take_inputs(&mut request), core.contract.wanted_names(&request));
            let (batch, cancellation) = (Arc::clone(&batch), cancellation.unwrap_or_default());
            let mut answering = Answering {
                id: context.id.clone(),
                batch,
                request,
                reply: Some(reply),
                states,
                cancellation: cancellation.clone(),
                held: None,
                new_states: Vec::new(),
            };
            let mut call = Call::new(inputs, wanted, Responder::new(&cancellation, move |it| answering.take(it)));
            (call.id, call.parameters, call.sequence) = (context.id, context.parameters, context.sequence);
            call
        };
        jobs.into_iter().map(call).collect()
    }

    pub(super) fn wait(self) {
        drop(self.sender);
        _ = self.receiver.recv();
    }
}

impl Answering {
    fn take(&mut self, delivery: Delivery<BackendError>) {
        let Some(mut reply) = self.reply.take() else { return };
        let core = Arc::clone(&self.batch.core);
        let streams = core.is_decoupled || (core.contract.is_open && reply.is_stream());
        let outcome = match delivery.outcome.map(|outcome| outcome.and_then(|it| self.select(it))).transpose() {
            Ok(Some(response)) if streams && !delivery.is_last => {
                reply.send(response, delivery.receipt);
                return self.reply = Some(reply);
            }
            Ok(last) if streams => Ok(last),
            Ok(Some(_)) if self.held.is_some() => {
                Err(BackendError::internal("it answered twice, but is not decoupled"))
            }
            Ok(response) if !delivery.is_last => return (self.reply, self.held) = (Some(reply), response),
            Ok(last) => last.or(self.held.take()).map(Some).ok_or_else(|| BackendError::internal("it gave no answer")),
            Err(error) => Err(error),
        };
        match outcome {
            _ if self.cancellation.is_cancelled() => core.outbox.cancel(reply),
            Ok(last) => {
                self.states.iter().for_each(|states| states.update(self.new_states.iter().map(Option::as_ref)));
                let rows = Some(self.batch.uncounted.swap(0, Ordering::Relaxed)).filter(|&rows| rows > 0);
                core.outbox.succeed(reply, last, &Stages::since(self.batch.started), rows);
            }
            Err(error) => {
                // The model may not know of it, and would go on sending.
                if !delivery.is_last {
                    self.cancellation.cancel();
                }
                core.outbox.blame(reply, &self.id, Error::from_backend(&core.config.name, &error));
            }
        }
    }

    fn select(&mut self, mut response: Response) -> Result<Response, BackendError> {
        let core = &self.batch.core;
        if let Some(outputs) = self.request.select_unlisted(&response.outputs) {
            response.outputs = outputs;
            return Ok(response);
        }
        let mut earlier = std::mem::take(&mut self.new_states).into_iter();
        let states = core.contract.states_in(&response.outputs);
        self.new_states = states.map(|state| state.cloned().or(earlier.next().flatten())).collect();
        let produced = |_, name: &str| response.outputs.get(name).cloned();
        response.outputs =
            core.contract.select(&self.request, produced, |_| None, |misfit| core.report_misfit(misfit))?;
        Ok(response)
    }
}

/// Stands for an empty slot. Its responses go nowhere.
pub(super) fn blank(contract: &Contract, mut request: Admitted) -> Call {
    Call::new(contract.take_inputs(&mut request), Vec::new(), Responder::new(&Cancellation::default(), drop))
}

pub(super) fn warm_up(
    instance: &mut dyn Instance,
    contract: &Contract,
    mut request: Admitted,
) -> Result<(), BackendError> {
    let (sender, errors) = mpsc::channel();
    let responder = Responder::new(&Cancellation::default(), move |delivery: Delivery<BackendError>| {
        delivery.outcome.and_then(Result::err).into_iter().for_each(|error| _ = sender.send(error));
    });
    let call = Call::new(contract.take_inputs(&mut request), contract.wanted_names(&request), responder);
    catch_panic(|| {
        instance.answer(vec![call]);
        errors.recv().map_or(Ok(()), Err)
    })
}
