use std::sync::{Arc, Weak};
use std::thread::JoinHandle;

use super::Core;

/// A version that gets no new callers. Its instances end by themselves, after the last handle and the last request.
pub(crate) struct Remains {
    core: Weak<Core>,
    threads: Vec<JoinHandle<()>>,
}

impl Remains {
    pub(super) fn new(core: &Arc<Core>, threads: Vec<JoinHandle<()>>) -> Self {
        Self { core: Arc::downgrade(core), threads }
    }

    pub(crate) fn is_gone(&self) -> bool {
        self.threads.iter().all(JoinHandle::is_finished)
    }

    /// Refuses new requests, even from those who hold a handle, and waits for the instances to finish the rest.
    pub(crate) fn stop(self) {
        self.core.upgrade().inspect(|core| core.scheduler.close());
        self.threads.into_iter().for_each(|thread| _ = thread.join());
    }
}
