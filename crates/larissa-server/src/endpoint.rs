use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use crate::Tls;

/// What is served on a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Protocol {
    /// The REST API, over HTTP/1.1 and unencrypted HTTP/2.
    Http,
    /// The gRPC API.
    Grpc,
    /// Prometheus metrics.
    Metrics,
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Http => "HTTP",
            Self::Grpc => "gRPC",
            Self::Metrics => "metrics",
        })
    }
}

/// Where a server listens.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Address {
    /// An IP address and a port.
    Tcp(SocketAddr),
    /// A Unix socket.
    Unix(PathBuf),
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(address) => address.fmt(f),
            Self::Unix(path) => write!(f, "unix:{}", path.display()),
        }
    }
}

/// An address to listen on, and how its connections are kept.
#[derive(Clone, Debug)]
pub struct Endpoint {
    pub(crate) address: Address,
    pub(crate) reuse_port: bool,
    pub(crate) keep_alive: Option<(Duration, Duration)>,
    pub(crate) max_age: Option<(Duration, Option<Duration>)>,
    pub(crate) tls: Option<Tls>,
    pub(crate) also_grpc: bool,
}

impl Endpoint {
    /// Port 0 picks a free one.
    pub fn new(address: SocketAddr) -> Self {
        Self::at(Address::Tcp(address))
    }

    /// A Unix socket, which replaces a dead server's and is removed at the end. Its mode follows the umask.
    pub fn unix(path: impl Into<PathBuf>) -> Self {
        Self::at(Address::Unix(path.into()))
    }

    fn at(address: Address) -> Self {
        Self { address, reuse_port: false, keep_alive: None, max_age: None, tls: None, also_grpc: false }
    }

    /// Where it listens.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Whether it speaks TLS.
    pub fn is_secure(&self) -> bool {
        self.tls.is_some()
    }

    /// Takes only encrypted connections.
    pub fn tls(mut self, tls: impl Into<Option<Tls>>) -> Self {
        self.tls = tls.into();
        self
    }

    /// Lets several processes share the port, with `SO_REUSEPORT`.
    pub fn reuse_port(mut self, reuse: bool) -> Self {
        self.reuse_port = reuse;
        self
    }

    /// Says that an HTTP port's service takes gRPC calls too, so that limits apply to each message of a call to
    /// `/package.Service/Method`, and not to its whole body. No other route of the service may have that form.
    pub fn also_grpc(mut self, also: bool) -> Self {
        self.also_grpc = also;
        self
    }

    /// Pings a silent HTTP/2 connection after `interval`, and closes it if no answer comes within `timeout`.
    pub fn keep_alive(mut self, interval: Duration, timeout: Duration) -> Self {
        self.keep_alive = Some((interval, timeout));
        self
    }

    /// Asks clients to reconnect after about `age`, which spreads them over new replicas. Calls still open `grace`
    /// later are cut off.
    pub fn max_connection_age(mut self, age: Duration, grace: Option<Duration>) -> Self {
        self.max_age = Some((age, grace));
        self
    }
}

impl From<SocketAddr> for Endpoint {
    fn from(address: SocketAddr) -> Self {
        Self::new(address)
    }
}

impl<Ip: Into<IpAddr>> From<(Ip, u16)> for Endpoint {
    fn from(address: (Ip, u16)) -> Self {
        Self::new(address.into())
    }
}
