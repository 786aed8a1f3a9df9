//! What other servers, and the proxies before them, answer over HTTP.
#![allow(clippy::unwrap_used)]

mod common;

use common::{request, scripted};
use larissa_client::{Client, ClientError, Status};

const INFERRED: &str = r#"{"model_name":"m","model_version":null,"id":"1","parameters":null,
    "outputs":[{"name":"y","shape":[1,1],"datatype":"FP32","parameters":null,"data":[[2]]}]}"#;

#[tokio::test]
async fn health_is_read_from_the_status_or_the_body() {
    let (address, _) = scripted(&[(200, ""), (400, ""), (503, "busy"), (200, r#"{"ready":false}"#), (403, "")]).await;
    let client = Client::new(&address).unwrap();
    for expected in [true, false, false, false] {
        assert_eq!(client.is_ready().await.unwrap(), expected);
    }
    assert_eq!(client.is_ready().await.unwrap_err().status(), Status::PermissionDenied);
}

#[tokio::test]
async fn tensors_are_binary_only_where_the_server_lists_the_extension() {
    let cases = [
        ((200, r#"{"name":"s","version":"1","extensions":["binary_tensor_data"]}"#), true),
        ((200, r#"{"name":"s","version":"1","extensions":null}"#), false),
        ((404, "no such route"), false),
    ];
    for (metadata, binary) in cases {
        let (address, seen) = scripted(&[metadata, (200, INFERRED), (200, INFERRED)]).await;
        let client = Client::builder(&format!("{address}/edge/")).header("Host", "m.example").build().unwrap();
        for _ in 0..2 {
            let response = client.infer(("a/b", "1"), request(&[1.0])).await.unwrap();
            assert_eq!(response.outputs[0].tensor.as_slice::<f32>().unwrap(), [2.0]);
        }
        let sent = seen.lock().unwrap().pop().unwrap();
        assert!(sent.starts_with("POST /edge/v2/models/a%2Fb/versions/1/infer HTTP/1.1\r\nhost: m.example"), "{sent}");
        assert_eq!((sent.contains("binary_data"), sent.contains(r#""data":[1.0]"#)), (binary, !binary), "{sent}");
    }
}

#[tokio::test]
async fn a_passing_refusal_does_not_decide_the_format() {
    let listed = (200, r#"{"name":"s","version":"1","extensions":["binary_tensor_data"]}"#);
    let (address, seen) = scripted(&[(429, ""), (200, INFERRED), listed, (200, INFERRED)]).await;
    let client = Client::new(&address).unwrap();
    for binary in [false, true] {
        client.infer("m", request(&[1.0])).await.unwrap();
        assert_eq!(seen.lock().unwrap().pop().unwrap().contains("binary_data"), binary);
    }
}

#[tokio::test]
async fn errors_keep_what_the_server_wrote() {
    let cases = [
        (400, r#"{"error":"no\nway"}"#, Status::InvalidArgument, "no\nway"),
        (404, r#"{"detail":"Not Found"}"#, Status::NotFound, r#"HTTP 404 Not Found: {"detail":"Not Found"}"#),
        (502, "<p>\n  down\n</p>", Status::Unavailable, "HTTP 502 Bad Gateway: <p> down </p>"),
        (401, "", Status::Unauthenticated, "HTTP 401 Unauthorized"),
        (200, "<p>", Status::Internal, r#"the answer is not what a V2 server sends: expected JSON, found "<p>""#),
    ];
    for (code, body, status, message) in cases {
        let error = Client::new(&scripted(&[(code, body)]).await.0).unwrap().model_metadata("m").await.unwrap_err();
        assert_eq!((error.status(), error.to_string().as_str()), (status, message));
    }
}

#[tokio::test]
async fn an_answer_of_undeclared_length_is_limited_too() {
    let client = Client::builder(&scripted(&[(200, INFERRED)]).await.0).max_response_bytes(10).build().unwrap();
    assert!(matches!(client.model_metadata("m").await.unwrap_err(), ClientError::TooLarge { .. }));
}

#[tokio::test]
async fn a_name_that_would_change_the_route_is_not_sent() {
    let client = Client::new(&scripted(&[]).await.0).unwrap();
    for model in [("", ""), ("..", ""), ("m", "..")] {
        assert!(matches!(client.model_metadata(model).await.unwrap_err(), ClientError::Request { .. }));
    }
}
