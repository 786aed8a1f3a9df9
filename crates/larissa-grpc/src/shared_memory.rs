//! The methods of the shared memory extensions.

use larissa_api::{Api, ApiError, Status};
use larissa_protocol::grpc::pb;

use crate::call::given;

type Result<T> = std::result::Result<T, ApiError>;

pub(crate) async fn system_status(
    api: &Api,
    asked: pb::SystemSharedMemoryStatusRequest,
) -> Result<pb::SystemSharedMemoryStatusResponse> {
    api.system_regions(given(&asked.name)).map(Into::into)
}

pub(crate) async fn system_register(
    api: &Api,
    asked: pb::SystemSharedMemoryRegisterRequest,
) -> Result<pb::SystemSharedMemoryRegisterResponse> {
    api.register_system_region(asked.into()).map(|()| Default::default())
}

pub(crate) async fn system_unregister(
    api: &Api,
    asked: pb::SystemSharedMemoryUnregisterRequest,
) -> Result<pb::SystemSharedMemoryUnregisterResponse> {
    api.unregister_system_regions(given(&asked.name));
    Ok(Default::default())
}

pub(crate) async fn cuda_status(
    api: &Api,
    asked: pb::CudaSharedMemoryStatusRequest,
) -> Result<pb::CudaSharedMemoryStatusResponse> {
    api.cuda_regions(given(&asked.name)).map(Into::into)
}

pub(crate) async fn cuda_register(
    api: &Api,
    asked: pb::CudaSharedMemoryRegisterRequest,
) -> Result<pb::CudaSharedMemoryRegisterResponse> {
    let api = api.clone();
    let registered = tokio::task::spawn_blocking(move || api.register_cuda_region(asked.into())).await;
    registered.map_err(|error| ApiError::new(Status::Internal, error))?.map(|()| Default::default())
}

pub(crate) async fn cuda_unregister(
    api: &Api,
    asked: pb::CudaSharedMemoryUnregisterRequest,
) -> Result<pb::CudaSharedMemoryUnregisterResponse> {
    api.unregister_cuda_regions(given(&asked.name));
    Ok(Default::default())
}
