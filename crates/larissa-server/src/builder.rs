use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use crate::front::Front;
use crate::linger::Linger;
use crate::server::Listening;
use crate::socket::Bound;
use crate::{Api, Endpoint, FrontEnd, Limits, Origins, Protocol, Server, ServerError};

/// Chooses what a [`Server`] serves, and where.
#[must_use]
pub struct ServerBuilder {
    fronts: Vec<(Endpoint, Front)>,
    common: Common,
}

/// What holds for every port.
pub(crate) struct Common {
    pub(crate) api: Api,
    pub(crate) limits: Limits,
    pub(crate) origins: Origins,
    pub(crate) linger: Arc<Linger>,
    pub(crate) drain_delay: Duration,
    pub(crate) exit_timeout: Duration,
}

impl ServerBuilder {
    pub(crate) fn new(api: Api) -> Self {
        let (limits, origins, drain_delay) = Default::default();
        Self {
            fronts: Vec::new(),
            common: Common {
                api,
                limits,
                origins,
                linger: Linger::new(Duration::ZERO),
                drain_delay,
                exit_timeout: Duration::from_secs(30),
            },
        }
    }

    /// Serves a REST API, such as an [`HttpService`](crate::HttpService). To serve gRPC on the same port, see
    /// [`Endpoint::also_grpc`].
    pub fn http(self, endpoint: impl Into<Endpoint>, service: impl FrontEnd) -> Self {
        self.with(endpoint.into(), Front::new(Protocol::Http, service))
    }

    /// Serves a gRPC API, such as a [`GrpcService`](crate::GrpcService).
    pub fn grpc(self, endpoint: impl Into<Endpoint>, service: impl FrontEnd) -> Self {
        self.with(endpoint.into(), Front::new(Protocol::Grpc, service))
    }

    /// Serves Prometheus metrics, as a [`MetricsService`](crate::MetricsService) does.
    pub fn metrics(self, endpoint: impl Into<Endpoint>, service: impl FrontEnd) -> Self {
        self.with(endpoint.into(), Front::new(Protocol::Metrics, service))
    }

    /// Limits connections, and the time and memory that a request takes to arrive.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.common.limits = limits;
        self
    }

    /// Which web pages may call the server.
    pub fn origins(mut self, origins: Origins) -> Self {
        self.common.origins = origins;
        self
    }

    /// How long one thread polls for the next request after the last is answered, where the last came that soon.
    ///
    /// It trades processor time for latency while callers come back at once, and costs nothing otherwise. None by default.
    pub fn busy_poll(mut self, window: Duration) -> Self {
        self.common.linger = Linger::new(window);
        self
    }

    /// How long a shutdown goes on serving after it has turned not ready, so that load balancers can notice. None by default.
    pub fn drain_delay(mut self, delay: Duration) -> Self {
        self.common.drain_delay = delay;
        self
    }

    /// How long a shutdown then waits for accepted work. 30 seconds by default.
    pub fn exit_timeout(mut self, timeout: Duration) -> Self {
        self.common.exit_timeout = timeout;
        self
    }

    /// Claims the addresses without opening them. Do this before loading models: a port that is taken is found out at
    /// once, and a TCP probe does not pass before the models are ready.
    pub fn bind(self) -> Result<Reserved, ServerError> {
        let bind = |(endpoint, front): &(Endpoint, Front)| {
            Bound::new(endpoint).map_err(|error| refusal(endpoint, front, error))
        };
        Ok(Reserved { sockets: self.fronts.iter().map(bind).collect::<Result<_, _>>()?, plan: self })
    }

    fn with(mut self, endpoint: Endpoint, front: Front) -> Self {
        self.fronts.push((endpoint, front));
        self
    }
}

impl fmt::Debug for ServerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerBuilder").field("ports", &self.fronts).finish_non_exhaustive()
    }
}

/// A server whose addresses are claimed but not yet open.
pub struct Reserved {
    plan: ServerBuilder,
    sockets: Vec<Bound>,
}

impl Reserved {
    /// Opens the ports. Call it inside a tokio runtime.
    pub fn listen(self) -> Result<Server, ServerError> {
        let ServerBuilder { fronts, common } = self.plan;
        let listen = |((endpoint, front), socket): ((Endpoint, Front), Bound)| match socket
            .listen()
            .and_then(|listener| Ok((listener.address()?, listener)))
        {
            Ok((address, listener)) => Ok(Listening { listener, endpoint: Endpoint { address, ..endpoint }, front }),
            Err(error) => Err(refusal(&endpoint, &front, error)),
        };
        Ok(Server { common, ports: fronts.into_iter().zip(self.sockets).map(listen).collect::<Result<_, _>>()? })
    }
}

impl fmt::Debug for Reserved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reserved").field("ports", &self.plan.fronts).finish_non_exhaustive()
    }
}

fn refusal(endpoint: &Endpoint, front: &Front, error: io::Error) -> ServerError {
    ServerError::Listen { protocol: front.protocol, address: endpoint.address.clone(), error }
}
