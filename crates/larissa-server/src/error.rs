use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use crate::Protocol;

/// A server that could not start, or could not stop cleanly.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ServerError {
    #[error("cannot serve {protocol} on {address}: {error}")]
    Listen { protocol: Protocol, address: SocketAddr, error: io::Error },
    #[error("work was still unfinished {timeout:?} after the shutdown began")]
    ExitTimeout { timeout: Duration },
}
