//! The worker's end of an instance that takes calls.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::sync::{Arc, Mutex};

use larissa_backend::{BackendError, Cancellation, Delivery, Instance, Receipt, Responder, catch_panic};

use crate::lock;
use crate::wire::{Answered, Asked, CallId, Link, Report, Sender};

/// Brings the server's notices to the calls that they are about.
#[derive(Default)]
pub(super) struct Switchboard(Mutex<Lines>);

#[derive(Default)]
struct Lines {
    open: HashMap<CallId, Line>,
    /// Each instance's latest call.
    latest: HashMap<usize, u64>,
}

#[derive(Default)]
struct Line {
    cancellation: Cancellation,
    unread: VecDeque<Receipt>,
}

impl Switchboard {
    pub(super) fn cancel(&self, call @ (index, number): CallId) {
        let mut lines = lock(&self.0);
        if lines.latest.get(&index).is_none_or(|&latest| latest < number) {
            lines.open.entry(call).or_default();
        }
        let cancellation = lines.open.get(&call).map(|line| line.cancellation.clone());
        drop(lines);
        cancellation.iter().for_each(Cancellation::cancel);
    }

    pub(super) fn mark_read(&self, call: CallId) {
        lock(&self.0).open.get_mut(&call).and_then(|line| line.unread.pop_front());
    }

    pub(super) fn serve(self: &Arc<Self>, instance: &mut dyn Instance, index: usize, link: Link) -> io::Result<()> {
        let (sender, mut receiver) = (Arc::new(Mutex::new(link.sender)), link.receiver);
        loop {
            let (batch, tensors) = receiver.receive::<Vec<Asked>>()?;
            let mut tensors = tensors.into_iter();
            let call = |asked: Asked| {
                let responder = self.responder((index, asked.call), Arc::clone(&sender));
                asked.into_call(&mut tensors, responder)
            };
            let calls = batch.into_iter().map(call).collect();
            // A panic drops the calls, which fails them.
            _ = catch_panic(|| {
                instance.answer(calls);
                Ok(())
            });
            lock(&sender).send(Report { answers: Vec::new(), free: true }, Vec::new())?;
        }
    }

    fn responder(self: &Arc<Self>, call @ (index, number): CallId, sender: Arc<Mutex<Sender>>) -> Responder {
        let mut lines = lock(&self.0);
        lines.latest.insert(index, number);
        let switchboard = Arc::clone(self);
        Responder::new(&lines.open.entry(call).or_default().cancellation, move |delivery: Delivery<BackendError>| {
            let (more, mut tensors) = (!delivery.is_last, Vec::new());
            let report =
                Report { answers: vec![Answered::new(number, delivery.outcome, more, &mut tensors)], free: false };
            // If the server has gone, so will this process.
            if more {
                lock(&switchboard.0).open.entry(call).or_default().unread.push_back(delivery.receipt);
                _ = lock(&sender).send_inline(report, tensors);
            } else {
                lock(&switchboard.0).open.remove(&call);
                _ = lock(&sender).send(report, tensors);
            }
        })
    }
}
