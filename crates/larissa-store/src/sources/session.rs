//! A client and its credentials, made at the first request and again after a refusal.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::fault::{Fault, Kind};

pub(super) const ANONYMOUS: &str = "no credentials, as LARISSA_STORE_ANONYMOUS asks";

pub(super) struct Signed<T> {
    pub(super) client: T,
    /// Where its credentials came from, to follow the word "with".
    pub(super) origin: String,
}

pub(super) struct Session<T>(Mutex<Option<Arc<Signed<T>>>>);

impl<T> Session<T> {
    pub(super) fn new() -> Self {
        Self(Mutex::default())
    }

    /// Credentials that were read for an earlier request may have expired, so a refusal of those is not final.
    pub(super) fn with<R>(
        &self,
        connect: impl Fn() -> Result<Signed<T>, Fault>,
        request: impl Fn(&T) -> Result<R, Fault>,
    ) -> Result<R, Fault> {
        let is_old = self.slot().is_some();
        match self.once(&connect, &request) {
            Err(fault) if is_old && fault.kind == Kind::Denied => self.once(&connect, &request),
            outcome => outcome,
        }
    }

    fn slot(&self) -> MutexGuard<'_, Option<Arc<Signed<T>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn once<R>(
        &self,
        connect: impl FnOnce() -> Result<Signed<T>, Fault>,
        request: impl FnOnce(&T) -> Result<R, Fault>,
    ) -> Result<R, Fault> {
        let signed = match &mut *self.slot() {
            Some(signed) => signed.clone(),
            empty => empty.insert(Arc::new(connect()?)).clone(),
        };
        request(&signed.client).map_err(|fault| {
            // The next request reads the credentials again, since their file may have been renewed.
            if fault.kind != Kind::Passing {
                self.slot().take_if(|current| Arc::ptr_eq(current, &signed));
            }
            let origin = &signed.origin;
            fault
                .advise(&Kind::Denied, format_args!("it needs the right to list and read, and was asked with {origin}"))
                .advise(&Kind::Missing, "check the address")
        })
    }
}
