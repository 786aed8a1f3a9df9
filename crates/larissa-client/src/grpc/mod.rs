//! The calls over gRPC.

mod channel;
mod config;
mod exchange;
mod link;
mod stream;

use larissa_protocol::grpc::{pb, typed_request};
use larissa_protocol::{
    IndexEntry, IndexRequest, InferRequest, InferResponse, LoadRequest, ModelMetadata, ServerMetadata,
    StatisticsResponse, UnloadRequest,
};

pub(crate) use self::exchange::Grpc;
pub(crate) use self::link::Link;
pub use self::stream::InferStream;
use crate::{ClientError, Encoding, ModelRef, PreparedRequest, Status, TensorFormat};

type Result<T> = std::result::Result<T, ClientError>;

macro_rules! route {
    ($method:literal) => {
        concat!("/inference.GRPCInferenceService/", $method)
    };
}
use route;

impl Grpc {
    pub(crate) async fn is_live(&self) -> Result<bool> {
        Ok(self.unary::<pb::ServerLiveResponse>(route!("ServerLive"), pb::ServerLiveRequest::default()).await?.live)
    }

    pub(crate) async fn is_ready(&self) -> Result<bool> {
        Ok(self.unary::<pb::ServerReadyResponse>(route!("ServerReady"), pb::ServerReadyRequest::default()).await?.ready)
    }

    pub(crate) async fn is_model_ready(&self, model: ModelRef<'_>) -> Result<bool> {
        let mut request = pb::ModelReadyRequest::default();
        (request.name, request.version) = (model.name.into(), model.version.into());
        match self.unary::<pb::ModelReadyResponse>(route!("ModelReady"), request).await {
            Err(ClientError::Server { status: Status::NotFound, .. }) => Ok(false),
            other => Ok(other?.ready),
        }
    }

    pub(crate) async fn server_metadata(&self) -> Result<ServerMetadata> {
        let request = pb::ServerMetadataRequest::default();
        Ok(self.unary::<pb::ServerMetadataResponse>(route!("ServerMetadata"), request).await?.into())
    }

    pub(crate) async fn model_metadata(&self, model: ModelRef<'_>) -> Result<ModelMetadata> {
        let mut request = pb::ModelMetadataRequest::default();
        (request.name, request.version) = (model.name.into(), model.version.into());
        let response: pb::ModelMetadataResponse = self.unary(route!("ModelMetadata"), request).await?;
        response.try_into().map_err(ClientError::response)
    }

    pub(crate) async fn model_config(&self, model: ModelRef<'_>) -> Result<serde_json::Value> {
        let mut request = pb::ModelConfigRequest::default();
        (request.name, request.version) = (model.name.into(), model.version.into());
        let response: pb::ModelConfigResponse = self.unary(route!("ModelConfig"), request).await?;
        let config = response.config.ok_or_else(|| ClientError::response("it has no config"))?;
        config::to_json(&config).map_err(ClientError::response)
    }

    pub(crate) async fn statistics(&self, model: Option<ModelRef<'_>>) -> Result<StatisticsResponse> {
        let model = model.unwrap_or(ModelRef::new(""));
        let mut request = pb::ModelStatisticsRequest::default();
        (request.name, request.version) = (model.name.into(), model.version.into());
        Ok(self.unary::<pb::ModelStatisticsResponse>(route!("ModelStatistics"), request).await?.into())
    }

    pub(crate) async fn infer(&self, model: ModelRef<'_>, request: InferRequest) -> Result<InferResponse> {
        let response: pb::ModelInferResponse = self.unary(route!("ModelInfer"), self.addressed(model, request)).await?;
        response.try_into().map_err(ClientError::response)
    }

    pub(crate) async fn prepare(&self, model: ModelRef<'_>, request: InferRequest) -> Result<PreparedRequest> {
        let body = link::framed(&self.addressed(model, request))?;
        Ok(PreparedRequest { head: self.head(route!("ModelInfer"))?, body, encoding: Encoding::Grpc })
    }

    fn addressed(&self, model: ModelRef<'_>, request: InferRequest) -> pb::ModelInferRequest {
        let mut wire = match self.settings.tensor_format {
            TensorFormat::Elements => typed_request(request),
            TensorFormat::Auto | TensorFormat::Binary => request.into(),
        };
        (wire.model_name, wire.model_version) = (model.name.into(), model.version.into());
        wire
    }

    pub(crate) async fn index(&self, request: IndexRequest) -> Result<Vec<IndexEntry>> {
        let request = pb::RepositoryIndexRequest::from(request);
        Ok(self.unary::<pb::RepositoryIndexResponse>(route!("RepositoryIndex"), request).await?.into())
    }

    pub(crate) async fn load(&self, model: &str, request: LoadRequest) -> Result<()> {
        let mut request = pb::RepositoryModelLoadRequest::from(request);
        request.model_name = model.into();
        self.unary::<pb::RepositoryModelLoadResponse>(route!("RepositoryModelLoad"), request).await.map(drop)
    }

    pub(crate) async fn unload(&self, model: &str, request: UnloadRequest) -> Result<()> {
        let mut request = pb::RepositoryModelUnloadRequest::from(request);
        request.model_name = model.into();
        self.unary::<pb::RepositoryModelUnloadResponse>(route!("RepositoryModelUnload"), request).await.map(drop)
    }
}
