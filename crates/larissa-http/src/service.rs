use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use http::request::Parts;
use larissa_api::{Api, DEFAULT_MAX_INPUT_BYTES, Restrictions};
use serde_json::json;

use crate::body::{self, RequestBody};
use crate::infer::infer;
use crate::response::{Failure, Response, ResponseBody, json};
use crate::route::{Action, Route};
use crate::{docs, generate, repository, settings, v1};

/// Everything under `/v2` and `/v1`, with `/openapi.json` and `/docs`. Clones are cheap.
///
/// Behind a router that strips a path prefix, as axum's `nest_service` does, it needs no setting.
#[derive(Clone, Debug)]
pub struct HttpService {
    shared: Arc<Shared>,
}

#[derive(Clone, Debug)]
struct Shared {
    api: Api,
    restrictions: Restrictions,
    max_input_bytes: usize,
}

impl HttpService {
    /// Serves an API with no restrictions.
    pub fn new(api: Api) -> Self {
        Self {
            shared: Arc::new(Shared {
                api,
                restrictions: Restrictions::new(),
                max_input_bytes: DEFAULT_MAX_INPUT_BYTES,
            }),
        }
    }

    /// Which calls need a key or a secret header.
    pub fn restrictions(mut self, restrictions: Restrictions) -> Self {
        Arc::make_mut(&mut self.shared).restrictions = restrictions;
        self
    }

    /// The largest body, both before and after decompression. A larger one gets 413. 256 MiB by default.
    pub fn max_input_bytes(mut self, bytes: usize) -> Self {
        Arc::make_mut(&mut self.shared).max_input_bytes = bytes;
        self
    }
}

impl<B: RequestBody> tower_service::Service<http::Request<B>> for HttpService {
    type Response = http::Response<ResponseBody>;
    type Error = Infallible;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Infallible>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<B>) -> Self::Future {
        let (shared, (head, mut body)) = (Arc::clone(&self.shared), request.into_parts());
        Box::pin(async move {
            Ok(shared.answer(&head, &mut body).await.unwrap_or_else(|failure| {
                body::discard(body);
                failure.into_response()
            }))
        })
    }
}

impl Shared {
    async fn answer(&self, head: &Parts, body: &mut impl RequestBody) -> Result<Response, Failure> {
        let (api, path) = (&self.api, head.uri.path());
        let route = Route::parse(path).ok_or_else(|| Failure::unknown_path(path, "a model is at /v2/models/NAME"))?;
        Failure::check_method(&head.method, route.method(&head.method))?;
        // The page holds no data, and is where a person types a key.
        if !matches!(route, Route::DocsPage) {
            self.restrictions.check(route.category(), &head.headers)?;
        }
        Ok(match route {
            Route::Live => json(&json!({"live": true})),
            Route::V1Live => json(&json!({"status": "alive"})),
            Route::V1Models => v1::list(api),
            // The protocol says "not ready" with a 400, whatever the reason.
            Route::Ready => api.readiness().map(|()| json(&json!({"ready": true}))).map_err(Failure::bad_request)?,
            Route::ServerMetadata => json(&api.server_metadata()),
            Route::AllStatistics => json(&api.statistics(None, None)?),
            // The rare calls are boxed, so that the future of every inference need not have room for them.
            Route::Index => Box::pin(repository::index(api, &head.headers, body)).await?,
            Route::OpenApi => Box::pin(docs::openapi::answer(api, &self.restrictions, head)).await?,
            Route::DocsPage => docs::page::answer(),
            Route::Load(name) => {
                let may_upload = self.restrictions.check_upload(&head.headers, &head.extensions);
                Box::pin(repository::load(api, &name, &head.headers, body, self.max_input_bytes, may_upload)).await?
            }
            Route::Unload(name) => Box::pin(repository::unload(api, &name, &head.headers, body)).await?,
            Route::Logging => Box::pin(settings::logging(api, head, body)).await?,
            Route::Trace => Box::pin(settings::trace(api, None, head, body)).await?,
            Route::SharedMemory(call) => Box::pin(call.answer(api, &head.headers, body)).await?,
            Route::Model { name, version, action } => match action {
                Action::Infer => {
                    infer(api, api.model(&name, version).await?, &head.headers, body, self.max_input_bytes).await?
                }
                Action::Generate | Action::GenerateStream => {
                    let model = api.model(&name, version).await?;
                    let responses =
                        Box::pin(generate::start(api, &model, &head.headers, body, self.max_input_bytes)).await?;
                    match action {
                        Action::Generate => Box::pin(generate::once(responses)).await?,
                        _ => generate::stream(responses),
                    }
                }
                Action::V1Predict => {
                    let model = api.model(&name, version).await?;
                    Box::pin(v1::predict(api, &model, &head.headers, body, self.max_input_bytes)).await?
                }
                Action::V1Ready => v1::readiness(api, &name, version)?,
                Action::Trace => Box::pin(settings::trace(api, Some(&name), head, body)).await?,
                Action::Metadata => json(&Box::pin(api.model_metadata(&name, version)).await?),
                Action::Config => json(&Box::pin(api.model_config(&name, version)).await?.as_triton_json()),
                Action::Statistics => json(&api.statistics(Some(&name), version)?),
                Action::Ready => {
                    api.model_readiness(&name, version).map_err(Failure::bad_request)?;
                    json(&json!({"name": name, "ready": true}))
                }
            },
        })
    }
}
