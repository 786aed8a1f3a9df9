//! Services that are not Larissa's own, on its ports.

#![cfg(test)]

use std::convert::Infallible;
use std::time::Duration;

use axum::Router;
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper_util::rt::{TokioExecutor, TokioIo};
use larissa_server::api::engine::Engine;
use larissa_server::{Api, Endpoint, FrontEnd, GrpcService, HttpService, Limits, Server};
use tokio::net::TcpStream;
use tower::ServiceBuilder;

fn api() -> Api {
    Api::new(Engine::builder().build())
}

/// Posts over HTTP/2 to a port that takes both protocols. The trailers come back among the headers.
async fn post(service: impl FrontEnd, limits: Limits, path: &str, content_type: &str, body: &[u8]) -> Response<Bytes> {
    post_to(loopback().also_grpc(true), service, limits, path, content_type, body).await
}

fn loopback() -> Endpoint {
    ([127, 0, 0, 1], 0).into()
}

async fn post_to(
    endpoint: Endpoint,
    service: impl FrontEnd,
    limits: Limits,
    path: &str,
    content_type: &str,
    body: &[u8],
) -> Response<Bytes> {
    let server = Server::builder(api()).limits(limits).http(endpoint, service).bind().unwrap().listen().unwrap();
    let address = server.endpoints().next().unwrap().1.address().to_string();
    tokio::spawn(server.run_until(std::future::pending()));
    let socket = TokioIo::new(TcpStream::connect(&address).await.unwrap());
    let (mut client, connection) = hyper::client::conn::http2::handshake(TokioExecutor::new(), socket).await.unwrap();
    tokio::spawn(connection);
    // Trailers keep the body unfinished when its bytes arrive.
    let body =
        Full::new(Bytes::copy_from_slice(body)).with_trailers(std::future::ready(Some(Ok(http::HeaderMap::new()))));
    let request = Request::post(format!("http://{address}{path}")).header("content-type", content_type).body(body);
    let (mut head, body) = client.send_request(request.unwrap()).await.unwrap().into_parts();
    let body = body.collect().await.unwrap();
    head.headers.extend(body.trailers().cloned().unwrap_or_default());
    Response::from_parts(head, body.to_bytes())
}

#[tokio::test]
async fn a_layers_error_is_answered_in_the_callers_protocol() {
    let never = |_| std::future::pending::<Result<Response<String>, Infallible>>();
    let service = ServiceBuilder::new().timeout(Duration::ZERO).service_fn(never);
    let rest = post(service.clone(), Limits::new(), "/v2", "application/json", b"").await;
    assert_eq!(rest.status(), 500);
    assert_eq!(rest.body(), r#"{"error":"request timed out"}"#);
    let grpc = post(service, Limits::new(), "/a.B/C", "application/grpc", b"").await;
    assert_eq!(grpc.status(), 200);
    assert_eq!(grpc.headers()["grpc-status"], "2");
}

#[tokio::test]
async fn limits_keep_their_statuses_behind_a_router_that_has_both_protocols() {
    let app = Router::new().nest_service("/ml", HttpService::new(api())).fallback_service(GrpcService::new(api()));
    let (limits, live) = (Limits::new().incoming_bytes(1), "/inference.GRPCInferenceService/ServerLive");
    assert_eq!(post(app.clone(), limits, "/ml/v2/trace/setting", "application/json", b"{}").await.status(), 503);
    let whole = post(app.clone(), limits, live, "application/grpc", &[0; 5]).await;
    assert_eq!(whole.headers()["grpc-status"], "0");
    let partial = post(app, limits, live, "application/grpc", &[0, 0, 0, 0, 9, 1]).await;
    assert_eq!(partial.headers()["grpc-status"], "14");
}

#[tokio::test]
async fn a_rest_call_cannot_pass_for_a_stream_of_empty_messages() {
    let app = Router::new().fallback(async |_: Bytes| "read");
    let limits = Limits::new().incoming_bytes(4);
    let answer = post_to(loopback(), app, limits, "/a.Stream/predict", "application/grpc", &[0; 50]).await;
    assert!(String::from_utf8_lossy(answer.body()).contains("limit of 4 bytes"), "{answer:?}");
}
