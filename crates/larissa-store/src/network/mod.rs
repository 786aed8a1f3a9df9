//! HTTP for blocking callers. The runtime starts at the first request, and its threads sleep between requests.

mod answer;
mod client;
mod proxy;

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;
use std::{fmt, iter, thread};

use http::header::{AUTHORIZATION, LOCATION, RANGE};
use http::{HeaderMap, HeaderValue};
use object_store::CredentialProvider;
use reqwest::{Client, Request, Response};
use serde::de::DeserializeOwned;
use tokio::runtime::{self, Handle, Runtime};
use url::Url;

pub(crate) use self::answer::{accept, broken, host, read_listing};
use crate::Error;
use crate::environment::Environment;
use crate::fault::Fault;
use crate::retry::Retry;
use crate::sources::Body;

/// How long a server may be silent.
pub(crate) const READ_TIMEOUT: Duration = Duration::from_secs(15);
/// Off a cloud, nothing answers at a metadata service's address.
const IDENTITY_TIMEOUT: Duration = Duration::from_secs(3);
const IDENTITY_DELAY: Duration = Duration::from_millis(50);
const MAX_REDIRECTS: usize = 10;

/// Its methods wait, so they are for the threads of [`thread`] and [`on_own_thread`] only.
pub(crate) struct Network {
    settings: client::Settings,
    client: OnceLock<Result<Client, Fault>>,
    runtime: Mutex<Option<Runtime>>,
}

impl Network {
    pub(crate) fn new(environment: &Environment, bundle: &[&str], read_timeout: Duration) -> Result<Self, Error> {
        let settings = client::Settings::read(environment, bundle, read_timeout)?;
        Ok(Self { settings, client: OnceLock::new(), runtime: Mutex::default() })
    }

    pub(crate) fn client(&self) -> Result<Client, Fault> {
        self.client.get_or_init(|| self.settings.build()).clone()
    }

    pub(crate) fn wait<T, E: Into<Fault>>(&self, work: impl Future<Output = Result<T, E>>) -> Result<T, Fault> {
        self.handle()?.block_on(work).map_err(Into::into)
    }

    /// Whether an identity that nobody asked for, such as the machine's own, is there to be had.
    pub(crate) fn finds<T>(&self, provider: &dyn CredentialProvider<Credential = T>) -> bool {
        let ask = || {
            self.wait(async {
                let answer = tokio::time::timeout(IDENTITY_TIMEOUT, provider.get_credential()).await;
                Ok::<_, Fault>(answer.map_err(Fault::lasting)??)
            })
        };
        // Metadata services throttle machines that start together.
        let found = Retry::new(IDENTITY_DELAY, IDENTITY_TIMEOUT).run(ask);
        found.inspect_err(|fault| tracing::debug!("Found no identity on this machine: {fault}")).is_ok()
    }

    pub(crate) fn json<T: DeserializeOwned>(&self, url: &str, token: Option<&str>) -> Result<(T, HeaderMap), Fault> {
        let mut response = self.get(url, token, None)?;
        let bytes = self.wait(read_listing(&mut response))?;
        let unreadable = |_| Fault::lasting(format_args!("{} did not answer with a listing", host(response.url())));
        Ok((serde_json::from_slice(&bytes).map_err(unreadable)?, response.headers().clone()))
    }

    /// Reads a range of a file that should be `size` bytes long.
    pub(crate) fn read(&self, url: &str, token: Option<&str>, range: Range<u64>, size: u64) -> Result<Body<'_>, Fault> {
        let range = Some(range).filter(|range| *range != (0..size));
        let mut response = self.get(url, token, range.as_ref())?;
        let mut unwanted = answer::check_extent(&response, range, size)?;
        let host = host(response.url());
        let mut next = move || self.wait(async { response.chunk().await.map_err(|cause| broken(&host, &cause)) });
        let chunks = iter::from_fn(move || next().transpose()).filter_map(move |chunk| {
            let wanted = chunk.map(|chunk| {
                let skipped = unwanted.min(chunk.len() as u64);
                unwanted -= skipped;
                Some(chunk.slice(skipped as usize..)).filter(|rest| !rest.is_empty())
            });
            wanted.transpose()
        });
        Ok(Box::new(chunks))
    }

    /// Follows redirects, and sends the token only to the scheme, host and port of `url`.
    fn get(&self, url: &str, token: Option<&str>, range: Option<&Range<u64>>) -> Result<Response, Fault> {
        let mut url = Url::parse(url).map_err(Fault::lasting)?;
        let (client, origin) = (self.client()?, url.origin());
        let value = |text: String| HeaderValue::try_from(text).map_err(Fault::lasting);
        for _ in 0..MAX_REDIRECTS {
            let mut request = Request::new(http::Method::GET, url.clone());
            if let Some(token) = token.filter(|_| url.origin() == origin) {
                request.headers_mut().insert(AUTHORIZATION, value(format!("Bearer {token}"))?);
            }
            if let Some(range) = range {
                request.headers_mut().insert(RANGE, value(format!("bytes={}-{}", range.start, range.end - 1))?);
            }
            let sent = async { client.execute(request).await.map_err(|cause| broken(&host(&url), &cause)) };
            let response = self.wait(sent)?;
            let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
            match location.and_then(|location| url.join(location.to_str().ok()?).ok()) {
                Some(next) if next.scheme() != "https" && url.scheme() == "https" => {
                    return Err(Fault::lasting(format_args!("{} redirects away from HTTPS", host(&url))));
                }
                Some(next) => url = next,
                None => return self.wait(accept(response)),
            }
        }
        Err(Fault::lasting(format_args!("{} redirects more than {MAX_REDIRECTS} times", host(&url))))
    }

    fn handle(&self) -> Result<Handle, Fault> {
        let mut slot = self.runtime.lock().unwrap_or_else(PoisonError::into_inner);
        let runtime = match slot.take() {
            Some(runtime) => runtime,
            None => runtime::Builder::new_multi_thread()
                .worker_threads(thread::available_parallelism().map_or(1, |cores| cores.get().min(4)))
                .thread_name("larissa-store")
                .enable_all()
                .build()?,
        };
        Ok(slot.insert(runtime).handle().clone())
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        // A plain drop would panic inside another runtime.
        if let Some(runtime) = self.runtime.get_mut().unwrap_or_else(PoisonError::into_inner).take() {
            runtime.shutdown_background();
        }
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Network").finish_non_exhaustive()
    }
}

pub(crate) fn thread() -> thread::Builder {
    thread::Builder::new().name("larissa-fetch".to_owned())
}

/// The caller's thread may belong to a runtime, where waiting on another is not allowed.
pub(crate) fn on_own_thread<T: Send>(work: impl FnOnce() -> Result<T, Fault> + Send) -> Result<T, Fault> {
    thread::scope(|scope| thread().spawn_scoped(scope, work)?.join().unwrap_or_else(|_| Err(panicked())))
}

/// `object_store` panics on some answers, such as a token that cannot be a header.
pub(crate) fn catching(work: impl FnOnce() -> Result<(), Fault>) -> Result<(), Fault> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(panicked()))
}

fn panicked() -> Fault {
    Fault::lasting("the store's client panicked")
}
