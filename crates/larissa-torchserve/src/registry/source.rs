//! From the `url` of a registration to an open archive.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path};
use std::sync::Arc;
use std::time::Duration;

use larissa_archive::{Archive, ArchiveError, MAX_UNPACKED_BYTES, Scratch};
use ureq::tls::{RootCerts, TlsConfig};
use url::Url;

use crate::Settings;
use crate::fault::Fault;

const MOST_REDIRECTS: usize = 10;

/// The longest silence, so a slow download can still finish.
const PATIENCE: Option<Duration> = Some(Duration::from_secs(60));

/// `is_trusted` says that the server's operator wrote it, and not a caller.
pub(super) fn open(written: &str, settings: &Settings, is_trusted: bool) -> Result<Archive, Fault> {
    let Some(url) = Url::parse(written).ok().filter(|_| written.contains("://")) else {
        let stays_inside =
            Path::new(written).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if !stays_inside && !is_trusted {
            return Err(Fault::not_found(format_args!("{written:.200?} leads outside the model store")));
        }
        return unpack(&settings.store.join(written), written);
    };
    let allow = |url: &Url| {
        let plain = without_credentials(url);
        let is_open = is_trusted && settings.allowed_urls.is_empty();
        let is_allowed = is_open || settings.allowed_urls.iter().any(|pattern| pattern.is_match(plain.as_str()));
        // Some servers decode these before they resolve `..`.
        let hides_a_climb =
            url.path().contains("..") && ["%2f", "%5c"].iter().any(|it| url.path().to_lowercase().contains(it));
        let refusal =
            || Fault::not_found(format_args!("{} does not match allowed_urls in config.properties", shown(url)));
        (is_allowed && !hides_a_climb).then_some(()).ok_or_else(refusal)
    };
    allow(&url)?;
    match url.to_file_path() {
        Ok(path) if url.scheme() == "file" => unpack(&path, &shown(&url)),
        _ => {
            let folder = Scratch::new("download").map_err(Fault::internal)?;
            let path = folder.path().join("archive");
            download(&url, &path, allow).and_then(|()| unpack(&path, &shown(&url)))
        }
    }
}

fn unpack(path: &Path, shown: &str) -> Result<Archive, Fault> {
    if !path.exists() {
        return Err(Fault::not_found(format_args!("there is no archive {shown:.200?}")));
    }
    Archive::open(path).map_err(|error| match error {
        ArchiveError::Io(_) => Fault::internal(format_args!("{shown:.200}: {error}")),
        _ => Fault::bad_request(format_args!("{shown:.200}: {error}")).called("InvalidModelException"),
    })
}

fn download(start: &Url, path: &Path, allow: impl Fn(&Url) -> Result<(), Fault>) -> Result<(), Fault> {
    let refuse = |url: &Url, why: &dyn std::fmt::Display| {
        Fault::bad_request(format_args!("cannot download {}: {why}", shown(url))).called("DownloadArchiveException")
    };
    let (agent, mut url) = (agent(), start.clone());
    for _ in 0..=MOST_REDIRECTS {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(refuse(&url, &"expected an http, https or file URL"));
        }
        let response = agent.get(url.as_str()).call().map_err(|error| refuse(&url, &error))?;
        let status = response.status();
        if status.is_success() {
            let mut file = File::create(path).map_err(Fault::internal)?;
            return match io::copy(&mut response.into_body().into_reader().take(MAX_UNPACKED_BYTES + 1), &mut file) {
                Ok(0..=MAX_UNPACKED_BYTES) => Ok(()),
                Ok(_) => Err(refuse(&url, &ArchiveError::TooLarge(MAX_UNPACKED_BYTES))),
                Err(error) => Err(refuse(&url, &error)),
            };
        }
        let location = response.headers().get(http::header::LOCATION).filter(|_| status.is_redirection());
        let next = location.and_then(|location| url.join(location.to_str().ok()?).ok());
        url = next.ok_or_else(|| refuse(&url, &format_args!("its server answered {status}")))?;
        allow(&url)?;
    }
    Err(refuse(start, &format_args!("it redirects more than {MOST_REDIRECTS} times")))
}

/// It trusts the platform's roots, and takes its proxy from the environment. Each redirect is checked by the caller.
fn agent() -> ureq::Agent {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is far lighter to build than aws-lc")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(provider);
    ureq::Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("larissa/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_resolve(PATIENCE)
        .timeout_connect(PATIENCE)
        .timeout_per_read(PATIENCE)
        .timeout_per_write(PATIENCE)
        .build()
        .into()
}

fn without_credentials(url: &Url) -> Url {
    let mut url = url.clone();
    _ = (url.set_username(""), url.set_password(None));
    url.set_fragment(None);
    url
}

/// A query may hold a signature.
fn shown(url: &Url) -> String {
    let mut url = without_credentials(url);
    url.set_query(None);
    format!("{:.300}", url.as_str())
}
