//! The thread of one instance: start, warm up, then pull and run batches until the queue closes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::time::Instant;

use larissa_backend::{BackendError, Instance, InstanceContext};
use larissa_tensor::TensorMap;

use super::job::Job;
use super::{Core, Model, courtesy};
use crate::Error;
use crate::contract::Admitted;
use crate::load::Warmup;
use crate::statistics::Stages;

/// The size of a main thread's stack, which is what native runtimes are tested with.
const STACK_BYTES: usize = 8 << 20;

/// Returns once every instance is warm, or once all have stopped because one failed.
pub(crate) fn spawn_instances(
    core: Core,
    weights: Arc<dyn larissa_backend::Model>,
    count: usize,
    warmups: Vec<Warmup>,
) -> Result<Model, BackendError> {
    let (core, warmups) = (Arc::new(core), Arc::new(warmups));
    let (report, reports) = mpsc::channel();
    let mut threads = Vec::new();
    for index in 0..count {
        let (core, weights, warmups, started) = (core.clone(), weights.clone(), warmups.clone(), report.clone());
        let name = format!("{}-{index}", core.config.name.replace('\0', ""));
        let spawned = std::thread::Builder::new().name(name).stack_size(STACK_BYTES).spawn(move || {
            let worker = Worker::start(&core, &*weights, index, &warmups);
            _ = started.send(worker.as_ref().err().cloned());
            drop((started, warmups));
            worker.into_iter().for_each(Worker::serve);
        });
        match spawned {
            Ok(thread) => threads.push(thread),
            Err(error) => _ = report.send(Some(BackendError::internal(format_args!("cannot start a thread: {error}")))),
        }
    }
    drop(report);
    let model = Model::new(core, threads);
    reports.iter().flatten().next().map_or(Ok(model.clone()), |error| {
        model.stop();
        Err(error)
    })
}

/// Turns a backend's panic into an error.
pub(crate) fn catch_panic<T>(call: impl FnOnce() -> Result<T, BackendError>) -> Result<T, BackendError> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<&str>().copied().or_else(|| panic.downcast_ref::<String>().map(String::as_str));
        Err(BackendError::internal(format_args!("the backend panicked: {}", text.unwrap_or("no message"))))
    })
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
            Err(_) if jobs.len() > 1 => jobs.into_iter().for_each(|job| self.answer(vec![job])),
            Err(error) => {
                jobs.into_iter().for_each(|job| outbox.fail(job, Error::from_backend(&self.core.config.name, &error)));
            }
        }
    }

    fn execute(&mut self, requests: &[&Admitted]) -> Result<(Vec<TensorMap>, Stages), BackendError> {
        let contract = &self.core.contract;
        let started = Instant::now();
        let batch = contract.merge(requests)?;
        let merged = Instant::now();
        let produced = catch_panic(|| self.instance.run(&batch))?;
        let ran = Instant::now();
        let answers = contract.split(&produced, requests).map_err(BackendError::internal)?;
        Ok((answers, Stages { started, merged, ran, finished: Instant::now() }))
    }
}
