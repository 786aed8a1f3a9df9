//! The gRPC API.

mod messages;
mod orders;

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use http::HeaderMap;
use larissa_api::{GrpcBody, answer_grpc};
use prost::Message;
use tonic::body::Body;
use tonic::codec::CompressionEncoding;
use tonic::server::{Grpc, ServerStreamingService};
use tonic::{Code, Status};
use tonic_prost::ProstCodec;

use self::messages::{Predictions, Reply};
use crate::fault::Fault;
use crate::management::Order;
use crate::prediction::{self, Answer, Call, Part, Prediction};
use crate::tokens::Scope;
use crate::{Port, TorchServe};

const INFERENCE: &str = "/org.pytorch.serve.grpc.inference.InferenceAPIsService/";
const MANAGEMENT: &str = "/org.pytorch.serve.grpc.management.ManagementAPIsService/";

/// TorchServe's `InferenceAPIsService` and `ManagementAPIsService`, from [`TorchServe::grpc`]. Clones are cheap.
#[derive(Clone, Debug)]
pub struct TorchServeGrpc {
    server: TorchServe,
    port: Port,
}

type Request = http::Request<Body>;
type Response = http::Response<Body>;

/// On the wire, a unary response is a stream of one.
type Replies = BoxStream<'static, Result<Bytes, Fault>>;

impl<B> tower_service::Service<http::Request<B>> for TorchServeGrpc
where
    B: http_body::Body<Data = Bytes, Error: Into<Box<dyn std::error::Error + Send + Sync>>> + Send + 'static,
{
    type Response = http::Response<GrpcBody>;
    type Error = Infallible;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Infallible>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<B>) -> Self::Future {
        let service = self.clone();
        let answer = |request, _deadline| {
            service.answer(request).unwrap_or_else(|status| std::future::ready(status.into_http()).boxed())
        };
        answer_grpc(request.map(Body::new), answer).map(Ok).boxed()
    }
}

impl TorchServeGrpc {
    pub(crate) fn new(server: TorchServe, port: Port) -> Self {
        Self { server, port }
    }

    fn answer(self, request: Request) -> Result<BoxFuture<'static, Response>, Status> {
        let path = request.uri().path().to_owned();
        let unknown = || Status::unimplemented(format!("this port has no method {path:.200}"));
        let services = [(INFERENCE, Scope::Inference), (MANAGEMENT, Scope::Management)];
        let found = services.into_iter().find_map(|(service, scope)| Some((scope, path.strip_prefix(service)?)));
        let (scope, method) = found.filter(|(scope, _)| self.port.serves(*scope)).ok_or_else(unknown)?;
        if method != "Ping" {
            self.server
                .authorise(scope, request.headers())
                .map_err(|fault| Status::permission_denied(fault.message))?;
        }
        Ok(match (scope, method) {
            (Scope::Inference, "Ping") => self.run(request, ping),
            (Scope::Inference, "Predictions") => {
                self.run(request, |server, headers, sent| whole(predict(&server, &headers, sent)))
            }
            (Scope::Inference, "StreamPredictions") => {
                self.run(request, |server, headers, sent| predict(&server, &headers, sent))
            }
            (Scope::Management, "ListModels") => self.manage(request, orders::list),
            (Scope::Management, "DescribeModel") => self.manage(request, orders::describe),
            (Scope::Management, "RegisterModel") => self.manage(request, orders::register),
            (Scope::Management, "ScaleWorker") => self.manage(request, orders::scale),
            (Scope::Management, "SetDefault") => self.manage(request, orders::set_default),
            (Scope::Management, "UnregisterModel") => self.manage(request, orders::unregister),
            _ => return Err(unknown()),
        })
    }

    fn manage<In: Message + Default + 'static>(
        self,
        request: Request,
        read: fn(In) -> Result<Order, Fault>,
    ) -> BoxFuture<'static, Response> {
        let carry_out = move |server: TorchServe, headers: HeaderMap, sent| {
            let order = read(sent);
            let outcome = async move {
                let (_, outcome) = order?.carry_out(&server.registry, &headers).await?;
                Ok(outcome["status"].as_str().map_or_else(|| format!("{outcome:#}"), str::to_owned).into())
            };
            stream::once(outcome).boxed()
        };
        self.run(request, carry_out)
    }

    fn run<In: Message + Default + 'static>(
        self,
        request: Request,
        method: impl Fn(TorchServe, HeaderMap, In) -> Replies + Send + 'static,
    ) -> BoxFuture<'static, Response> {
        let limit = self.server.registry.settings.max_request_bytes;
        let mut grpc = Grpc::new(ProstCodec::default())
            .max_decoding_message_size(limit)
            .accept_compressed(CompressionEncoding::Gzip)
            .accept_compressed(CompressionEncoding::Deflate);
        async move { grpc.server_streaming(Method(self.server, method), request).await }.boxed()
    }
}

struct Method<F>(TorchServe, F);

impl<In, F: Fn(TorchServe, HeaderMap, In) -> Replies> ServerStreamingService<In> for Method<F> {
    type Response = Reply;
    type ResponseStream = BoxStream<'static, Result<Reply, Status>>;
    type Future = std::future::Ready<Result<tonic::Response<Self::ResponseStream>, Status>>;

    fn call(&mut self, request: tonic::Request<In>) -> Self::Future {
        let (metadata, _, sent) = request.into_parts();
        let replies = (self.1)(self.0.clone(), metadata.into_headers(), sent);
        std::future::ready(Ok(tonic::Response::new(
            replies.map_ok(|content| Reply { content }).map_err(status).boxed(),
        )))
    }
}

fn ping(server: TorchServe, _: HeaderMap, (): ()) -> Replies {
    let health = serde_json::json!({"status": if server.is_healthy() { "Healthy" } else { "Unhealthy" }});
    stream::iter([Ok(format!("{health:#}").into())]).boxed()
}

fn predict(server: &TorchServe, headers: &HeaderMap, Predictions { name, version, input }: Predictions) -> Replies {
    let parts = input.into_iter().map(|(name, bytes)| Part::untyped(name, bytes)).collect();
    let (id, envelope) = (&prediction::new_id(), server.registry.settings.envelope);
    let prediction = Prediction { id, call: Call::Predict, envelope, parts, headers, path: "" };
    match server.predict(&name, orders::given(version).as_deref(), prediction) {
        Ok(answers) => answers.into_stream().map(|answer| answer.and_then(Answer::into_success)).boxed(),
        Err(fault) => stream::iter([Err(fault)]).boxed(),
    }
}

/// What an HTTP client would have once the response had ended.
fn whole(replies: Replies) -> Replies {
    stream::once(replies.try_collect().map(|parts: Result<Vec<Bytes>, _>| Ok(parts?.concat().into()))).boxed()
}

fn status(Fault { status, message, .. }: Fault) -> Status {
    let code = match status.as_u16() {
        401 => Code::Unauthenticated,
        403 | 405 => Code::PermissionDenied,
        404 => Code::NotFound,
        409 => Code::AlreadyExists,
        413 | 429 | 507 => Code::ResourceExhausted,
        400..500 => Code::InvalidArgument,
        503 => Code::Unavailable,
        _ => Code::Internal,
    };
    Status::new(code, message)
}
