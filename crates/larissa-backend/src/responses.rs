use std::iter::FusedIterator;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use crate::{BackendError, Cancellation, Delivery, Receipt, Responder, Response};

/// The responses to a [`Call::channel`](crate::Call::channel), which blocks while it waits for each. An error is last.
///
/// Dropping it before its end cancels the call. A slow reader holds the model back, but only from the first read on,
/// since until then the model may be answering on the reader's own thread.
#[derive(Debug)]
#[must_use = "dropping it cancels the call"]
pub struct Responses {
    /// Until the last delivery.
    deliveries: Option<mpsc::Receiver<Delivery<BackendError>>>,
    is_being_read: Arc<AtomicBool>,
    cancellation: Cancellation,
}

impl Responses {
    pub(crate) fn open() -> (Responder, Self) {
        let (sender, deliveries) = mpsc::channel();
        let responses =
            Self { deliveries: Some(deliveries), is_being_read: Arc::default(), cancellation: Cancellation::default() };
        let is_being_read = Arc::clone(&responses.is_being_read);
        let responder = Responder::new(&responses.cancellation, move |mut delivery| {
            if !is_being_read.load(Ordering::Relaxed) {
                delivery.receipt = Receipt::default();
            }
            _ = sender.send(delivery);
        });
        (responder, responses)
    }
}

impl Iterator for Responses {
    type Item = Result<Response, BackendError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.is_being_read.store(true, Ordering::Relaxed);
        let delivery = self.deliveries.as_ref()?.recv().ok()?;
        self.deliveries.take_if(|_| delivery.is_last);
        delivery.outcome
    }
}

impl FusedIterator for Responses {}

impl Drop for Responses {
    fn drop(&mut self) {
        if self.deliveries.is_some() {
            self.cancellation.cancel();
        }
    }
}
