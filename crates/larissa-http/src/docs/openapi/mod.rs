//! `GET /openapi.json`: the routes, and the calls of each loaded model, in OpenAPI 3.1.

mod examples;
mod models;
mod operation;
mod routes;
mod tensors;

use http::header::{CONTENT_ENCODING, VARY, X_CONTENT_TYPE_OPTIONS};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, StatusCode};
use larissa_api::{Api, Category, Restrictions, Status};
use larissa_engine::Model;
use percent_encoding::percent_decode_str;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use self::models::Described;
use crate::coding::Coding;
use crate::offload::offload;
use crate::response::{self, Failure, JSON, Response};

const SCHEMAS: &str = include_str!("schemas.json");

pub(crate) async fn answer(api: &Api, restrictions: &Restrictions, head: &Parts) -> Result<Response, Failure> {
    let anonymous = restrictions.check(Category::Metadata, &HeaderMap::new());
    let needs_key = anonymous.is_err_and(|refusal| refusal.status() == Status::Unauthenticated);
    let (api, only, coding) = (api.clone(), chosen_model(head.uri.query()), Coding::for_response(&head.headers));
    offload(true, move || {
        let mut chunks = vec![document(&api, only.as_deref(), needs_key).map_err(internal)?.into()];
        if let Some(coding) = coding {
            chunks = vec![coding.compress(&chunks).map_err(internal)?];
        }
        let mut response = response::ok(JSON, chunks);
        let headers = response.headers_mut();
        headers.extend(coding.map(|coding| (CONTENT_ENCODING, HeaderValue::from_static(coding.name()))));
        headers.insert(VARY, HeaderValue::from_static("accept-encoding"));
        headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        Ok(response)
    })
    .await
}

fn chosen_model(query: Option<&str>) -> Option<String> {
    let name = query?.split('&').find_map(|pair| pair.strip_prefix("model="))?;
    Some(percent_decode_str(&name.replace('+', " ")).decode_utf8_lossy().into_owned())
}

fn internal(error: impl std::fmt::Display) -> Failure {
    Failure::new(StatusCode::INTERNAL_SERVER_ERROR, error)
}

fn document(api: &Api, only: Option<&str>, needs_key: bool) -> serde_json::Result<Vec<u8>> {
    let mut loaded = api.engine().models();
    loaded.dedup_by(|one, other| one.name() == other.name());
    let names = loaded.iter().map(|model| model.name()).filter(|name| only.is_none_or(|only| only == *name));
    // Asking the engine, and not the API, loads nothing on demand.
    let models: Vec<_> = names.filter_map(|name| api.engine().main_version(name, None).ok()).collect();
    serde_json::to_vec(&Document { preamble: preamble(api, needs_key)?, paths: &models, summaries: &models })
}

/// Models are described one at a time as it is written, since a tree of them all would take many times its size.
#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    preamble: Value,
    #[serde(serialize_with = "write_paths")]
    paths: &'a [Model],
    #[serde(rename = "x-models", serialize_with = "write_summaries")]
    summaries: &'a [Model],
}

fn write_paths<S: Serializer>(models: &[Model], serializer: S) -> Result<S::Ok, S::Error> {
    let own = models.iter().flat_map(|model| Described::new(model).paths());
    serializer.collect_map(routes::paths().into_iter().chain(own))
}

fn write_summaries<S: Serializer>(models: &[Model], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(models.iter().map(|model| (model.name(), Described::new(model).summary())))
}

fn preamble(api: &Api, needs_key: bool) -> serde_json::Result<Value> {
    let server = api.server_metadata();
    Ok(json!({
        "openapi": "3.1.0",
        "info": {
            "title": server.name,
            "version": server.version,
            "description": "The Open Inference Protocol with Triton's extensions, and KServe's V1 protocol.",
        },
        // Relative to the document, so that it holds behind a path prefix.
        "servers": [{"url": "."}],
        "security": if needs_key { json!([{"bearer": []}, {"apiKey": []}]) } else { json!([]) },
        "components": {
            "schemas": serde_json::from_str::<Value>(SCHEMAS)?,
            "responses": operation::error_responses(),
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "apiKey": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
            },
        },
    }))
}
