//! An axum application with a model inside it.

use std::time::Duration;

use axum::error_handling::HandleErrorLayer;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use larissa_api::{Api, ApiError};
use larissa_engine::{Engine, LoadError, ModelFolder, Request, Tensor};
use larissa_http::{HttpService, MetricsService};
use tower::ServiceBuilder;

/// An engine with the model `triple`, which multiplies by three.
pub fn engine() -> Result<Engine, LoadError> {
    let engine = Engine::builder().backend(scale_backend::ScaleBackend).build();
    engine.load(&ModelFolder::new("triple", concat!(env!("CARGO_MANIFEST_DIR"), "/../scale-backend/models/triple")))?;
    Ok(engine)
}

/// The application's own route, Larissa's under `/ml`, and one timeout around them all.
pub fn app(api: Api) -> Router {
    let timeout = ServiceBuilder::new()
        .layer(HandleErrorLayer::new(|_| async { StatusCode::GATEWAY_TIMEOUT }))
        .timeout(Duration::from_secs(30));
    Router::new()
        .route("/triple", post(triple))
        .with_state(api.engine().clone())
        .nest_service("/ml", HttpService::new(api.clone()))
        .nest_service("/metrics", MetricsService::new(api))
        .layer(timeout)
}

type Refusal = (StatusCode, String);

/// These requests share batches with those that come through `/ml`.
async fn triple(State(engine): State<Engine>, Json(numbers): Json<Vec<f32>>) -> Result<Json<Vec<f32>>, Refusal> {
    let x = Tensor::from_vec([1, numbers.len()], numbers).map_err(internal)?;
    let model = engine.model("triple", None).map_err(refusal)?;
    let response = model.infer(Request::new().input("x", x)).await.map_err(refusal)?;
    let y = response.outputs.require("y").map_err(internal)?;
    Ok(Json(y.as_slice::<f32>().map_err(internal)?.to_vec()))
}

/// With the status that Larissa's own routes would give.
fn refusal(error: larissa_engine::Error) -> Refusal {
    let error = ApiError::from(error);
    (error.status().http(), error.to_string())
}

fn internal(error: impl ToString) -> Refusal {
    (StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
}
