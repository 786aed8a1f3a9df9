//! The methods of the model repository extension.

use larissa_api::{Api, ApiError};
use larissa_protocol::grpc::pb;

pub(crate) async fn index(
    api: &Api,
    asked: pb::RepositoryIndexRequest,
) -> Result<pb::RepositoryIndexResponse, ApiError> {
    api.index(asked.try_into()?).await.map(Into::into)
}

pub(crate) async fn load(
    api: &Api,
    mut asked: pb::RepositoryModelLoadRequest,
    may_upload: Result<(), ApiError>,
) -> Result<pb::RepositoryModelLoadResponse, ApiError> {
    let name = std::mem::take(&mut asked.model_name);
    api.load(&name, asked.try_into()?, may_upload).await.map(|()| pb::RepositoryModelLoadResponse::default())
}

pub(crate) async fn unload(
    api: &Api,
    mut asked: pb::RepositoryModelUnloadRequest,
) -> Result<pb::RepositoryModelUnloadResponse, ApiError> {
    let name = std::mem::take(&mut asked.model_name);
    api.unload(&name, asked.try_into()?).await.map(|()| pb::RepositoryModelUnloadResponse::default())
}
