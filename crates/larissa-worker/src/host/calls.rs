//! The server's end of an instance that takes calls.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::net::Shutdown;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use larissa_backend::{BackendError, Call, Receipt, Responder};

use super::process::Process;
use crate::lock;
use crate::wire::{Asked, Control, Link, Receiver, Report, Sender};

/// Dropping it ends the instance.
pub(super) struct Calls {
    sender: Sender,
    shared: Arc<Shared>,
    freed: mpsc::Receiver<()>,
    made: u64,
}

struct Shared {
    process: Arc<Process>,
    index: usize,
    notices: mpsc::Sender<Control>,
    open: Mutex<Open>,
    /// When a streamed response was last sent or read. Each one that is unread holds a clone.
    unread: Arc<Mutex<Option<Instant>>>,
}

#[derive(Default)]
struct Open {
    responders: HashMap<u64, Responder>,
    /// Why the link has ended, or is about to.
    fault: Option<ErrorKind>,
}

impl Calls {
    pub(super) fn new(process: &Arc<Process>, Link { sender, receiver }: Link, index: usize) -> io::Result<Self> {
        let (open, unread) = Default::default();
        let shared = Shared { process: Arc::clone(process), index, notices: process.notifier()?, open, unread };
        let (shared, (free, freed)) = (Arc::new(shared), mpsc::channel());
        let reader = Arc::clone(&shared);
        std::thread::Builder::new().name("worker-answers".into()).spawn(move || reader.read(receiver, &free))?;
        Ok(Self { sender, shared, freed, made: 0 })
    }

    pub(super) fn is_broken(&self) -> bool {
        lock(&self.shared.open).fault.is_some()
    }

    /// Returns when the worker is free again, or gone.
    pub(super) fn answer(&mut self, calls: Vec<Call>) {
        let (mut batch, mut tensors) = (Vec::with_capacity(calls.len()), Vec::new());
        for call in calls {
            self.made += 1;
            let (asked, responder) = Asked::new(self.made, call, &mut tensors);
            let (notices, id) = (self.shared.notices.clone(), (self.shared.index, self.made));
            responder.on_cancel(move || _ = notices.send(Control::Cancel(id)));
            lock(&self.shared.open).responders.insert(self.made, responder);
            batch.push(asked);
        }
        let sent = self.sender.send(batch, tensors).map_err(|error| error.kind());
        if let Err(kind) = sent.and_then(|()| self.wait_until_free()) {
            self.shared.abandon(&kind.into());
        }
    }

    /// A worker that sends responses, or waits for a slow reader of them, has not hung.
    fn wait_until_free(&self) -> Result<(), ErrorKind> {
        let (mut quiet_since, timeout) = (Instant::now(), self.shared.process.timeout);
        loop {
            let is_held_back = Arc::strong_count(&self.shared.unread) > 1;
            let allowed = timeout.saturating_add(if is_held_back { Responder::PATIENCE } else { Duration::ZERO });
            quiet_since = lock(&self.shared.unread).map_or(quiet_since, |last| last.max(quiet_since));
            let left = allowed.checked_sub(quiet_since.elapsed()).ok_or(ErrorKind::TimedOut)?;
            match self.freed.recv_timeout(left) {
                Err(RecvTimeoutError::Timeout) => {}
                outcome => return outcome.map_err(|_| ErrorKind::UnexpectedEof),
            }
        }
    }
}

impl Drop for Calls {
    fn drop(&mut self) {
        lock(&self.shared.open).fault.get_or_insert(ErrorKind::NotConnected);
        _ = self.sender.socket().shutdown(Shutdown::Both);
    }
}

impl Shared {
    fn read(&self, mut receiver: Receiver, free: &mpsc::Sender<()>) {
        let error = loop {
            let (report, tensors) = match receiver.receive::<Report>() {
                Ok(received) => received,
                Err(error) => break error,
            };
            let mut tensors = tensors.into_iter();
            for answered in report.answers {
                let call = answered.call;
                let delivery = answered.into_delivery(&mut tensors, || {
                    let (notices, id, unread) = (self.notices.clone(), (self.index, call), Arc::clone(&self.unread));
                    *lock(&unread) = Some(Instant::now());
                    Receipt::new(move || {
                        *lock(&unread) = Some(Instant::now());
                        _ = notices.send(Control::Read(id));
                    })
                });
                // It is taken out, so that no lock is held while its caller is told.
                let Some(mut responder) = lock(&self.open).responders.remove(&call) else { continue };
                let is_last = delivery.is_last;
                responder.forward(delivery);
                if !is_last {
                    lock(&self.open).responders.insert(call, responder);
                }
            }
            if report.free {
                _ = free.send(());
            }
        };
        self.abandon(&error);
    }

    /// Fails the open calls. The first fault is the one that is told, since killing the worker causes others.
    fn abandon(&self, error: &io::Error) {
        let first = *lock(&self.open).fault.get_or_insert(error.kind());
        let error = match first {
            ErrorKind::NotConnected => BackendError::internal("its instance has stopped"),
            _ if first == error.kind() => self.process.give_up(error),
            _ => self.process.give_up(&first.into()),
        };
        let responders = std::mem::take(&mut lock(&self.open).responders);
        responders.into_values().for_each(|responder| responder.finish(Err(error.clone())));
    }
}
