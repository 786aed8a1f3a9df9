//! The life of one connection.

use std::convert::Infallible;
use std::future::{pending, poll_fn};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONNECTION, CONTENT_TYPE};
use http::{HeaderValue, StatusCode, Version};
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use larissa_api::FromThisMachine;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::activity::{Activity, Stall, Watched};
use crate::body::{Framing, Intake};
use crate::builder::Common;
use crate::bulk::Bulk;
use crate::linger::Linger;
use crate::origins::Verdict;
use crate::socket::{Accepted, Io};
use crate::{Api, BoxError, Endpoint, FrontEnd, Origins, Protocol, RequestBody};

/// What the connections of one port have in common.
pub(crate) struct Connections {
    builder: Builder<TokioExecutor>,
    endpoint: Endpoint,
    is_grpc: bool,
    places: Semaphore,
    origins: Origins,
    intake: Arc<Intake>,
    linger: Arc<Linger>,
    api: Api,
}

type Response<B> = http::Response<Either<B, Full<Bytes>>>;

impl Connections {
    pub(crate) fn new(endpoint: &Endpoint, protocol: Protocol, common: &Common, intake: Arc<Intake>) -> Self {
        let mut builder = Builder::new(TokioExecutor::new());
        let mut http2 = builder.http2();
        http2
            .timer(TokioTimer::new())
            // Room for an image or two in flight without waiting for the window to reopen.
            .initial_stream_window_size(4 << 20)
            .initial_connection_window_size(16 << 20)
            .max_frame_size(1 << 20)
            .max_concurrent_streams(common.limits.streams)
            // Callers with short deadlines cancel calls that have not been picked up yet. The default of 20 would take
            // that for an attack, and close the connection under their other calls.
            .max_pending_accept_reset_streams(common.limits.streams.max(20) as usize);
        if let Some((interval, timeout)) = endpoint.keep_alive {
            http2.keep_alive_interval(interval).keep_alive_timeout(timeout);
        }
        let is_grpc = protocol == Protocol::Grpc;
        Self {
            builder: if is_grpc { builder.http2_only() } else { builder },
            endpoint: endpoint.clone(),
            is_grpc,
            places: Semaphore::new(common.limits.connections.min(Semaphore::MAX_PERMITS)),
            origins: common.origins.clone(),
            intake,
            linger: Arc::clone(&common.linger),
            api: common.api.clone(),
        }
    }

    pub(crate) async fn serve(self: Arc<Self>, Accepted { io, is_local }: Accepted, service: impl FrontEnd) {
        let limits = &self.intake.limits;
        let Ok(_place) = self.places.try_acquire() else {
            let why = format!("this port has its limit of {} connections open", limits.connections);
            return match self.is_grpc || self.endpoint.is_secure() {
                true => tracing::debug!("a connection was closed: {why}"),
                false => Box::pin(turn_away(io, StatusCode::SERVICE_UNAVAILABLE, &why)).await,
            };
        };
        let io = tokio::select! {
            secured = self.secure(io) => secured,
            () = self.api.draining(), if self.endpoint.is_secure() => return,
        };
        let Ok(io) = io.inspect_err(|error| tracing::debug!("a TLS handshake failed: {error}")) else { return };
        let activity = Activity::new(Arc::clone(&self.linger));
        let counted =
            hyper::service::service_fn(|request| activity.count(self.answer(request, service.clone(), is_local)));
        let socket = Bulk::new(activity.watch(io), self.is_grpc);
        let mut connection = pin!(self.builder.serve_connection(TokioIo::new(socket.clone()), counted));
        let age = self.endpoint.max_age.map(|(age, _)| age.mul_f64(0.9 + 0.2 * fastrand::f64()));
        let grace = tokio::select! {
            biased;
            ended = drive(connection.as_mut(), &socket) => return log(ended),
            () = self.api.draining() => None,
            () = sleep(age) => self.endpoint.max_age.and_then(|(_, grace)| grace),
            stall = activity.stalled(limits) => match stall {
                Stall::Idle => None,
                Stall::Unread => return,
                Stall::Headers => {
                    let why = format!("the headers did not come within this server's limit of {:?}", limits.header_timeout);
                    return Box::pin(turn_away(socket, StatusCode::REQUEST_TIMEOUT, &why)).await;
                }
            },
        };
        connection.as_mut().graceful_shutdown();
        tokio::select! {
            ended = drive(connection, &socket) => log(ended),
            // An idle gRPC client does not read its socket, so it may never acknowledge the goodbye.
            () = activity.gone_quiet() => {}
            () = sleep(grace) => {}
        }
    }

