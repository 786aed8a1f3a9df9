use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use bytes::Bytes;
use futures_util::TryFutureExt;
use larissa_api::{Api, Category, DEFAULT_MAX_INPUT_BYTES, GrpcBody, Restrictions, answer_grpc};
use larissa_protocol::grpc::SERVICE_NAME;
use tonic::Status;
use tonic_health::pb::health_server;
use tower_service::Service;

use crate::call::{Framing, Request, Response, status};
use crate::health::Health;
use crate::inference::Method;
use crate::reflection::{self, Reflection};

/// Inference, health and reflection. Clones are cheap.
#[derive(Clone, Debug)]
pub struct GrpcService {
    shared: Arc<Shared>,
}

#[derive(Clone, Debug)]
struct Shared {
    api: Api,
    restrictions: Restrictions,
    framing: Framing,
}

impl GrpcService {
    /// Serves an API with no restrictions.
    pub fn new(api: Api) -> Self {
        let framing = Framing { max_input_bytes: DEFAULT_MAX_INPUT_BYTES, compress_responses: false };
        Self { shared: Arc::new(Shared { api, restrictions: Restrictions::new(), framing }) }
    }

    /// Which calls need a key or secret metadata.
    pub fn restrictions(mut self, restrictions: Restrictions) -> Self {
        Arc::make_mut(&mut self.shared).restrictions = restrictions;
        self
    }

    /// The largest message, both before and after decompression. 256 MiB by default.
    pub fn max_input_bytes(mut self, bytes: usize) -> Self {
        Arc::make_mut(&mut self.shared).framing.max_input_bytes = bytes;
        self
    }

    /// Whether responses are compressed for the clients that accept it, which is nearly all. Off by default.
    pub fn compress_responses(mut self, on: bool) -> Self {
        Arc::make_mut(&mut self.shared).framing.compress_responses = on;
        self
    }
}

impl<B> Service<http::Request<B>> for GrpcService
where
    B: http_body::Body<Data = Bytes, Error: Into<Box<dyn std::error::Error + Send + Sync>>> + Send + 'static,
{
    type Response = http::Response<GrpcBody>;
    type Error = Infallible;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Infallible>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<B>) -> Self::Future {
        let (shared, request) = (Arc::clone(&self.shared), request.map(tonic::body::Body::new));
        Box::pin(async move {
            let answer = |request, deadline| shared.answer(request, deadline).unwrap_or_else(Status::into_http);
            Ok(answer_grpc(request, answer).await)
        })
    }
}

#[cfg(feature = "tonic-0-14")]
impl tonic::server::NamedService for GrpcService {
    const NAME: &'static str = SERVICE_NAME;
}

impl Shared {
    async fn answer(&self, request: Request, deadline: Option<Instant>) -> Result<Response, Status> {
        let path = request.uri().path();
        let unknown = || Status::unimplemented(format!("this server has no method {path:.200}"));
        let allow = |category, headers| self.restrictions.check(category, headers).map_err(|error| status(&error));
        Ok(match path.trim_start_matches('/').split_once('/').ok_or_else(unknown)? {
            (SERVICE_NAME, method) => {
                let (method, category) = Method::named(method).ok_or_else(unknown)?;
                allow(category, request.headers())?;
                method.call(&self.api, &self.restrictions, self.framing, request, deadline).await
            }
            (health_server::SERVICE_NAME, _) => {
                allow(Category::Health, request.headers())?;
                let Ok(response) = Health::service(self.api.clone()).call(request).await;
                response
            }
            (service, reflection::METHOD) if reflection::SERVICES.contains(&service) => {
                let handler = Reflection(self.api.clone());
                Box::pin(self.framing.for_questions().codec().streaming(handler, request)).await
            }
            _ => return Err(unknown()),
        })
    }
}
