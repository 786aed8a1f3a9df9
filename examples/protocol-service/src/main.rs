//! A V2 service with one model, `double`, made of axum and `larissa-protocol` alone: `protocol-service [PORT]`.

use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use larissa_protocol::{
    Bytes, DataType, ErrorBody, InferResponse, ModelMetadata, ProtocolError, ServerMetadata, Tensor, TensorError,
    TensorMetadata, rest,
};
use tokio::net::TcpListener;

const MODEL: &str = "double";

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let port = std::env::args().nth(1).map_or(Ok(8000), |port| port.parse())?;
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    println!("http://{}/v2/models/{MODEL}", listener.local_addr()?);
    Ok(axum::serve(listener, routes()).await?)
}

fn routes() -> Router {
    Router::new()
        .route("/v2", get(server_metadata))
        .route("/v2/health/live", get(StatusCode::OK))
        .route("/v2/health/ready", get(StatusCode::OK))
        .route("/v2/models/{model}", get(model_metadata))
        .route("/v2/models/{model}/ready", get(async |Path(model): Path<String>| find(&model)))
        .route("/v2/models/{model}/infer", post(infer))
}

async fn server_metadata() -> Json<ServerMetadata> {
    Json(ServerMetadata::new("protocol-service", "1").with_extension("binary_tensor_data"))
}

async fn model_metadata(Path(model): Path<String>) -> Result<Json<ModelMetadata>, Failure> {
    find(&model)?;
    let vector = |name| TensorMetadata::new(name, DataType::Fp32, [-1]);
    Ok(Json(ModelMetadata::new(MODEL, "rust").with_input(vector("x")).with_output(vector("y"))))
}

async fn infer(Path(model): Path<String>, headers: HeaderMap, body: Bytes) -> Result<Response, Failure> {
    find(&model)?;
    let header_length = headers.get(rest::HEADER_LENGTH).map(rest::parse_header_length).transpose()?;
    let request = rest::decode_request(body, header_length)?;

    let y = double(request.input("x")?).map_err(|error| ProtocolError::input("x", error))?;

    let response = InferResponse::new(MODEL, "1").with_id(&request.id).with_output("y", y);
    let encoded = rest::encode_response(&response, &request.binary_outputs()?)?;
    let length = AppendHeaders(encoded.header_length().map(|length| (rest::HEADER_LENGTH, length)));
    Ok(([(header::CONTENT_TYPE, encoded.content_type())], length, encoded.into_bytes()).into_response())
}

fn double(x: &Tensor) -> Result<Tensor, TensorError> {
    Tensor::from_vec(x.shape(), x.as_slice::<f32>()?.iter().map(|value| value * 2.0).collect())
}

fn find(model: &str) -> Result<(), Failure> {
    if model == MODEL { Ok(()) } else { Err(Failure(StatusCode::NOT_FOUND, format!("there is no model {model:?}"))) }
}

struct Failure(StatusCode, String);

impl From<ProtocolError> for Failure {
    fn from(error: ProtocolError) -> Self {
        Self(StatusCode::BAD_REQUEST, error.to_string())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, Json(ErrorBody::new(self.1))).into_response()
    }
}

#[cfg(test)]
mod tests {
    use larissa_client::{Client, TensorFormat};
    use larissa_protocol::{InferRequest, NamedTensor};

    use super::*;

    #[tokio::test]
    async fn a_v2_client_gets_metadata_answers_and_errors() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        tokio::spawn(async { axum::serve(listener, routes()).await });
        let request = |x| InferRequest::new([NamedTensor::new("x", x)]).with_id("7");

        for format in [TensorFormat::Elements, TensorFormat::Binary] {
            let client = Client::builder(&address).tensor_format(format).build().unwrap();
            assert_eq!(client.model_metadata(MODEL).await.unwrap().inputs[0].name, "x");

            let response = client.infer(MODEL, request(Tensor::from_vec([2], vec![1f32, 2.5]).unwrap())).await.unwrap();
            assert_eq!(response.id, "7");
            assert_eq!(response.output("y").unwrap().as_slice::<f32>().unwrap(), [2.0, 5.0]);

            let refusal = client.infer(MODEL, request(Tensor::from_vec([1], vec![1u8]).unwrap())).await.unwrap_err();
            assert_eq!(refusal.to_string(), r#"input "x": expected FP32, but the tensor is UINT8"#);
            assert_eq!(client.model_metadata("half").await.unwrap_err().to_string(), r#"there is no model "half""#);
        }
    }
}