    async fn secure(&self, io: Box<dyn Io>) -> Result<Box<dyn Io>, BoxError> {
        let Some(tls) = &self.endpoint.tls else { return Ok(io) };
        // Boxed, so that the task of every connection need not have room for it.
        Ok(Box::new(timeout(self.intake.limits.header_timeout, Box::pin(tls.acceptor().accept(io))).await??))
    }

    fn answer<S: FrontEnd>(
        &self,
        request: http::Request<Incoming>,
        mut service: S,
        is_local: bool,
    ) -> impl Future<Output = Result<Response<S::Body>, Infallible>> + use<S> {
        let verdict = self.origins.judge(&request, is_local);
        // A client that holds on to its connection would otherwise stay until the port closes under it.
        let is_last = request.version() < Version::HTTP_2 && self.api.engine().is_draining();
        let framing = match self.is_grpc {
            true => Some(Framing::of_method(request.uri().path())),
            false => self.endpoint.also_grpc.then(|| Framing::if_grpc(&request)).flatten(),
        };
        let is_grpc = framing.is_some();
        let mut request = request.map(|body| RequestBody::new(body, Arc::clone(&self.intake), framing));
        if is_local {
            request.extensions_mut().insert(FromThisMachine);
        }
        async move {
            let (mut response, added) = match verdict {
                Verdict::Pass(added) => {
                    let failed = |error: S::Error| failure(&error.into(), is_grpc);
                    let response =
                        match poll_fn(|context| service.poll_ready(context).map_err(failed).map_err(Box::new)).await {
                            Ok(()) => service.call(request).await.map_or_else(failed, |it| it.map(Either::Left)),
                            Err(response) => *response,
                        };
                    (response, added)
                }
                Verdict::Preflight(added) => (own_response(StatusCode::NO_CONTENT, String::new()), Some(added)),
                Verdict::Refuse(why) => (own_response(StatusCode::FORBIDDEN, error_body(&why)), None),
            };
            if let Some(added) = added {
                response.headers_mut().extend(*added);
            }
            if is_last {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            Ok(response)
        }
    }
}

fn failure<B>(error: &BoxError, is_grpc: bool) -> Response<B> {
    // At up to twelve bytes for a character, this still fits a gRPC client's limit on metadata.
    let why = format!("{:.500}", error.to_string());
    match is_grpc {
        true => tonic::Status::unknown(why).into_http().map(Either::Right),
        false => own_response(StatusCode::INTERNAL_SERVER_ERROR, error_body(&why)),
    }
}

fn error_body(why: &str) -> String {
    serde_json::json!({"error": why}).to_string()
}

fn own_response<B>(status: StatusCode, json: String) -> Response<B> {
    let mut response = http::Response::new(Either::Right(json.into()));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// Answers in HTTP/1 where there is no request for hyper to answer.
async fn turn_away(mut socket: impl AsyncRead + AsyncWrite + Unpin, status: StatusCode, why: &str) {
    const LINGER: Duration = Duration::from_millis(250);
    let body = error_body(why);
    let head = format!(
        "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-type: application/json\r\ncontent-length: {}",
        body.len()
    );
    let send = async {
        socket.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).await?;
        socket.shutdown().await?;
        // Closing with bytes unread would reset the connection, and the answer might be lost.
        tokio::io::copy(&mut socket, &mut tokio::io::sink()).await
    };
    _ = timeout(LINGER, send).await;
}

type Ending = Result<(), BoxError>;

async fn drive(mut connection: Pin<&mut impl Future<Output = Ending>>, socket: &Bulk<Watched>) -> Ending {
    poll_fn(|context| match (connection.as_mut().poll(context), socket.release(context)) {
        (Poll::Pending, Poll::Ready(Err(error))) => Poll::Ready(Err(error.into())),
        (ended, _) => ended,
    })
    .await
}

async fn sleep(duration: Option<Duration>) {
    match duration {
        Some(duration) => tokio::time::sleep(duration).await,
        None => pending().await,
    }
}

fn log(ended: Ending) {
    if let Err(error) = ended {
        tracing::debug!("a connection ended early: {error}");
    }
}
