//! Runs requests as one merged batch.

use std::time::Instant;

use larissa_backend::{BackendError, ErrorKind, Instance, catch_panic};
use larissa_tensor::{Tensor, TensorMap};

use super::Core;
use super::job::QueuedRequest;
use crate::contract::Admitted;
use crate::{Error, Stages};

/// What a batch gave each of its requests.
pub(super) struct Results {
    pub(super) answers: Vec<TensorMap>,
    /// For each state, one piece for each request.
    pub(super) states: Vec<Vec<Tensor>>,
    pub(super) stages: Stages,
}

impl Core {
    pub(super) fn answer(&self, instance: &mut dyn Instance, jobs: Vec<QueuedRequest>) {
        let requests: Vec<_> = jobs.iter().map(|job| &job.request).collect();
        match self.execute(instance, &requests) {
            Ok(Results { answers, stages, .. }) => {
                self.express.note(requests.iter().map(|request| request.rows).sum(), stages.finished - stages.started);
                self.outbox.answer(jobs, answers.into_iter(), &stages);
            }
            // The fault may be one caller's, so each gets a run of its own.
            Err(error) if jobs.len() > 1 && !matches!(error.kind(), ErrorKind::Crashed | ErrorKind::Unavailable) => {
                jobs.into_iter().for_each(|job| self.answer(instance, vec![job]))
            }
            Err(error) => self.fail(jobs, &error),
        }
    }

    pub(super) fn fail(&self, jobs: Vec<QueuedRequest>, error: &BackendError) {
        let error = Error::from_backend(&self.config.name, error);
        jobs.into_iter().for_each(|job| self.outbox.blame(job.reply, &job.context.id, error.clone()));
    }

    pub(super) fn execute(&self, instance: &mut dyn Instance, requests: &[&Admitted]) -> Result<Results, BackendError> {
        let (contract, started) = (&self.contract, Instant::now());
        let padded = contract.pad(requests)?;
        let batch = match &padded {
            Some(padded) => contract.merge(&Vec::from_iter(&padded.requests)),
            None => contract.merge(requests),
        }?;
        if !instance.gathers_inputs() {
            batch.inputs();
        }
        let merged = Instant::now();
        let produced = catch_panic(|| instance.run(&batch))?;
        let ran = Instant::now();
        let answers = contract.split(&produced, requests, padded.as_ref()).map_err(BackendError::internal)?;
        let states = contract.states(&produced, requests).map_err(BackendError::internal)?;
        Ok(Results { answers, states, stages: Stages { started, merged, ran, finished: Instant::now() } })
    }
}
