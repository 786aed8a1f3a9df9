//! Decides which certificate authorities to trust.

use std::sync::Arc;

use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::Error;
use crate::environment::Environment;
use crate::pip_config::{PipConfig, Setting};

pub(crate) fn config(pip: &PipConfig, environment: &Environment) -> Result<TlsConfig, Error> {
    let bundle = pip
        .get("cert")
        .or_else(|| Setting::from_variable("REQUESTS_CA_BUNDLE", environment))
        .or_else(|| Setting::from_variable("CURL_CA_BUNDLE", environment))
        // Elsewhere the platform's verifier reads this itself.
        .or_else(|| Setting::from_variable("SSL_CERT_FILE", environment).filter(|_| environment.is_macos));
    let roots = match bundle {
        Some(bundle) => platform_roots_and(&bundle, environment)?,
        None => RootCerts::PlatformVerifier,
    };
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is far lighter to build than aws-lc")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    Ok(TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(provider).build())
}

/// As in pip, the bundle adds to the platform's roots: a private index may link to files on a public host.
fn platform_roots_and(bundle: &Setting, environment: &Environment) -> Result<RootCerts, Error> {
    let path = environment.expand(bundle.value.as_ref());
    let (file, directory) = if path.is_dir() { (None, Some(&*path)) } else { (Some(&*path), None) };
    let own = rustls_native_certs::load_certs_from_paths(file, directory);
    if own.certs.is_empty() {
        let cause = own.errors.first().map(|cause| format!(" ({cause})")).unwrap_or_default();
        return Err(bundle.error(format!("expected PEM certificates in {}, found none{cause}", path.display())));
    }
    let all = own.certs.into_iter().chain(rustls_native_certs::load_native_certs().certs);
    Ok(all.map(|der| Certificate::from_der(&der).to_owned()).into())
}
