//! The way from a model back to one caller, which holds the model back when the caller reads slowly.

use std::fmt;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::error::PANICKED;
use crate::{BackendError, ErrorKind, Response};

/// A sender waits while this many responses, or this many bytes of them, are unread.
const MOST_UNREAD: usize = 32;
const MOST_UNREAD_BYTES: usize = 4 << 20;

type Hook = Box<dyn FnOnce() + Send + Sync>;

/// Answers one [`Call`](crate::Call). Dropping it without [`finish`](Self::finish) or [`end`](Self::end) fails the call.
pub struct Responder {
    /// Until the last delivery.
    deliver: Option<Box<dyn FnMut(Delivery<BackendError>) + Send>>,
    line: Arc<Line>,
}

/// One step in the answer to a request.
#[derive(Debug)]
#[non_exhaustive]
pub struct Delivery<E> {
    /// `None` where a stream ends with nothing more to say.
    pub outcome: Option<Result<Response, E>>,
    /// Nothing follows. An error is always last.
    pub is_last: bool,
    /// Drop it once the response has been passed on. Until then, it counts as unread.
    pub receipt: Receipt,
}

/// Tells a response's sender, by being dropped, that there is room for another.
#[derive(Default)]
pub struct Receipt(Option<Hook>);

/// Tells a [`Responder`] that its caller has left. Clones tell the same one.
#[derive(Clone, Default)]
pub struct Cancellation(Arc<Line>);

/// The caller has left, so there is no use in going on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the request was cancelled")]
#[non_exhaustive]
pub struct Cancelled;

#[derive(Default)]
struct Line {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    unread: usize,
    unread_bytes: usize,
    is_cancelled: bool,
    on_cancel: Option<Hook>,
}

impl State {
    fn must_wait(&self) -> bool {
        !self.is_cancelled && (self.unread >= MOST_UNREAD || self.unread_bytes >= MOST_UNREAD_BYTES)
    }
}

impl Line {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Responder {
    /// A caller who reads nothing for this long has held up the model enough. It may change between releases.
    pub const PATIENCE: Duration = Duration::from_secs(60);

    /// For an engine or a test. `deliver` is called on the sender's thread, and gets exactly one last delivery.
    pub fn new(cancellation: &Cancellation, deliver: impl FnMut(Delivery<BackendError>) + Send + 'static) -> Self {
        Self { deliver: Some(Box::new(deliver)), line: Arc::clone(&cancellation.0) }
    }

    /// Sends the only response, or the last, or an error. It never waits.
    pub fn finish(mut self, outcome: Result<Response, BackendError>) {
        self.forward(Delivery::last(outcome));
    }

    /// Sends one response of several, which needs a `decoupled` model.
    ///
    /// It waits while 32 responses or 4 MiB are unread. After a minute of that, the request fails.
    pub fn send(&mut self, response: impl Into<Response>) -> Result<(), Cancelled> {
        let response = response.into();
        let bytes: usize = response.outputs.iter().map(|(_, tensor)| tensor.as_bytes().len()).sum();
        let line = Arc::clone(&self.line);
        let waited = line.changed.wait_timeout_while(line.lock(), Self::PATIENCE, |state| state.must_wait());
        let (mut state, wait) = waited.unwrap_or_else(PoisonError::into_inner);
        if wait.timed_out() {
            drop(state);
            let why = format_args!("the caller has read no response for {:?}", Self::PATIENCE);
            self.forward(Delivery::last(Err(BackendError::new(ErrorKind::Unavailable, why))));
            line.lock().is_cancelled = true;
            return Err(Cancelled);
        }
        if state.is_cancelled {
            return Err(Cancelled);
        }
        (state.unread, state.unread_bytes) = (state.unread + 1, state.unread_bytes + bytes);
        drop(state);
        let receipt = Receipt::new(move || {
            let mut state = line.lock();
            let was_full = state.must_wait();
            (state.unread, state.unread_bytes) = (state.unread - 1, state.unread_bytes - bytes);
            if was_full {
                line.changed.notify_all();
            }
        });
        self.forward(Delivery::part(response, receipt));
        Ok(())
    }

    /// Says that there are no more responses.
    pub fn end(mut self) {
        self.forward(Delivery::end());
    }

    /// Whether [`send`](Self::send) would return at once. A model that serves many calls on one thread asks this first.
    pub fn has_room(&self) -> bool {
        !self.line.lock().must_wait()
    }

    /// Whether the caller has left.
    pub fn is_cancelled(&self) -> bool {
        self.line.lock().is_cancelled
    }

    /// Calls `hook` when the caller leaves, or now if it has. It takes the place of any earlier one, and must be quick.
    pub fn on_cancel(&self, hook: impl FnOnce() + Send + Sync + 'static) {
        let mut state = self.line.lock();
        if !state.is_cancelled {
            return state.on_cancel = Some(Box::new(hook));
        }
        drop(state);
        hook();
    }

    /// Passes on what another responder delivered, without waiting. Whatever comes after the last is dropped.
    pub fn forward(&mut self, delivery: Delivery<BackendError>) {
        let is_last = delivery.is_last;
        if let Some(deliver) = &mut self.deliver {
            deliver(delivery);
        }
        if is_last {
            self.deliver = None;
            self.line.lock().on_cancel = None;
        }
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        if self.deliver.is_some() {
            let why = if std::thread::panicking() { PANICKED } else { "the model dropped the request before its end" };
            self.forward(Delivery::last(Err(BackendError::internal(why))));
        }
    }
}

impl<E> Delivery<E> {
    /// The only response, or the last, or an error.
    pub fn last(outcome: Result<Response, E>) -> Self {
        Self { outcome: Some(outcome), is_last: true, receipt: Receipt::default() }
    }

    /// One response of several.
    pub fn part(response: Response, receipt: Receipt) -> Self {
        Self { outcome: Some(Ok(response)), is_last: false, receipt }
    }

    /// The same delivery, with another type of error.
    pub fn map_error<F>(self, convert: impl FnOnce(E) -> F) -> Delivery<F> {
        let Self { outcome, is_last, receipt } = self;
        Delivery { outcome: outcome.map(|outcome| outcome.map_err(convert)), is_last, receipt }
    }

    /// The end of a stream.
    pub fn end() -> Self {
        Self { outcome: None, is_last: true, receipt: Receipt::default() }
    }
}

impl Receipt {
    /// One that calls `hook` when it is dropped.
    pub fn new(hook: impl FnOnce() + Send + Sync + 'static) -> Self {
        Self(Some(Box::new(hook)))
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(|hook| hook());
    }
}

impl Cancellation {
    /// Says that the caller has left.
    pub fn cancel(&self) {
        let mut state = self.0.lock();
        state.is_cancelled = true;
        let hook = state.on_cancel.take();
        drop(state);
        self.0.changed.notify_all();
        hook.into_iter().for_each(|hook| hook());
    }

    /// Whether that has been said.
    pub fn is_cancelled(&self) -> bool {
        self.0.lock().is_cancelled
    }
}

macro_rules! opaque {
    ($($name:ident),*) => {$(
        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

opaque!(Responder, Receipt, Cancellation);

/// So that `?` can end the work on a call.
impl From<Cancelled> for BackendError {
    fn from(cancelled: Cancelled) -> Self {
        Self::new(ErrorKind::Unavailable, cancelled)
    }
}
