//! The methods of `inference.GRPCInferenceService`.

use std::time::Instant;

use http::HeaderMap;
use larissa_api::{Api, ApiError, Category, Restrictions, Status};
use larissa_protocol::InferRequest;
use larissa_protocol::grpc::pb;

use crate::call::{Framing, Request, Response, given, status};
use crate::config::to_protobuf;
use crate::stream::StreamInfer;
use crate::{codec, plain, repository, settings, shared_memory};

#[derive(Clone, Copy)]
pub(crate) enum Method {
    ServerLive,
    ServerReady,
    ServerMetadata,
    ModelReady,
    ModelMetadata,
    ModelConfig,
    ModelStatistics,
    ModelInfer,
    ModelStreamInfer,
    RepositoryIndex,
    RepositoryModelLoad,
    RepositoryModelUnload,
    SystemSharedMemoryStatus,
    SystemSharedMemoryRegister,
    SystemSharedMemoryUnregister,
    CudaSharedMemoryStatus,
    CudaSharedMemoryRegister,
    CudaSharedMemoryUnregister,
    TraceSetting,
    LogSettings,
}

impl Method {
    pub(crate) fn named(name: &str) -> Option<(Self, Category)> {
        Some(match name {
            "ModelInfer" => (Self::ModelInfer, Category::Inference),
            "ModelStreamInfer" => (Self::ModelStreamInfer, Category::Inference),
            "ServerLive" => (Self::ServerLive, Category::Health),
            "ServerReady" => (Self::ServerReady, Category::Health),
            "ModelReady" => (Self::ModelReady, Category::Health),
            "ServerMetadata" => (Self::ServerMetadata, Category::Metadata),
            "ModelMetadata" => (Self::ModelMetadata, Category::Metadata),
            "ModelConfig" => (Self::ModelConfig, Category::ModelConfig),
            "ModelStatistics" => (Self::ModelStatistics, Category::Statistics),
            "RepositoryIndex" => (Self::RepositoryIndex, Category::ModelRepository),
            "RepositoryModelLoad" => (Self::RepositoryModelLoad, Category::ModelRepository),
            "RepositoryModelUnload" => (Self::RepositoryModelUnload, Category::ModelRepository),
            "SystemSharedMemoryStatus" => (Self::SystemSharedMemoryStatus, Category::SharedMemory),
            "SystemSharedMemoryRegister" => (Self::SystemSharedMemoryRegister, Category::SharedMemory),
            "SystemSharedMemoryUnregister" => (Self::SystemSharedMemoryUnregister, Category::SharedMemory),
            "CudaSharedMemoryStatus" => (Self::CudaSharedMemoryStatus, Category::SharedMemory),
            "CudaSharedMemoryRegister" => (Self::CudaSharedMemoryRegister, Category::SharedMemory),
            "CudaSharedMemoryUnregister" => (Self::CudaSharedMemoryUnregister, Category::SharedMemory),
            "TraceSetting" => (Self::TraceSetting, Category::Trace),
            "LogSettings" => (Self::LogSettings, Category::Logging),
            _ => return None,
        })
    }

