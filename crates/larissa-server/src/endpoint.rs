use std::net::{IpAddr, SocketAddr};
use std::time::Duration;
use std::{fmt, io};

use tokio::net::TcpSocket;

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

/// An address to listen on, and how its connections are kept.
#[derive(Clone, Copy, Debug)]
pub struct Endpoint {
    pub(crate) address: SocketAddr,
    reuse_port: bool,
    pub(crate) keep_alive: Option<(Duration, Duration)>,
    pub(crate) max_age: Option<(Duration, Option<Duration>)>,
}

impl Endpoint {
    /// Port 0 picks a free one.
    pub fn new(address: SocketAddr) -> Self {
        Self { address, reuse_port: false, keep_alive: None, max_age: None }
    }

    /// Lets several processes share the port, with `SO_REUSEPORT`.
    pub fn reuse_port(mut self, reuse: bool) -> Self {
        self.reuse_port = reuse;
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

    pub(crate) fn bind(&self) -> io::Result<TcpSocket> {
        let socket = if self.address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        #[cfg(unix)]
        {
            socket.set_reuseaddr(true)?;
            socket.set_reuseport(self.reuse_port)?;
        }
        socket.bind(self.address)?;
        Ok(socket)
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
