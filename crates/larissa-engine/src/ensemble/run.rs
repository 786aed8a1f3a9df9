//! One request's way through an ensemble.
//!
//! Events are handled one at a time, by whichever thread brings one while no other is busy, and with no lock held. So a
//! step may answer before it has returned from being started, and ensembles may nest.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use larissa_backend::Receipt;
use larissa_config::ModelConfig;
use larissa_tensor::Tensor;

use super::Plan;
use crate::contract::Admitted;
use crate::request::{Context, Urgency};
use crate::serve::{Core, Delivery, Listener, Reply};
use crate::sync::lock;
use crate::{Engine, Error, ErrorKind, Model, Request, Response, Stages, Submission};

pub(crate) struct Run {
    mailbox: Mutex<Mailbox>,
}

struct Mailbox {
    events: VecDeque<Event>,
    /// Taken by the thread that is handling events, and gone for good at the end.
    state: Option<Box<State>>,
    is_over: bool,
}

enum Event {
    Start,
    From(usize, Delivery),
    Cancel,
}

struct State {
    core: Arc<Core>,
    plan: Arc<Plan>,
    request: Admitted,
    urgency: Urgency,
    context: Context,
    reply: Reply,
    tensors: Vec<Option<Tensor>>,
    /// `None` for a step that no wanted output needs.
    steps: Vec<Option<Step>>,
    /// The stage being run. The responses of a decoupled step go through the later stages one at a time, in order.
    stage: usize,
    /// Those of the responses being worked on, so that a slow reader holds back their senders.
    receipts: Vec<Arc<Receipt>>,
}

struct Step {
    /// Held from the start, so that a swap or an unload cannot cut the request short.
    model: Model,
    progress: Progress,
    unread: VecDeque<(Response, Receipt)>,
}

enum Progress {
    Waiting,
    Running(Submission),
    /// A decoupled step's error waits behind the responses that came before it.
    Failed(Error),
    Done,
}

enum Ending {
    Answered(Option<Response>),
    Failed(Error),
    Cancelled,
}

impl Run {
    pub(crate) fn start(
        (core, plan): (&Arc<Core>, &Arc<Plan>),
        request: Admitted,
        urgency: Urgency,
        context: Context,
        reply: Reply,
    ) -> Option<Arc<Self>> {
        let steps = match needed_steps(plan, &core.config.name, &request) {
            Ok(steps) => steps,
            Err(error) => {
                core.outbox.fail(reply, error);
                return None;
            }
        };
        let mut tensors = request.inputs().to_vec();
        tensors.resize(plan.producers.len(), None);
        let (core, plan, receipts) = (Arc::clone(core), Arc::clone(plan), Vec::new());
        let state = State { core, plan, request, urgency, context, reply, tensors, steps, stage: 0, receipts };
        let mailbox = Mailbox { events: VecDeque::new(), state: Some(Box::new(state)), is_over: false };
        let run = Arc::new(Self { mailbox: Mutex::new(mailbox) });
        run.post(Event::Start);
        Some(run)
    }

    pub(crate) fn cancel(self: &Arc<Self>) {
        self.post(Event::Cancel);
    }

    fn post(self: &Arc<Self>, mut event: Event) {
        let mut mailbox = lock(&self.mailbox);
        let Some(mut state) = mailbox.state.take() else {
            if !mailbox.is_over {
                mailbox.events.push_back(event);
            }
            return;
        };
        let ending = loop {
            drop(mailbox);
            let ending = state.handle(event, self).err();
            mailbox = lock(&self.mailbox);
            if let Some(ending) = ending {
                break ending;
            }
            let Some(next) = mailbox.events.pop_front() else { return mailbox.state = Some(state) };
            event = next;
        };
        mailbox.is_over = true;
        let unheard = std::mem::take(&mut mailbox.events);
        drop(mailbox);
        state.end(ending);
        drop(unheard);
    }
}

fn needed_steps(plan: &Plan, ensemble: &str, request: &Admitted) -> Result<Vec<Option<Step>>, Error> {
    let mut is_needed = vec![false; plan.steps.len()];
    request.wanted().filter_map(|output| plan.producers[plan.outputs[output]]).for_each(|step| is_needed[step] = true);
    for (index, step) in plan.steps.iter().enumerate().rev() {
        if is_needed[index] {
            step.inputs
                .iter()
                .filter_map(|&(_, tensor)| plan.producers[tensor])
                .for_each(|step| is_needed[step] = true);
        }
    }
    let begin = |model| Step { model, progress: Progress::Waiting, unread: VecDeque::new() };
    let steps = plan.steps.iter().zip(is_needed);
    steps
        .map(|(step, is_needed)| is_needed.then(|| plan.resolve(ensemble, step, Engine::model).map(begin)).transpose())
        .collect()
}

impl State {
    /// Goes as far as it can. An `Err` is the end, good or bad.
    fn handle(&mut self, event: Event, run: &Arc<Run>) -> Result<(), Ending> {
        match event {
            Event::Start => {}
            Event::From(index, delivery) => self.take(index, delivery)?,
            Event::Cancel => return Err(Ending::Cancelled),
        }
        while self.start_ready_steps(run)? {
            let is_source = |&index: &usize| self.plan.steps[index].is_decoupled && self.is_in_stage(index);
            match (0..self.steps.len()).find(is_source) {
                Some(source) if self.enter_next_stage(source) => continue,
                Some(source) if !self.is_done(source) => {
                    return match &self.steps[source] {
                        Some(Step { progress: Progress::Failed(error), .. }) => Err(self.failure(source, error)),
                        _ => Ok(()),
                    };
                }
                Some(_) if self.stage == 0 => return Err(Ending::Answered(None)),
                Some(_) => {}
                None if self.stage == 0 => return Err(Ending::Answered(Some(self.response()?))),
                None => {
                    let (response, receipts) = (self.response()?, self.receipts.clone());
                    self.reply.send(response, Receipt::new(move || drop(receipts)));
                }
            }
            self.receipts.pop();
            self.stage -= 1;
        }
        Ok(())
    }

