//! The thread of one instance: start, warm up, then pull and run batches until the queue closes.

use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::time::Instant;

use larissa_backend::{BackendError, ErrorKind, Instance, InstanceContext, catch_panic};
use larissa_tensor::TensorMap;

use super::job::Job;
use super::{Core, Model, courtesy, memory};
use crate::Error;
use crate::contract::Admitted;
use crate::load::Warmup;
use crate::statistics::Stages;

/// The size of a main thread's stack, which is what native runtimes are tested with.
const STACK_BYTES: usize = 8 << 20;

/// Starts an instance of each of `weights`. Returns once all are warm, or once all have stopped because one failed.
pub(crate) fn spawn_instances(
    core: Core,
    weights: Vec<Arc<dyn larissa_backend::Model>>,
    warmups: Vec<Warmup>,
) -> Result<Model, BackendError> {
    let (core, warmups) = (Arc::new(core), Arc::new(warmups));
    let (report, reports) = mpsc::channel();
    let mut threads = Vec::new();
    let health = weights.iter().map(Arc::downgrade).collect();
    for (index, weights) in weights.into_iter().enumerate() {
        let (core, warmups, started) = (core.clone(), warmups.clone(), report.clone());
        let name = format!("{}-{index}", core.config.name.replace('\0', ""));
        let spawned = std::thread::Builder::new().name(name).stack_size(STACK_BYTES).spawn(move || {
            let worker = Worker::start(&core, &*weights, index, &warmups);
            _ = started.send(worker.as_ref().err().cloned());
            drop((started, warmups));
            worker.into_iter().for_each(Worker::serve);
            let others = Arc::downgrade(&weights);
            drop(weights);
            if others.strong_count() == 0 && !core.is_leaving.load(Ordering::Relaxed) {
                memory::return_to_the_system();
            }
        });
        match spawned {
            Ok(thread) => threads.push(thread),
            Err(error) => _ = report.send(Some(BackendError::internal(format_args!("cannot start a thread: {error}")))),
        }
    }
    drop(report);
    let model = Model::new(core, threads, health);
    let Some(error) = reports.iter().flatten().next() else { return Ok(model) };
    model.retire().stop();
    Err(error)
}

struct Worker<'a> {
    core: &'a Core,
    instance: Box<dyn Instance>,
}

impl<'a> Worker<'a> {
    fn start(
        core: &'a Core,
        weights: &dyn larissa_backend::Model,
        index: usize,
        warmups: &[Warmup],
    ) -> Result<Self, BackendError> {
        let context = InstanceContext::new(Arc::clone(&core.config), index);
        let mut worker = Self { core, instance: catch_panic(|| weights.instance(&context))? };
        for Warmup { name, request, count } in warmups {
            let failed = |error| BackendError::internal(format_args!("warm-up {name:?} failed: {error}"));
            (0..*count).try_for_each(|_| worker.execute(&[request]).map(drop).map_err(failed))?;
        }
        Ok(worker)
    }

    fn serve(mut self) {
        courtesy::never_preempt_on_waking();
        while let Some(jobs) = self.core.scheduler.next_batch() {
            self.answer(jobs);
        }
    }

    fn answer(&mut self, jobs: Vec<Job>) {
        let outbox = &self.core.outbox;
        match self.execute(&jobs.iter().map(|job| &job.request).collect::<Vec<_>>()) {
            Ok((answers, stages)) => outbox.answer(jobs, answers, &stages),
            // The fault may be one caller's, so each gets a run of its own.
            Err(error) if jobs.len() > 1 && !matches!(error.kind(), ErrorKind::Crashed | ErrorKind::Unavailable) => {
                jobs.into_iter().for_each(|job| self.answer(vec![job]))
            }
            Err(error) => {
                jobs.into_iter().for_each(|job| outbox.fail(job, Error::from_backend(&self.core.config.name, &error)));
            }
        }
    }

    fn execute(&mut self, requests: &[&Admitted]) -> Result<(Vec<TensorMap>, Stages), BackendError> {
        let contract = &self.core.contract;
        let started = Instant::now();
        let batch = contract.merge(requests)?;
        if !self.instance.gathers_inputs() {
            batch.inputs();
        }
        let merged = Instant::now();
        let produced = catch_panic(|| self.instance.run(&batch))?;
        let ran = Instant::now();
        let answers = contract.split(&produced, requests).map_err(BackendError::internal)?;
        Ok((answers, Stages { started, merged, ran, finished: Instant::now() }))
    }
}
