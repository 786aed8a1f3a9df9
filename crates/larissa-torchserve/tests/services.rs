//! The two services, as an embedder calls them.

#![cfg(test)]

use bytes::Bytes;
use futures_util::FutureExt;
use http::Request;
use http_body_util::Full;
use larissa_http::HttpService;
use larissa_torchserve::api::engine::Engine;
use larissa_torchserve::{Api, Port, Properties, Settings, TorchServe};
use tower::limit::ConcurrencyLimit;
use tower::{Service, ServiceExt};

fn server() -> (TorchServe, Api) {
    let properties = Properties::parse("test", "disable_token_authorization=true\nmax_request_size=10").unwrap();
    let api = Api::new(Engine::builder().build());
    (TorchServe::new(api.clone(), Settings::new(properties).unwrap()).unwrap(), api)
}

#[tokio::test]
async fn a_request_uses_the_place_that_was_reserved_for_it() {
    let (server, api) = server();
    let mut service = server.http(Port::Inference, ConcurrencyLimit::new(HttpService::new(api), 1));
    for _ in 0..2 {
        let ready = ServiceExt::<Request<String>>::ready(&mut service).now_or_never().unwrap().unwrap();
        let response = ready.call(Request::get("/v2").body(String::new()).unwrap()).now_or_never().unwrap();
        assert_eq!(response.unwrap().status(), 200);
    }
}

#[tokio::test]
async fn grpc_follows_the_specification() {
    let ping = |content_type, encoding, length| {
        let request = Request::post("/org.pytorch.serve.grpc.inference.InferenceAPIsService/Ping")
            .header("content-type", content_type)
            .header("grpc-encoding", encoding)
            .body(Full::<Bytes>::from(vec![0, 0, 0, 0, length]));
        server().0.grpc(Port::Inference).oneshot(request.unwrap()).map(Result::unwrap)
    };
    assert_eq!(ping("text/plain", "identity", 0).await.status(), 415);
    assert_eq!(ping("application/grpc", "identity", 11).await.headers()["grpc-status"], "8");
    assert_eq!(ping("application/grpc", "deflate", 0).await.headers().get("grpc-status"), None);
}
