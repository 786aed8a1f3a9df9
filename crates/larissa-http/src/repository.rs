//! `POST /v2/repository/...`.

use http::HeaderMap;
use larissa_api::{Api, ApiError};

use crate::body::{RequestBody, SMALL, read_json};
use crate::response::{Failure, JSON, Response, json, ok};

pub(crate) async fn index(api: &Api, headers: &HeaderMap, body: &mut impl RequestBody) -> Result<Response, Failure> {
    Ok(json(&api.index(read_json(api, headers, body, SMALL).await?).await?))
}

pub(crate) async fn load(
    api: &Api,
    name: &str,
    headers: &HeaderMap,
    body: &mut impl RequestBody,
    limit: usize,
    may_upload: Result<(), ApiError>,
) -> Result<Response, Failure> {
    api.check_control(name)?;
    api.load(name, read_json(api, headers, body, limit).await?, may_upload).await?;
    Ok(ok(JSON, Vec::new()))
}

pub(crate) async fn unload(
    api: &Api,
    name: &str,
    headers: &HeaderMap,
    body: &mut impl RequestBody,
) -> Result<Response, Failure> {
    api.unload(name, read_json(api, headers, body, SMALL).await?).await?;
    Ok(ok(JSON, Vec::new()))
}
