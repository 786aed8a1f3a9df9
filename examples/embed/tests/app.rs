//! The application's route and Larissa's reach the same model.

#![cfg(test)]

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::Request;
use larissa_api::Api;
use tower::ServiceExt;

async fn call(app: &Router, method: &str, path: &str, json: &'static str) -> String {
    let request = Request::builder().method(method).uri(path).header("content-type", "application/json");
    let response = app.clone().oneshot(request.body(Body::from(json)).unwrap()).await.unwrap();
    assert_eq!(response.status(), 200, "{path}");
    String::from_utf8(to_bytes(response.into_body(), usize::MAX).await.unwrap().into()).unwrap()
}

#[tokio::test]
async fn both_routes_reach_one_model() {
    let app = embed::app(Api::new(embed::engine().unwrap()));
    assert_eq!(call(&app, "POST", "/triple", "[1, 2.5]").await, "[3.0,7.5]");
    let generated = call(&app, "POST", "/ml/v2/models/triple/generate", r#"{"x": [0.5, 1.5]}"#).await;
    assert!(generated.contains(r#""y":[1.5,4.5]"#), "{generated}");
    assert!(call(&app, "GET", "/metrics", "").await.contains(r#"nv_inference_count{model="triple",version="1"} 2"#));
}

#[tokio::test]
async fn the_docs_hold_under_the_prefix() {
    let app = embed::app(Api::new(embed::engine().unwrap()));
    assert!(call(&app, "GET", "/ml/docs", "").await.contains(r#"href="openapi.json""#));
    assert!(call(&app, "GET", "/ml/openapi.json", "").await.contains(r#""servers":[{"url":"."}]"#));
}