    fn take(&mut self, index: usize, delivery: Delivery) -> Result<(), Ending> {
        let Some(step) = &mut self.steps[index] else { return Ok(()) };
        if delivery.is_last
            && let Progress::Running(submission) = std::mem::replace(&mut step.progress, Progress::Done)
        {
            submission.detach();
        }
        match (delivery.outcome, self.plan.steps[index].is_decoupled) {
            (Some(Ok(response)), false) => self.store(index, &response),
            (Some(Err(error)), false) => return Err(self.failure(index, &error)),
            (Some(Ok(response)), true) if !response.outputs.is_empty() => {
                step.unread.push_back((response, delivery.receipt));
            }
            (Some(Err(error)), true) => step.progress = Progress::Failed(error),
            _ => {}
        }
        Ok(())
    }

    fn store(&mut self, index: usize, response: &Response) {
        for (name, tensor) in &self.plan.steps[index].outputs {
            self.tensors[*tensor] = response.outputs.get(name).cloned();
        }
    }

    fn is_in_stage(&self, index: usize) -> bool {
        self.steps[index].is_some() && self.plan.steps[index].stage == self.stage
    }

    fn is_done(&self, index: usize) -> bool {
        self.steps[index].as_ref().is_none_or(|step| matches!(step.progress, Progress::Done))
    }

    /// Returns whether every step of this stage that answers once has done so.
    fn start_ready_steps(&mut self, run: &Arc<Run>) -> Result<bool, Ending> {
        let mut is_complete = true;
        for index in 0..self.steps.len() {
            if !self.is_in_stage(index) || self.is_done(index) {
                continue;
            }
            let step = &self.plan.steps[index];
            is_complete &= step.is_decoupled;
            let mut producers = step.inputs.iter().filter_map(|&(_, tensor)| self.plan.producers[tensor]);
            if matches!(self.steps[index], Some(Step { progress: Progress::Waiting, .. }))
                && producers.all(|producer| !self.is_in_stage(producer) || self.is_done(producer))
            {
                self.start_step(index, run)?;
            }
        }
        Ok(is_complete)
    }

    fn start_step(&mut self, index: usize, run: &Arc<Run>) -> Result<(), Ending> {
        let (planned, Some(step)) = (&self.plan.steps[index], &self.steps[index]) else { return Ok(()) };
        let input = |(name, tensor): &(String, usize)| {
            Some((name.clone(), step.model.contract().fit_input(name, self.tensors[*tensor].clone()?)))
        };
        let trace = self.context.trace.as_ref().map(crate::Trace::child);
        let request = Request {
            inputs: planned.inputs.iter().filter_map(input).collect(),
            outputs: planned.outputs.iter().map(|(name, _)| (name.clone(), None)).collect(),
            urgency: self.urgency,
            context: Context { trace, depth: self.context.depth + 1, ..self.context.clone() },
        };
        let run = Arc::clone(run);
        let started = step.model.start(request, Listener::Many(Box::new(move |it| run.post(Event::From(index, it)))));
        let submission = started.map_err(|error| self.failure(index, &error))?;
        if let Some(step) = &mut self.steps[index] {
            step.progress = Progress::Running(submission);
        }
        Ok(())
    }

    fn enter_next_stage(&mut self, source: usize) -> bool {
        let Some((response, receipt)) = self.steps[source].as_mut().and_then(|step| step.unread.pop_front()) else {
            return false;
        };
        self.store(source, &response);
        self.receipts.push(receipt.into());
        self.stage += 1;
        let steps = self.steps.iter_mut().zip(&self.plan.steps).filter(|(_, planned)| planned.stage == self.stage);
        steps.filter_map(|(step, _)| step.as_mut()).for_each(|step| step.progress = Progress::Waiting);
        true
    }

    fn response(&self) -> Result<Response, Ending> {
        let Core { contract, config, .. } = &*self.core;
        let produced = |output: usize, _: &str| {
            let (number, batches) = (self.plan.outputs[output], |config: &ModelConfig| config.max_batch_size > 0);
            let (tensor, maker) = (self.tensors[number].clone()?, self.plan.producers[number]);
            let maker = maker.and_then(|step| self.steps[step].as_ref());
            let differs = maker.is_some_and(|step| batches(step.model.config()) != batches(config));
            Some(if differs { contract.fit_output(output, tensor) } else { tensor })
        };
        let labels = |output| self.plan.labels(output, |step| Some(self.steps[step].as_ref()?.model.clone()));
        let outputs = contract.select(&self.request, produced, labels, |misfit| self.core.report_misfit(misfit));
        outputs
            .map(Response::from)
            .map_err(|error| Ending::Failed(Error::new(ErrorKind::Internal, &config.name, error)))
    }

    fn failure(&self, index: usize, error: &Error) -> Ending {
        let number = self.plan.steps[index].number;
        Ending::Failed(Error::new(error.kind(), &self.core.config.name, format_args!("step {number}: {error}")))
    }

    fn end(self: Box<Self>, ending: Ending) {
        let Self { core, reply, steps, request, .. } = *self;
        // This cancels whatever is still running.
        drop(steps);
        match ending {
            Ending::Answered(last) => {
                let stages = Stages::since(reply.arrived);
                core.outbox.succeed(reply, last, &stages, Some(request.rows));
            }
            Ending::Failed(error) => core.outbox.fail(reply, error),
            Ending::Cancelled => core.outbox.cancel(reply),
        }
    }
}
