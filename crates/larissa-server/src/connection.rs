//! The life of one connection.

use std::convert::Infallible;
use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use tokio::net::TcpStream;
use tower_service::Service;

use crate::activity::Activity;
use crate::{Api, Endpoint, Protocol};

const MAX_STREAMS: u32 = 4096;

/// What the connections of one port have in common.
#[derive(Clone)]
pub(crate) struct Connections {
    builder: Arc<Builder<TokioExecutor>>,
    max_age: Option<(Duration, Option<Duration>)>,
    api: Api,
}

impl Connections {
    pub(crate) fn new(endpoint: &Endpoint, protocol: Protocol, api: Api) -> Self {
        let mut builder = Builder::new(TokioExecutor::new());
        let mut http2 = builder.http2();
        http2
            .timer(TokioTimer::new())
            // Room for an image or two in flight without waiting for the window to reopen.
            .initial_stream_window_size(4 << 20)
            .initial_connection_window_size(16 << 20)
            .max_frame_size(1 << 20)
            .max_concurrent_streams(MAX_STREAMS)
            // Callers with short deadlines cancel calls that have not been picked up yet. The default of 20 would take
            // that for an attack, and close the connection under their other calls.
            .max_pending_accept_reset_streams(MAX_STREAMS as usize);
        if let Some((interval, timeout)) = endpoint.keep_alive {
            http2.keep_alive_interval(interval).keep_alive_timeout(timeout);
        }
        let builder = if protocol == Protocol::Grpc { builder.http2_only() } else { builder };
        Self { builder: Arc::new(builder), max_age: endpoint.max_age, api }
    }

    pub(crate) async fn serve<S, B>(self, socket: TcpStream, service: S)
    where
        S: Service<http::Request<Incoming>, Response = http::Response<B>, Error = Infallible> + Clone,
        S::Future: Send + 'static,
        B: http_body::Body<Data = Bytes, Error: std::error::Error + Send + Sync> + Send + 'static,
    {
        _ = socket.set_nodelay(true);
        let activity = Arc::new(Activity::default());
        // The front ends are always ready, so `poll_ready` has nothing to say.
        let counted = hyper::service::service_fn(|request| activity.count(service.clone().call(request)));
        let mut connection = pin!(self.builder.serve_connection(TokioIo::new(activity.watch(socket)), counted));
        let age = self.max_age.map(|(age, _)| age.mul_f64(0.9 + 0.2 * fastrand::f64()));
        let grace = tokio::select! {
            biased;
            ended = connection.as_mut() => return log(ended),
            () = self.api.draining() => None,
            () = sleep(age) => self.max_age.and_then(|(_, grace)| grace),
        };
        connection.as_mut().graceful_shutdown();
        tokio::select! {
            ended = connection => log(ended),
            // An idle gRPC client does not read its socket, so it may never acknowledge the goodbye.
            () = activity.gone_quiet() => {}
            () = sleep(grace) => {}
        }
    }
}

async fn sleep(duration: Option<Duration>) {
    match duration {
        Some(duration) => tokio::time::sleep(duration).await,
        None => pending().await,
    }
}

fn log(ended: Result<(), Box<dyn std::error::Error + Send + Sync>>) {
    if let Err(error) = ended {
        tracing::debug!("a connection ended early: {error}");
    }
}
