//! The threads of one model's instances, whose number may change.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, Weak, mpsc};
use std::thread::JoinHandle;
use std::time::SystemTime;

use larissa_backend::{BackendError, Device, STACK_BYTES};
use larissa_scheduler::Claim;

use super::instance::Worker;
use super::{Core, memory};
use crate::load::Warmup;
use crate::sync::lock;

/// What a backend loaded on one device.
pub(crate) type Weights = (Device, Arc<dyn larissa_backend::Model>);

/// One of a model's instances.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InstanceStatus {
    /// Where it runs.
    pub device: Device,
    /// Whether it could run a batch now.
    pub is_ready: bool,
    /// The worker that runs it, if it has one.
    pub process_id: Option<u32>,
    /// When it was first ready.
    pub started: SystemTime,
}

#[derive(Default)]
pub(crate) struct Crew {
    /// In the order of their numbers.
    members: Mutex<Vec<Member>>,
    /// Weak, so that weights are freed on an instance's thread and never on a caller's.
    weights: Vec<Weak<dyn larissa_backend::Model>>,
    /// What further instances are made from, if there can be any. Its lock makes changes take turns.
    reserve: Option<Mutex<Reserve>>,
}

type Reserve = (Vec<Weights>, Arc<[Warmup]>);

struct Member {
    thread: JoinHandle<()>,
    device: Device,
    weights: Weak<dyn larissa_backend::Model>,
    started: SystemTime,
}

impl Crew {
    /// An instance for each of `posts`.
    pub(crate) fn fixed(
        core: &Arc<Core>,
        posts: Vec<(Weights, Option<Claim>)>,
        warmups: Vec<Warmup>,
    ) -> Result<Self, BackendError> {
        let weights = posts.iter().map(|((_, weights), _)| Arc::downgrade(weights)).collect();
        let crew = Self { weights, ..Self::default() };
        crew.hire(core, posts, warmups.into()).map(|()| crew)
    }

    /// No instances until it is [scaled](Self::scale). They then go to each of `weights` in turn.
    pub(crate) fn elastic(core: &Core, weights: Vec<Weights>, warmups: Vec<Warmup>) -> Self {
        core.scheduler.limit_workers(0);
        Self {
            members: Mutex::default(),
            weights: weights.iter().map(|(_, weights)| Arc::downgrade(weights)).collect(),
            reserve: Some(Mutex::new((weights, warmups.into()))),
        }
    }

    /// `None` if its size is fixed.
    pub(super) fn scale(&self, core: &Arc<Core>, count: usize) -> Option<Result<(), BackendError>> {
        let (weights, warmups) = &*lock(self.reserve.as_ref()?);
        let mut members = lock(&self.members);
        let present = members.len();
        let dismissed = members.split_off(count.min(present));
        drop(members);
        if count > present {
            let posts = weights.iter().cycle().take(count).skip(present).map(|weights| (weights.clone(), None));
            return Some(self.hire(core, posts.collect(), Arc::clone(warmups)));
        }
        core.scheduler.limit_workers(count);
        dismissed.into_iter().for_each(|member| _ = member.thread.join());
        Some(Ok(()))
    }

    /// Returns once all are warm, or once all have stopped because one failed. None serves before that.
    fn hire(
        &self,
        core: &Arc<Core>,
        posts: Vec<(Weights, Option<Claim>)>,
        warmups: Arc<[Warmup]>,
    ) -> Result<(), BackendError> {
        let ((report, reports), first) = (mpsc::channel(), lock(&self.members).len());
        let mut hired = Vec::new();
        for (index, ((device, weights), claim)) in (first..).zip(posts) {
            let (core, warmups, started) = (Arc::clone(core), Arc::clone(&warmups), report.clone());
            let ((go, wait), held) = (mpsc::channel(), Arc::downgrade(&weights));
            let name = format!("{}-{index}", core.config.name.replace('\0', ""));
            let spawned = std::thread::Builder::new().name(name).stack_size(STACK_BYTES).spawn(move || {
                let worker = Worker::start(&core, &*weights, index, &warmups);
                _ = started.send(worker.as_ref().err().cloned());
                drop((started, warmups));
                if let Some(worker) = worker.ok().filter(|_| wait.recv().is_ok()) {
                    worker.serve(index, claim);
                }
                release(weights, &core);
            });
            match spawned {
                Ok(thread) => hired.push((thread, device, held, go)),
                Err(why) => _ = report.send(Some(BackendError::internal(format_args!("cannot start a thread: {why}")))),
            }
        }
        drop(report);
        if let Some(error) = reports.iter().flatten().next() {
            let threads: Vec<_> = hired.into_iter().map(|(thread, ..)| thread).collect();
            threads.into_iter().for_each(|thread| _ = thread.join());
            return Err(error);
        }
        core.scheduler.limit_workers(first + hired.len());
        lock(&self.members).extend(hired.into_iter().map(|(thread, device, weights, go)| {
            _ = go.send(());
            Member { thread, device, weights, started: SystemTime::now() }
        }));
        Ok(())
    }

    pub(super) fn is_up(&self) -> bool {
        !self.is_dormant() && self.weights.iter().filter_map(Weak::upgrade).any(|weights| weights.is_ready())
    }

    /// Whether it has been left with no instances.
    pub(super) fn is_dormant(&self) -> bool {
        self.reserve.is_some() && lock(&self.members).is_empty()
    }

    pub(super) fn statuses(&self) -> Vec<InstanceStatus> {
        let status = |(index, &Member { device, ref weights, started, .. }): (usize, &Member)| {
            let weights = weights.upgrade()?;
            let is_ready = weights.is_ready() && weights.is_instance_ready(index);
            Some(InstanceStatus { device, is_ready, process_id: weights.process_id(index), started })
        };
        lock(&self.members).iter().enumerate().filter_map(status).collect()
    }

    pub(super) fn take_threads(&self) -> Vec<JoinHandle<()>> {
        lock(&self.members).drain(..).map(|member| member.thread).collect()
    }
}

fn release(weights: Arc<dyn larissa_backend::Model>, core: &Core) {
    let others = Arc::downgrade(&weights);
    drop(weights);
    if others.strong_count() == 0 && !core.is_leaving.load(Ordering::Relaxed) {
        memory::return_to_the_system();
        (core.after_unload)();
    }
}
