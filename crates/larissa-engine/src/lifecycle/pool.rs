use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use futures_channel::oneshot;

use larissa_backend::STACK_BYTES;

use crate::sync::lock;
use crate::{Error, ErrorKind};

const MOST_WAITING: usize = 4096;

type Task = Box<dyn FnOnce() + Send>;

/// Runs blocking work in order, on a few threads that exist only while there is some.
pub(super) struct Pool {
    name: &'static str,
    pub(super) threads: usize,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Task>,
    running: usize,
}

impl Pool {
    pub(super) fn new(name: &'static str, threads: usize) -> Self {
        Self { name, threads, state: Arc::default() }
    }

    /// Starts `work` at once, and finishes it even if the future is dropped.
    pub(super) fn run<T: Send + 'static, Work: FnOnce() -> Result<T, Error> + Send + 'static>(
        &self,
        work: Work,
    ) -> impl Future<Output = Result<T, Error>> + Send + use<T, Work> {
        let (sender, receiver) = oneshot::channel();
        let accepted = self.spawn(move || _ = sender.send(work()));
        async move {
            accepted?;
            receiver.await.unwrap_or_else(|_| Err(Error::general(ErrorKind::Internal, "the call was lost")))
        }
    }

    pub(super) fn spawn(&self, task: impl FnOnce() + Send + 'static) -> Result<(), Error> {
        let mut state = lock(&self.state);
        if state.waiting.len() >= MOST_WAITING {
            let message = format!("{MOST_WAITING} calls are waiting for the repository already");
            return Err(Error::general(ErrorKind::Unavailable, message));
        }
        if state.running < self.threads {
            let shared = Arc::clone(&self.state);
            match std::thread::Builder::new()
                .name(self.name.into())
                .stack_size(STACK_BYTES)
                .spawn(move || work(&shared))
            {
                Ok(_) => state.running += 1,
                Err(_) if state.running > 0 => {}
                Err(error) => {
                    return Err(Error::general(ErrorKind::Unavailable, format!("cannot start a thread: {error}")));
                }
            }
        }
        state.waiting.push_back(Box::new(task));
        Ok(())
    }
}

fn work(state: &Mutex<State>) {
    let next = || {
        let mut state = lock(state);
        let task = state.waiting.pop_front();
        state.running -= usize::from(task.is_none());
        task
    };
    std::iter::from_fn(next).for_each(|task| _ = catch_unwind(AssertUnwindSafe(task)));
}
