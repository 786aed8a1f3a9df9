use std::io;
use std::path::PathBuf;
use std::time::Duration;

use crate::{Address, Protocol};

/// Why a server could not start, or did not stop cleanly.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ServerError {
    #[error("cannot serve {protocol} on {address}: {error}")]
    #[non_exhaustive]
    Listen { protocol: Protocol, address: Address, error: io::Error },
    #[error("cannot use {} for TLS: {problem}", file.display())]
    #[non_exhaustive]
    Tls { file: PathBuf, problem: String },
    #[error("{given:?} cannot be used for CORS: expected {expected}")]
    #[non_exhaustive]
    Cors { given: String, expected: &'static str },
    #[error("work was still unfinished {timeout:?} after the shutdown began")]
    #[non_exhaustive]
    ExitTimeout { timeout: Duration },
}
