//! The thread that posts spans in batches.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use http::{HeaderMap, Uri};
use prost::Message;
use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

use crate::wire::{Export, Resource, ResourceSpans, Scope, ScopeSpans, Span};

const BATCH_SPANS: usize = 512;
const BATCH_DELAY: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];

pub(crate) enum Errand {
    Send(Vec<Span>),
    /// The sender is dropped once all before it have been posted.
    Flush(Sender<()>),
}

pub(crate) struct Courier {
    pub(crate) url: Uri,
    pub(crate) headers: HeaderMap,
    pub(crate) resource: Resource,
}

impl Courier {
    pub(crate) fn run(self, errands: &Receiver<Errand>) {
        let (agent, mut was_failing) = (config().build().into(), false);
        while let Ok(first) = errands.recv() {
            let (due, mut spans, mut next, mut flush) = (Instant::now() + BATCH_DELAY, Vec::new(), Some(first), None);
            while let Some(errand) = next.take() {
                match errand {
                    Errand::Send(more) => spans.extend(more),
                    Errand::Flush(waiter) => flush = Some(waiter),
                }
                if flush.is_none() && spans.len() < BATCH_SPANS {
                    next = errands.recv_timeout(due.saturating_duration_since(Instant::now())).ok();
                }
            }
            if !spans.is_empty() {
                let outcome = self.post(&agent, spans);
                if let (Err(why), false) = (&outcome, was_failing) {
                    tracing::warn!(
                        "spans are being lost: the collector at {} {why}",
                        self.url.host().unwrap_or_default()
                    );
                }
                was_failing = outcome.is_err();
            }
        }
    }

    fn post(&self, agent: &ureq::Agent, spans: Vec<Span>) -> Result<(), String> {
        let scope = Some(Scope { name: "larissa".to_owned(), version: env!("CARGO_PKG_VERSION").to_owned() });
        let resource =
            ResourceSpans { resource: Some(self.resource.clone()), scopes: vec![ScopeSpans { scope, spans }] };
        let (body, mut pauses) = (Export { resources: vec![resource] }.encode_to_vec(), RETRY_PAUSES.into_iter());
        loop {
            let request = agent.post(&self.url).content_type("application/x-protobuf");
            let request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
            let (why, may_pass) = match request.send(&body) {
                Ok(mut response) => {
                    // The connection is used again only once its body has been read.
                    _ = response.body_mut().read_to_vec();
                    match response.status().as_u16() {
                        200..300 => return Ok(()),
                        code => (format!("answered {code}"), matches!(code, 429 | 502..=504)),
                    }
                }
                Err(error) => (format!("cannot be reached: {error}"), true),
            };
            std::thread::sleep(pauses.next().filter(|_| may_pass).ok_or(why)?);
        }
    }
}

/// It trusts the platform's roots, and takes its proxy from the environment. It follows no redirect, which would turn
/// the post into a `GET`, and take the collector's headers elsewhere.
fn config() -> ConfigBuilder<AgentScope> {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is far lighter to build than aws-lc")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(provider);
    ureq::Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("larissa/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_global(Some(TIMEOUT))
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_redirect_is_a_failure_and_is_not_followed() {
        let collector = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1/traces", collector.local_addr().unwrap()).parse().unwrap();
        std::thread::spawn(move || {
            let (mut socket, _) = collector.accept().unwrap();
            assert!(socket.read(&mut [0; 4096]).unwrap() > 0);
            socket.write_all(b"HTTP/1.1 302 Found\r\nlocation: /login\r\ncontent-length: 0\r\n\r\n").unwrap();
            _ = std::io::copy(&mut socket, &mut std::io::sink());
        });
        let courier = Courier { url, headers: HeaderMap::new(), resource: Resource::default() };
        let agent = config().proxy(None).build().into();
        assert_eq!(courier.post(&agent, vec![Span::default()]), Err("answered 302".to_owned()));
    }
}
