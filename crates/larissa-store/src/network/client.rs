//! The HTTP client: its proxies, its timeouts and the authorities that it trusts.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use http::header::ACCEPT_ENCODING;
use http::{HeaderMap, HeaderValue};
use reqwest::{Client, Proxy, redirect};
use rustls::{ClientConfig, RootCertStore};

use super::proxy::Proxies;
use crate::Error;
use crate::environment::Environment;
use crate::fault::{Fault, first_cause};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Settings {
    proxies: Proxies,
    /// A variable, and the certificates that it adds to the platform's.
    bundle: Option<(String, PathBuf)>,
    read_timeout: Duration,
}

impl Settings {
    /// `bundle` has the variables in which this cloud's own tools look for certificates.
    pub(super) fn read(environment: &Environment, bundle: &[&str], read_timeout: Duration) -> Result<Self, Error> {
        let proxies = Proxies::read(environment)?;
        let mut names = bundle.iter().chain(&["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"]);
        let bundle = names.find_map(|&name| Some((name.to_owned(), environment.path(name)?)));
        Ok(Self { proxies, bundle, read_timeout })
    }

    pub(super) fn build(&self) -> Result<Client, Fault> {
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is far lighter to build than aws-lc")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let tls = tls.map_err(Fault::lasting)?.with_root_certificates(self.roots()?).with_no_client_auth();
        let proxies = self.proxies.clone();
        let builder = Client::builder()
            .tls_backend_preconfigured(tls)
            .user_agent(concat!("larissa/", env!("CARGO_PKG_VERSION")))
            // Ranges are faster side by side on connections of their own.
            .http1_only()
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(self.read_timeout)
            // Sizes and ranges count stored bytes, even where another crate has turned on reqwest's decompression.
            .default_headers(HeaderMap::from_iter([(ACCEPT_ENCODING, HeaderValue::from_static("identity"))]))
            .no_gzip()
            .no_deflate()
            .no_brotli()
            .no_zstd()
            .proxy(Proxy::custom(move |url| proxies.for_url(url).cloned()));
        builder.build().map_err(|cause| Fault::lasting(first_cause(&cause)))
    }

    fn roots(&self) -> Result<RootCertStore, Error> {
        let mut roots = RootCertStore::empty();
        if let Some((name, path)) = &self.bundle {
            let (file, directory) = if path.is_dir() { (None, Some(&**path)) } else { (Some(&**path), None) };
            roots.add_parsable_certificates(rustls_native_certs::load_certs_from_paths(file, directory).certs);
            if roots.is_empty() {
                return Err(Error::setting(name, format!("found no PEM certificates in {}", path.display())));
            }
        }
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        Ok(roots)
    }
}
