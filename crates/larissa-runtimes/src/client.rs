//! HTTP GET, with the proxy and credentials chosen afresh at each redirect.

use std::io;
use std::time::{Duration, SystemTime};

use ureq::http::{Response, StatusCode, header};
use ureq::{Agent, Body};
use url::Url;

use crate::credentials::{Credentials, redact};
use crate::environment::Environment;
use crate::pip_config::PipConfig;
use crate::proxy::Proxies;
use crate::retry::Failure;
use crate::{Error, tls};

const MAX_REDIRECTS: usize = 10;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;

/// What to ask of a URL.
#[derive(Clone, Copy)]
pub(crate) enum Wanted {
    /// All of it, in one of the media types of this `Accept` header.
    All(&'static str),
    /// The bytes from `first` to `last`, both included.
    Range { first: u64, last: u64 },
}

pub(crate) struct Client {
    agent: Agent,
    proxies: Proxies,
}

/// A successful response whose body is yet to be read.
pub(crate) struct Reply {
    /// Where the redirects ended.
    pub(crate) url: Url,
    /// Whether the body is the range that was asked for. A server may ignore the range and send everything.
    pub(crate) is_partial: bool,
    pub(crate) body: Body,
}

impl Client {
    pub(crate) fn new(pip: &PipConfig, environment: &Environment) -> Result<Self, Error> {
        // The limit is on silence and not on the whole transfer, so a slow download can finish.
        let timeout = Some(timeout(pip)?);
        let config = Agent::config_builder()
            .tls_config(tls::config(pip, environment)?)
            .user_agent(concat!("larissa/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_per_read(timeout)
            .timeout_per_write(timeout)
            .build();
        Ok(Self { agent: config.into(), proxies: Proxies::new(pip, environment) })
    }

    pub(crate) fn get(&self, start: &Url, wanted: Wanted, credentials: Option<&Credentials>) -> Result<Reply, Failure> {
        let mut url = start.clone();
        for _ in 0..=MAX_REDIRECTS {
            url.set_fragment(None);
            let own_credentials = Credentials::take_from(&mut url);
            let response = self.send(&url, wanted, own_credentials.as_ref().or(credentials))?;
            if matches!(wanted, Wanted::Range { .. }) && refuses_ranges(response.status()) {
                return self.get(start, Wanted::All("*/*"), credentials);
            }
            if response.status().is_success() {
                let is_partial =
                    matches!(wanted, Wanted::Range { .. }) && response.status() == StatusCode::PARTIAL_CONTENT;
                return Ok(Reply { url, is_partial, body: response.into_body() });
            }
            url = redirect_target(&url, &response).ok_or_else(|| refusal(&url, &response))?;
        }
        Err(Failure::Permanent(format!("{} redirects more than {MAX_REDIRECTS} times", redact(start.as_str()))))
    }

    fn send(&self, url: &Url, wanted: Wanted, credentials: Option<&Credentials>) -> Result<Response<Body>, Failure> {
        let mut place = redact(url.as_str());
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Failure::Permanent(format!("expected an http or https URL, found `{place}`")));
        }
        let proxy = self.proxies.for_url(url)?;
        if let Some(proxy) = &proxy {
            place = format!("{place} through the proxy {}:{}", proxy.host(), proxy.port());
        }
        let mut request = match wanted {
            Wanted::All(accept) => self.agent.get(url.as_str()).header(header::ACCEPT, accept),
            Wanted::Range { first, last } => {
                self.agent.get(url.as_str()).header(header::RANGE, format!("bytes={first}-{last}"))
            }
        };
        // Sizes, ranges and hashes are those of the stored bytes.
        request = request.header(header::ACCEPT_ENCODING, "identity");
        if let Some(authorization) = credentials.and_then(|credentials| credentials.authorization_for(url)) {
            request = request.header(header::AUTHORIZATION, authorization);
        }
        request.config().proxy(proxy).build().call().map_err(|cause| unreachable_server(&place, &cause))
    }
}

fn timeout(pip: &PipConfig) -> Result<Duration, Error> {
    let Some(setting) = pip.get("timeout").or_else(|| pip.get("default-timeout")) else {
        return Ok(DEFAULT_TIMEOUT);
    };
    match setting.value.parse::<f64>() {
        Ok(seconds) if seconds > 0.0 => Ok(Duration::from_secs_f64(seconds.min(MAX_TIMEOUT_SECONDS))),
        _ => Err(setting.error(format!("expected a positive number of seconds, found `{}`", setting.value))),
    }
}

fn refuses_ranges(status: StatusCode) -> bool {
    matches!(status, StatusCode::BAD_REQUEST | StatusCode::RANGE_NOT_SATISFIABLE | StatusCode::NOT_IMPLEMENTED)
}

fn redirect_target(url: &Url, response: &Response<Body>) -> Option<Url> {
    let location = response.headers().get(header::LOCATION).filter(|_| response.status().is_redirection())?;
    url.join(location.to_str().ok()?).ok()
}

fn refusal(url: &Url, response: &Response<Body>) -> Failure {
    let status = response.status();
    let reason = format!("{} answered {status}", redact(url.as_str()));
    match status.as_u16() {
        401 | 403 => Failure::Permanent(format!("{reason} (check the user name and password in the index URL)")),
        408 | 429 | 500 | 502.. => match asked_wait(response) {
            Some(wait) => Failure::Throttled(format!("{reason}, and asked for a pause of {} s", wait.as_secs()), wait),
            None => Failure::Transient(reason),
        },
        _ => Failure::Permanent(reason),
    }
}

fn asked_wait(response: &Response<Body>) -> Option<Duration> {
    let text = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?;
    let until = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.parse().ok().map(Duration::from_secs).or_else(until)
}

fn unreachable_server(place: &str, cause: &ureq::Error) -> Failure {
    let reason = format!("cannot reach {place}: {cause}");
    if is_tls_failure(cause) {
        Failure::Permanent(format!(
            "{reason} (install the system's CA certificates, or set PIP_CERT to your organisation's)"
        ))
    } else {
        Failure::Transient(reason)
    }
}

fn is_tls_failure(cause: &ureq::Error) -> bool {
    match cause {
        ureq::Error::Rustls(_) | ureq::Error::Tls(_) => true,
        ureq::Error::Io(cause) => cause.get_ref().is_some_and(|inner| inner.is::<rustls::Error>()),
        _ => false,
    }
}

/// The reason for a body that could not be read to its end.
pub(crate) fn broken_off(url: &Url, cause: &io::Error) -> String {
    format!("the transfer from {} broke off: {cause}", redact(url.as_str()))
}
