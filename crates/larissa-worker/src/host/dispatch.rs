//! Hands a worker's calls to the server, in order for each model, and with no model waiting for another to load.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::thread::Builder;

use larissa_backend::{BackendError, Call, ErrorKind, Host, STACK_BYTES, Target, catch_panic};

use crate::lock;

/// Calls to further models are made on the line's own thread, which holds the worker back.
const MOST_THREADS: usize = 16;
const MOST_HELD_FOR_A_MODEL: usize = 16_384;

/// The calls held for each model that was not ready. Each entry has a thread, which removes it once it is empty.
#[derive(Clone, Default)]
pub(super) struct Dispatch(Arc<Mutex<HashMap<String, Held>>>);

type Held = VecDeque<(Target, Call)>;

impl Dispatch {
    pub(super) fn call(&self, host: Arc<dyn Host>, target: Target, call: Call) {
        let mut all = lock(&self.0);
        if let Some(held) = all.get_mut(&target.model) {
            if held.len() < MOST_HELD_FOR_A_MODEL {
                return held.push_back((target, call));
            }
            let why = format!("{MOST_HELD_FOR_A_MODEL} calls already wait for model {:?} to load", target.model);
            return call.responder.finish(Err(BackendError::new(ErrorKind::Unavailable, why)));
        }
        let is_crowded = all.len() >= MOST_THREADS;
        drop(all);
        if is_crowded || host.is_ready(&target.model, target.version.as_deref()) {
            return host.call(&target, call);
        }
        let (dispatch, model) = (self.clone(), target.model.clone());
        // The thread finds the call there, since it waits for this lock.
        let mut held = lock(&self.0);
        let thread = Builder::new().name("line-demand".into()).stack_size(STACK_BYTES);
        match thread.spawn(move || dispatch.drain(&*host, &model)) {
            Ok(_) => held.entry(target.model.clone()).or_default().push_back((target, call)),
            Err(error) => call.responder.finish(Err(BackendError::internal(error))),
        }
    }

    fn drain(&self, host: &dyn Host, model: &str) {
        while let Some((target, call)) = self.next(model) {
            if call.responder.is_cancelled() {
                call.responder.finish(Err(BackendError::new(ErrorKind::Unavailable, "the request was cancelled")));
                continue;
            }
            // A panic drops the call, which fails it.
            _ = catch_panic(|| {
                host.call(&target, call);
                Ok(())
            });
        }
    }

    fn next(&self, model: &str) -> Option<(Target, Call)> {
        let mut held = lock(&self.0);
        let next = held.get_mut(model)?.pop_front();
        if next.is_none() {
            held.remove(model);
        }
        next
    }
}
