//! What gRPC's specification asks of a server, with calls that no client library would make.

#![cfg(test)]

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, StatusCode};
use http_body::{Body, Frame};
use http_body_util::{BodyExt, StreamBody};
use larissa_grpc::api::engine::Engine;
use larissa_grpc::{Api, GrpcService};
use prost::Message;
use tonic::{Code, Status};
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest as Question;
use tonic_reflection::pb::v1::server_reflection_response::MessageResponse as Reflected;
use tonic_reflection::pb::v1::{ServerReflectionRequest, ServerReflectionResponse};
use tower::ServiceExt;

const LIMIT: usize = 100;
const INFER: &str = "/inference.GRPCInferenceService/ModelInfer";
const STREAM: &str = "/inference.GRPCInferenceService/ModelStreamInfer";
const LIVE: &str = "/inference.GRPCInferenceService/ServerLive";
const HEALTH: &str = "/grpc.health.v1.Health/Check";
const REFLECTION: &str = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo";

struct Answer {
    http: StatusCode,
    /// With the trailers.
    headers: HeaderMap,
    is_trailers_only: bool,
    messages: Bytes,
}

impl Answer {
    fn code(&self) -> Code {
        Status::from_header_map(&self.headers).unwrap().code()
    }
}

fn framed(message: &[u8]) -> Vec<u8> {
    [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat()
}

async fn call(path: &str, headers: &[(&'static str, &str)], sent: Vec<u8>, ends: bool) -> Answer {
    let rest = stream::pending().take(usize::from(!ends));
    let body = StreamBody::new(stream::iter([Ok::<_, Infallible>(Frame::data(sent.into()))]).chain(rest));
    let mut request = http::Request::post(path).header("content-type", "application/grpc").body(body).unwrap();
    headers.iter().for_each(|&(name, value)| _ = request.headers_mut().insert(name, value.parse().unwrap()));
    let service = GrpcService::new(Api::new(Engine::builder().build())).max_input_bytes(LIMIT);
    let (mut head, body) = service.oneshot(request).await.unwrap().into_parts();
    let (is_trailers_only, body) = (body.is_end_stream(), body.collect().await.unwrap());
    head.headers.extend(body.trailers().cloned().unwrap_or_default());
    Answer { http: head.status, headers: head.headers, is_trailers_only, messages: body.to_bytes() }
}

#[tokio::test]
async fn a_request_that_is_not_grpc_gets_415() {
    let answer = call(LIVE, &[("content-type", "application/json")], framed(b""), true).await;
    assert_eq!(answer.http, StatusCode::UNSUPPORTED_MEDIA_TYPE);
    assert_eq!(call(LIVE, &[("content-type", "application/grpc+proto")], framed(b""), true).await.code(), Code::Ok);
}

#[tokio::test]
async fn an_unknown_method_is_refused_with_trailers_only() {
    let answer = call("/inference.GRPCInferenceService/Absent", &[], framed(b""), true).await;
    assert_eq!((answer.http, answer.code(), answer.is_trailers_only), (StatusCode::OK, Code::Unimplemented, true));
}

#[tokio::test]
async fn a_message_that_is_too_large_or_does_not_parse_gets_the_standard_code() {
    for path in [INFER, STREAM, LIVE, REFLECTION] {
        assert_eq!(call(path, &[], framed(&[0; LIMIT + 1]), true).await.code(), Code::ResourceExhausted, "{path}");
        assert_eq!(call(path, &[], framed(&[0xff]), true).await.code(), Code::Internal, "{path}");
    }
}

#[tokio::test]
async fn a_call_ends_at_its_deadline_though_its_client_stays() {
    for path in [INFER, STREAM, LIVE] {
        let answer = call(path, &[("grpc-timeout", "1m")], vec![0], false).await;
        assert_eq!(answer.code(), Code::DeadlineExceeded, "{path}");
    }
    assert_eq!(call(LIVE, &[("grpc-timeout", "99999999H")], framed(b""), true).await.code(), Code::Ok);
    assert_eq!(call(LIVE, &[("grpc-timeout", "soon")], framed(b""), true).await.code(), Code::Internal);
}

#[tokio::test]
async fn every_service_accepts_compression_and_says_so() {
    for (path, encoding) in [LIVE, HEALTH, REFLECTION].into_iter().flat_map(|it| [(it, "gzip"), (it, "deflate")]) {
        let answer = call(path, &[("grpc-encoding", encoding)], framed(b""), true).await;
        assert_eq!(answer.code(), Code::Ok, "{path}");
        assert!(answer.headers["grpc-accept-encoding"].to_str().unwrap().contains(encoding));
    }
}

#[tokio::test]
async fn a_status_that_quotes_a_long_header_fits_a_clients_limit() {
    let answer = call(INFER, &[("grpc-encoding", &"%".repeat(4000))], framed(b""), true).await;
    assert_eq!(answer.code(), Code::Unimplemented);
    let size: usize = answer.headers.iter().map(|(name, value)| name.as_str().len() + value.len() + 32).sum();
    assert!(size < 8 << 10, "{size}");
}

#[tokio::test]
async fn reflection_outlasts_an_unknown_name_and_sends_imports() {
    let ask = |symbol: &str| {
        let message_request = Some(Question::FileContainingSymbol(symbol.to_owned()));
        framed(&ServerReflectionRequest { host: String::new(), message_request }.encode_to_vec())
    };
    let sent = [ask("absent"), ask("inference.GRPCInferenceService.ModelInfer")].concat();
    let mut messages = call(REFLECTION, &[], sent, true).await.messages;
    let mut next = || {
        let length = u32::from_be_bytes(messages.split_to(5)[1..].try_into().unwrap());
        ServerReflectionResponse::decode(messages.split_to(length as usize)).unwrap().message_response.unwrap()
    };
    assert!(matches!(next(), Reflected::ErrorResponse(error) if error.error_code == Code::NotFound as i32));
    let Reflected::FileDescriptorResponse(found) = next() else { panic!("expected files") };
    let mut pool = prost_reflect::DescriptorPool::new();
    found.file_descriptor_proto.iter().rev().for_each(|file| pool.decode_file_descriptor_proto(&file[..]).unwrap());
    assert!(pool.get_service_by_name("inference.GRPCInferenceService").is_some());
    assert!(pool.get_message_by_name("inference.ModelConfig").is_some());
}
