//! The thread of one instance: start, warm up, then pull and run batches until the queue closes.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use larissa_backend::{BackendError, Instance, InstanceContext, catch_panic};
use larissa_scheduler::Claim;

use super::job::QueuedRequest;
use super::merged::Results;
use super::slots::Slots;
use super::{Core, calls, courtesy, queue};
use crate::contract::Admitted;
use crate::load::Warmup;

const RECOVERY_CHECK: Duration = Duration::from_millis(20);

pub(super) struct Worker<'a> {
    core: &'a Arc<Core>,
    weights: &'a dyn larissa_backend::Model,
    instance: Box<dyn Instance>,
    open_calls: calls::Open,
}

impl<'a> Worker<'a> {
    pub(super) fn start(
        core: &'a Arc<Core>,
        weights: &'a dyn larissa_backend::Model,
        index: usize,
        warmups: &[Warmup],
    ) -> Result<Self, BackendError> {
        let context = InstanceContext::new(Arc::clone(&core.config), index);
        let instance = catch_panic(|| weights.instance(&context))?;
        if instance.takes_calls() && core.contract.pads() {
            return Err(BackendError::internal(
                "padding_multiple cannot be honoured: this backend takes each request by itself",
            ));
        }
        core.takes_calls.fetch_or(instance.takes_calls(), Ordering::Relaxed);
        let mut worker = Self { core, weights, instance, open_calls: calls::Open::new() };
        for Warmup { name, request, count } in warmups {
            let failed = |error| BackendError::internal(format_args!("warm-up {name:?} failed: {error}"));
            (0..*count).try_for_each(|_| worker.warm_up(request).map_err(failed))?;
        }
        Ok(worker)
    }

    fn warm_up(&mut self, request: &Admitted) -> Result<(), BackendError> {
        match self.instance.takes_calls() {
            true => calls::warm_up(&mut *self.instance, &self.core.contract, request.clone()),
            false => self.core.execute(&mut *self.instance, &[request]).map(drop),
        }
    }

    pub(super) fn serve(mut self, index: usize, mut claim: Option<Claim>) {
        courtesy::never_preempt_on_waking();
        let (scheduler, mut slots) = (&self.core.scheduler, self.core.sequencing.as_ref().map(Slots::new));
        let may_look_ahead = claim.is_none() && !self.core.is_decoupled && queue::is_first_come(&self.core.config);
        if index == 0 && claim.is_none() && self.core.suits_express() {
            let context = InstanceContext::new(Arc::clone(&self.core.config), index);
            self.core.express.lend(catch_panic(|| Ok(self.weights.portable_instance(&context))).ok().flatten());
        }
        let mut next = || match &mut claim {
            Some(claim) => scheduler.next_batch_with(index, || Some(claim.acquire())),
            None => scheduler.next_batch(index).map(|jobs| (jobs, None)),
        };
        while let Some((jobs, permit)) = next() {
            match &mut slots {
                Some(slots) => self.answer_sequences(jobs, slots, self.weights.restarts(index)),
                None if self.core.has_own_policy => {
                    self.core.runnable(jobs).into_iter().for_each(|jobs| self.answer(jobs, false));
                }
                None => self.answer(jobs, may_look_ahead),
            }
            drop(permit);
            // Otherwise it would fail requests faster than the others could answer them.
            while slots.is_none()
                && !self.weights.is_instance_ready(index)
                && self.weights.is_ready()
                && scheduler.employs(index)
            {
                std::thread::sleep(RECOVERY_CHECK);
            }
        }
        if index == 0 {
            // So that the weights are freed here, and not on a caller's thread.
            self.core.express.lend(None);
        }
        // The instance's own threads may still be responding.
        self.open_calls.wait();
    }

    fn answer(&mut self, jobs: Vec<QueuedRequest>, may_look_ahead: bool) {
        if !self.instance.takes_calls() {
            return self.core.answer(&mut *self.instance, jobs);
        }
        let ahead = match self.instance.appetite() {
            appetite @ 2.. if may_look_ahead => self.core.scheduler.batches_ahead(appetite - 1),
            _ => Vec::new(),
        };
        let calls =
            |jobs: Vec<_>| self.open_calls.of_batch(self.core, jobs.into_iter().map(|job| (job, None)).collect());
        self.call([jobs].into_iter().chain(ahead).map(calls).collect());
    }

    /// A panic drops the calls, which fails them.
    fn call(&mut self, batches: Vec<Vec<larissa_backend::Call>>) {
        _ = catch_panic(|| {
            self.instance.answer_in_turn(batches);
            Ok(())
        });
    }

    /// A failed batch is not run again, since the model may have changed its own state.
    fn answer_sequences(&mut self, jobs: Vec<QueuedRequest>, slots: &mut Slots<'_>, restarts: u64) {
        let (lost, jobs) = slots.part_lost(jobs, restarts);
        self.core.fail(
            lost,
            &BackendError::invalid_input("this sequence was lost when its worker restarted; start it again"),
        );
        for group in slots.prepare(jobs, &self.core.contract) {
            let (jobs, states): (Vec<_>, Vec<_>) = group.into_iter().unzip();
            let (rows, blank) = match slots.rows(&jobs) {
                Ok(layout) => layout,
                Err(error) => {
                    self.core.fail(jobs, &error.into());
                    continue;
                }
            };
            if self.instance.takes_calls() {
                // A decoupled model that keeps its own state may hold one request open until a later one comes.
                let awaited = (!self.core.is_decoupled || slots.has_states()).then(calls::Open::new);
                let open = awaited.as_ref().unwrap_or(&self.open_calls);
                let mut calls = open.of_batch(self.core, jobs.into_iter().zip(states.into_iter().map(Some)).collect());
                if let Some(blank) = &blank {
                    let gaps = rows.iter().enumerate().filter(|(_, job)| job.is_none());
                    gaps.for_each(|(row, _)| calls.insert(row, calls::blank(&self.core.contract, blank.clone())));
                }
                self.call(vec![calls]);
                awaited.into_iter().for_each(calls::Open::wait);
                continue;
            }
            let requests = rows.iter().filter_map(|row| row.map_or(blank.as_ref(), |job| Some(&jobs[job].request)));
            match self.core.execute(&mut *self.instance, &requests.collect::<Vec<_>>()) {
                Ok(Results { answers, states: pieces, stages }) => {
                    for (row, job) in rows.iter().enumerate().filter_map(|(row, job)| Some((row, (*job)?))) {
                        states[job].update(pieces.iter().map(|pieces| pieces.get(row)));
                    }
                    let answers = answers.into_iter().zip(&rows).filter_map(|(answer, job)| job.map(|_| answer));
                    self.core.outbox.answer(jobs, answers, &stages);
                }
                Err(error) => self.core.fail(jobs, &error),
            }
        }
    }
}
