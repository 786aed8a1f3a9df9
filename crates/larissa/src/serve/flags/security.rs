use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use larissa_api::{Restrictions, Role};
use larissa_server::{Origins, Tls};

use super::Switch;

#[derive(clap::Args)]
#[command(next_help_heading = "Security")]
pub(crate) struct SecurityFlags {
    /// Serve HTTP and gRPC over TLS, with this PEM certificate chain; it is read again when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Take only clients with a certificate that one of these authorities signed
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_client_ca: Option<PathBuf>,
    /// Serve gRPC over TLS, with the next two files
    #[arg(long, default_value = "false")]
    grpc_use_ssl: Switch,
    /// The certificate chain for gRPC alone
    #[arg(long, value_name = "FILE")]
    grpc_server_cert: Option<PathBuf>,
    /// Its key
    #[arg(long, value_name = "FILE")]
    grpc_server_key: Option<PathBuf>,
    /// As --grpc-use-ssl, and clients need a certificate that --grpc-root-cert signed
    #[arg(long, default_value = "false")]
    grpc_use_ssl_mutual: Switch,
    /// The authorities for gRPC's clients
    #[arg(long, value_name = "FILE")]
    grpc_root_cert: Option<PathBuf>,
    /// Require one of these keys, one to a line, for every call but health and reflection
    #[arg(long, value_name = "FILE")]
    api_key_file: Option<PathBuf>,
    /// As --api-key-file, and only these keys may load, unload and change settings
    #[arg(long, value_name = "FILE")]
    management_key_file: Option<PathBuf>,
    /// Let other machines send a config or files with a load, and so run code, without a management key
    #[arg(long, default_value = "false")]
    allow_remote_uploads: Switch,
    /// Let web pages from this origin call the server, or with * all; may repeat
    #[arg(long, value_name = "ORIGIN", value_delimiter = '\n')]
    cors_origin: Vec<String>,
}

impl SecurityFlags {
    pub(crate) fn tls(&self) -> anyhow::Result<Option<Tls>> {
        let files = self.tls_cert.as_ref().zip(self.tls_key.as_ref());
        files.map(|(certificate, key)| tls(certificate, key, self.tls_client_ca.as_deref())).transpose()
    }

    pub(crate) fn grpc_tls(&self) -> anyhow::Result<Option<Tls>> {
        let (is_mutual, authorities) = (self.grpc_use_ssl_mutual.0, self.grpc_root_cert.as_deref());
        if !self.grpc_use_ssl.0 && !is_mutual {
            if self.grpc_server_cert.is_some() || self.grpc_server_key.is_some() || authorities.is_some() {
                tracing::warn!("the gRPC certificate flags have no effect: pass --grpc-use-ssl too");
            }
            return self.tls();
        }
        let (Some(certificate), Some(key)) = (&self.grpc_server_cert, &self.grpc_server_key) else {
            bail!("TLS for gRPC needs --grpc-server-cert and --grpc-server-key");
        };
        ensure!(!is_mutual || authorities.is_some(), "--grpc-use-ssl-mutual needs --grpc-root-cert");
        if !is_mutual && authorities.is_some() {
            tracing::warn!("--grpc-root-cert has no effect: pass --grpc-use-ssl-mutual to check clients");
        }
        tls(certificate, key, authorities.filter(|_| is_mutual).or(self.tls_client_ca.as_deref())).map(Some)
    }

    pub(crate) fn restrictions(&self) -> anyhow::Result<Restrictions> {
        let mut restrictions = Restrictions::new().remote_uploads(self.allow_remote_uploads.0);
        let files = [(Role::Inference, &self.api_key_file), (Role::Management, &self.management_key_file)];
        for (role, file) in files.into_iter().filter_map(|(role, file)| Some((role, file.as_ref()?))) {
            let bytes = std::fs::read(file).with_context(|| format!("cannot read the keys in {}", file.display()))?;
            let text = larissa_config::decode_text(&bytes);
            let lines = (1..).zip(text.lines().map(str::trim));
            let keys: Vec<_> = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).collect();
            ensure!(!keys.is_empty(), "{} holds no keys, and would leave the server open", file.display());
            for (line, key) in keys {
                restrictions = restrictions.key(role, key).with_context(|| format!("{}:{line}", file.display()))?;
            }
        }
        Ok(restrictions)
    }

    pub(crate) fn origins(&self) -> anyhow::Result<Origins> {
        self.cors_origin.iter().try_fold(Origins::new(), |all, origin| all.allow(origin)).context("--cors-origin")
    }
}

fn tls(certificate: &Path, key: &Path, client_authorities: Option<&Path>) -> anyhow::Result<Tls> {
    Ok(client_authorities.map_or_else(|| Tls::new(certificate, key), |file| Tls::mutual(certificate, key, file))?)
}
