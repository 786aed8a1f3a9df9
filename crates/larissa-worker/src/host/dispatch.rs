//! Hands a worker's calls to the server, in order for each model, and with no model waiting for another to load.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::thread::Builder;

use larissa_backend::{BackendError, Call, Host, Target, catch_panic};

use crate::lock;
use larissa_backend::STACK_BYTES;

/// The calls held for each model that was not ready. Each entry has a thread, which removes it once it is empty.
#[derive(Clone, Default)]
pub(super) struct Dispatch(Arc<Mutex<HashMap<String, Held>>>);

type Held = VecDeque<(Target, Call)>;

impl Dispatch {
    pub(super) fn call(&self, host: Arc<dyn Host>, target: Target, call: Call) {
        if let Some(held) = lock(&self.0).get_mut(&target.model) {
            return held.push_back((target, call));
        }
        if host.is_ready(&target.model, target.version.as_deref()) {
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
