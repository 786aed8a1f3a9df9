//! A client and its credentials, made at the first request and again after a refusal.

use std::sync::{Arc, Mutex, PoisonError};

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

    pub(super) fn with<R>(
        &self,
        connect: impl FnOnce() -> Result<Signed<T>, Fault>,
        request: impl FnOnce(&T) -> Result<R, Fault>,
    ) -> Result<R, Fault> {
        let slot = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let signed = match &mut *slot() {
            Some(signed) => signed.clone(),
            empty => empty.insert(Arc::new(connect()?)).clone(),
        };
        request(&signed.client).map_err(|fault| {
            // The next request reads the credentials again, since their file may have been renewed.
            if fault.kind != Kind::Passing {
                *slot() = None;
            }
            let origin = &signed.origin;
            fault
                .advise(&Kind::Denied, format_args!("it needs the right to list and read, and was asked with {origin}"))
                .advise(&Kind::Missing, "check the address")
        })
    }
}
