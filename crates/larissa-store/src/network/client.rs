//! The HTTP client: its proxies, its timeouts and the authorities that it trusts.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Client, NoProxy, Proxy, redirect};
use rustls::{ClientConfig, RootCertStore};

use crate::Error;
use crate::environment::Environment;
use crate::fault::{Fault, first_cause};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// This machine and the clouds' metadata services, which a proxy cannot reach on our behalf.
const NEVER_PROXIED: &str = "localhost,127.0.0.0/8,::1,169.254.0.0/16,fd00:ec2::/32,metadata.google.internal";

pub(super) struct Settings {
    proxies: Vec<Proxy>,
    /// A variable, and the certificates that it adds to the platform's.
    bundle: Option<(String, PathBuf)>,
    read_timeout: Duration,
}

impl Settings {
    /// `bundle` has the variables in which this cloud's own tools look for certificates.
    pub(super) fn read(environment: &Environment, bundle: &[&str], read_timeout: Duration) -> Result<Self, Error> {
        let exempt = environment.first(&["no_proxy", "NO_PROXY"]).map(|(_, hosts)| hosts).unwrap_or_default();
        let mut proxies = Vec::new();
        for (names, make) in [
            (["https_proxy", "HTTPS_PROXY"], Proxy::https as fn(String) -> _),
            (["http_proxy", "HTTP_PROXY"], Proxy::http),
            (["all_proxy", "ALL_PROXY"], Proxy::all),
        ] {
            if let Some((name, url)) = environment.first(&names).filter(|_| exempt != "*") {
                let proxy = make(url).map_err(|_| Error::setting(name, "expected a URL such as http://proxy:3128"))?;
                proxies.push(proxy.no_proxy(NoProxy::from_string(&format!("{NEVER_PROXIED},{exempt}"))));
            }
        }
        let mut names = bundle.iter().chain(&["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"]);
        let bundle = names.find_map(|&name| Some((name.to_owned(), environment.path(name)?)));
        Ok(Self { proxies, bundle, read_timeout })
    }

    pub(super) fn build(&self) -> Result<Client, Fault> {
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is far lighter to build than aws-lc")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let tls = tls.map_err(Fault::lasting)?.with_root_certificates(self.roots()?).with_no_client_auth();
        let builder = Client::builder()
            .tls_backend_preconfigured(tls)
            .user_agent(concat!("larissa/", env!("CARGO_PKG_VERSION")))
            // Ranges are faster side by side on connections of their own.
            .http1_only()
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(self.read_timeout)
            .no_proxy();
        let builder = self.proxies.iter().cloned().fold(builder, reqwest::ClientBuilder::proxy);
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
