//! The states of the sequences that one instance holds.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use larissa_tensor::{Tensor, TensorError};

use super::job::QueuedRequest;
use crate::contract::{Admitted, Contract, Sequencing};
use crate::sync::lock;

/// One sequence's. Each start makes a new one, so a late response cannot write to the slot's next sequence.
#[derive(Clone)]
pub(super) struct States(Arc<Mutex<Vec<Tensor>>>);

impl States {
    pub(super) fn update<'a>(&self, produced: impl Iterator<Item = Option<&'a Tensor>>) {
        for (state, produced) in lock(&self.0).iter_mut().zip(produced) {
            produced.into_iter().for_each(|produced| *state = produced.detached());
        }
    }
}

pub(super) struct Slots<'a> {
    sequencing: &'a Sequencing,
    states: HashMap<usize, States>,
    restarts: u64,
}

impl<'a> Slots<'a> {
    pub(super) fn new(sequencing: &'a Sequencing) -> Self {
        Self { sequencing, states: HashMap::new(), restarts: 0 }
    }

    pub(super) fn has_states(&self) -> bool {
        !self.sequencing.initial_states.is_empty()
    }

    /// Sets apart the jobs whose sequences began before the model last lost its memory.
    pub(super) fn part_lost(
        &mut self,
        jobs: Vec<QueuedRequest>,
        restarts: u64,
    ) -> (Vec<QueuedRequest>, Vec<QueuedRequest>) {
        if std::mem::replace(&mut self.restarts, restarts) != restarts {
            self.states.clear();
        }
        let continues = |job: &QueuedRequest| job.context.sequence.as_ref().is_some_and(|step| !step.starts);
        jobs.into_iter().partition(|job| restarts > 0 && continues(job) && !self.states.contains_key(&job.slot))
    }

    /// Gives each job its controls and states, and groups those that can then be merged, in order of slot.
    pub(super) fn prepare(
        &mut self,
        mut jobs: Vec<QueuedRequest>,
        contract: &Contract,
    ) -> Vec<Vec<(QueuedRequest, States)>> {
        jobs.sort_unstable_by_key(|job| job.slot);
        let mut groups = Vec::<Vec<(QueuedRequest, States)>>::new();
        for mut job in jobs {
            let step = job.context.sequence.as_ref();
            let earlier = self.states.remove(&job.slot).filter(|_| step.is_some_and(|step| !step.starts));
            let states = earlier.unwrap_or_else(|| States(Mutex::new(self.sequencing.initial_states.clone()).into()));
            if step.is_some_and(|step| !step.ends) {
                self.states.insert(job.slot, states.clone());
            }
            self.sequencing.supply(&mut job.request, step, &lock(&states.0));
            job.group = contract.group_of(&job.request);
            match groups.iter_mut().find(|group| group[0].0.group == job.group) {
                Some(group) => group.push((job, states)),
                None => groups.push(vec![(job, states)]),
            }
        }
        groups
    }

    /// Which of a group's jobs each row of the batch is, and what to put in the rows that are none.
    pub(super) fn rows(&self, jobs: &[QueuedRequest]) -> Result<(Vec<Option<usize>>, Option<Admitted>), TensorError> {
        let Some(last) = jobs.last().filter(|last| self.sequencing.keeps_rows && last.slot >= jobs.len()) else {
            return Ok(((0..jobs.len()).map(Some).collect(), None));
        };
        let mut rows = vec![None; last.slot + 1];
        jobs.iter().enumerate().for_each(|(index, job)| rows[job.slot] = Some(index));
        Ok((rows, Some(self.sequencing.blank(&last.request)?)))
    }
}