    pub(crate) async fn call(
        self,
        api: &Api,
        restrictions: &Restrictions,
        framing: Framing,
        request: Request,
        deadline: Option<Instant>,
    ) -> Response {
        // Each rare call is boxed, so that the future of every inference need not have room for it.
        macro_rules! answer {
            ($handler:expr) => {
                answer!($handler, framing.for_questions())
            };
            ($handler:expr, $framing:expr) => {
                Box::pin($framing.unary(request, |message| $handler(api, message))).await
            };
        }
        match self {
            Self::ModelInfer if !framing.compress_responses && is_uncompressed(request.headers()) => {
                infer_plainly(api, framing, request, deadline).await.unwrap_or_else(tonic::Status::into_http)
            }
            Self::ModelInfer => {
                let headers = &request.headers().clone();
                answer!(|api, message| infer(api, message, headers, deadline), framing)
            }
            Self::ModelStreamInfer => {
                let handler = StreamInfer::new(api.clone(), request.headers().clone(), deadline);
                Box::pin(framing.codec().streaming(handler, request)).await
            }
            Self::ServerLive => answer!(server_live),
            Self::ServerReady => answer!(server_ready),
            Self::ServerMetadata => answer!(server_metadata),
            Self::ModelReady => answer!(model_ready),
            Self::ModelMetadata => answer!(model_metadata),
            Self::ModelConfig => answer!(model_config),
            Self::ModelStatistics => answer!(model_statistics),
            Self::RepositoryIndex => answer!(repository::index),
            Self::RepositoryModelLoad => {
                let may_upload = restrictions.check_upload(request.headers(), request.extensions());
                answer!(|api, message| repository::load(api, message, may_upload.clone()), framing)
            }
            Self::RepositoryModelUnload => answer!(repository::unload),
            Self::SystemSharedMemoryStatus => answer!(shared_memory::system_status),
            Self::SystemSharedMemoryRegister => answer!(shared_memory::system_register),
            Self::SystemSharedMemoryUnregister => answer!(shared_memory::system_unregister),
            Self::CudaSharedMemoryStatus => answer!(shared_memory::cuda_status),
            Self::CudaSharedMemoryRegister => answer!(shared_memory::cuda_register),
            Self::CudaSharedMemoryUnregister => answer!(shared_memory::cuda_unregister),
            Self::TraceSetting => answer!(settings::trace),
            Self::LogSettings => answer!(settings::logging),
        }
    }
}

fn is_uncompressed(headers: &HeaderMap) -> bool {
    headers.get("grpc-encoding").is_none_or(|encoding| encoding == "identity")
}

async fn infer_plainly(
    api: &Api,
    framing: Framing,
    request: Request,
    deadline: Option<Instant>,
) -> Result<Response, tonic::Status> {
    let (head, body) = request.into_parts();
    let message = codec::decode(plain::read(body, framing.max_input_bytes).await?)?;
    plain::respond(infer(api, message, &head.headers, deadline).await.map_err(|error| status(&error))?)
}

async fn infer(
    api: &Api,
    message: pb::ModelInferRequest,
    headers: &HeaderMap,
    deadline: Option<Instant>,
) -> Result<pb::ModelInferResponse, ApiError> {
    let model = api.model(&message.model_name, given(&message.model_version)).await?;
    let request = InferRequest::try_from(message).map_err(|error| ApiError::invalid(model.name(), error))?;
    api.infer(&model, request, headers, deadline).await.map(Into::into)
}

async fn server_live(_: &Api, _: pb::ServerLiveRequest) -> Result<pb::ServerLiveResponse, ApiError> {
    let mut response = pb::ServerLiveResponse::default();
    response.live = true;
    Ok(response)
}

async fn server_ready(api: &Api, _: pb::ServerReadyRequest) -> Result<pb::ServerReadyResponse, ApiError> {
    let mut response = pb::ServerReadyResponse::default();
    response.ready = api.readiness().is_ok();
    Ok(response)
}

async fn server_metadata(api: &Api, _: pb::ServerMetadataRequest) -> Result<pb::ServerMetadataResponse, ApiError> {
    Ok(api.server_metadata().into())
}

async fn model_ready(api: &Api, asked: pb::ModelReadyRequest) -> Result<pb::ModelReadyResponse, ApiError> {
    let mut response = pb::ModelReadyResponse::default();
    response.ready = api.model_readiness(&asked.name, given(&asked.version)).is_ok();
    Ok(response)
}

async fn model_metadata(api: &Api, asked: pb::ModelMetadataRequest) -> Result<pb::ModelMetadataResponse, ApiError> {
    api.model_metadata(&asked.name, given(&asked.version)).await.map(Into::into)
}

async fn model_config(api: &Api, asked: pb::ModelConfigRequest) -> Result<pb::ModelConfigResponse, ApiError> {
    let config = to_protobuf(&api.model_config(&asked.name, given(&asked.version)).await?);
    let mut response = pb::ModelConfigResponse::default();
    response.config = Some(config.map_err(|error| ApiError::new(Status::Internal, error))?);
    Ok(response)
}

async fn model_statistics(
    api: &Api,
    asked: pb::ModelStatisticsRequest,
) -> Result<pb::ModelStatisticsResponse, ApiError> {
    api.statistics(given(&asked.name), given(&asked.version)).map(Into::into)
}
