//! What answers on a port.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use tokio_util::task::TaskTracker;
use tower_service::Service;

use crate::connection::Connections;
use crate::socket::Accepted;
use crate::{Protocol, RequestBody};

/// Any tower service from HTTP requests to responses, such as a front end in layers or an axum router.
///
/// If it fails, as tower's timeout does, the caller gets the error's text with 500, or with gRPC's `UNKNOWN`.
pub trait FrontEnd:
    Service<
        http::Request<RequestBody>,
        Response = http::Response<Self::Body>,
        Error: Into<Box<dyn Error + Send + Sync>>,
        Future: Send + 'static,
    > + Clone
    + Send
    + Sync
    + 'static
{
    /// The body of its responses.
    type Body: http_body::Body<Data = Bytes, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static;
}

impl<S, B> FrontEnd for S
where
    S: Service<
            http::Request<RequestBody>,
            Response = http::Response<B>,
            Error: Into<Box<dyn Error + Send + Sync>>,
            Future: Send + 'static,
        >,
    S: Clone + Send + Sync + 'static,
    B: http_body::Body<Data = Bytes, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    type Body = B;
}

type Spawn = dyn Fn(Arc<Connections>, Accepted, &TaskTracker) + Send + Sync;

pub(crate) struct Front {
    pub(crate) protocol: Protocol,
    pub(crate) spawn: Box<Spawn>,
}

impl Front {
    pub(crate) fn new(protocol: Protocol, service: impl FrontEnd) -> Self {
        let spawn = move |connections: Arc<Connections>, socket, tasks: &TaskTracker| {
            tasks.spawn(connections.serve(socket, service.clone()));
        };
        Self { protocol, spawn: Box::new(spawn) }
    }
}

impl fmt::Debug for Front {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.protocol.fmt(f)
    }
}
