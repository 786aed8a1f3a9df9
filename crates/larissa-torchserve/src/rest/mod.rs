//! The REST API.

mod either;
mod input;
mod orders;
mod output;
mod repository;
mod route;
mod store;

use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll};

use http::{HeaderValue, Method, StatusCode};
use larissa_api::{Api, RequestBody, Restrictions, discard_body};
use tower_service::Service;

pub use self::either::{ResponseBody, ResponseFuture};
use self::repository::Repository;
use crate::fault::Fault;
use crate::{Port, TorchServe, prediction};

/// TorchServe's routes, in front of a service that has the others. Clones are cheap.
#[derive(Clone)]
pub struct TorchServeHttp<S> {
    models: Arc<Models>,
    others: S,
}

enum Models {
    Store(TorchServe, Port),
    Repository(Repository),
}

impl<S> TorchServeHttp<S> {
    /// Only `/ping`, `/predictions`, `/explanations` and KServe's V1, for archives that an engine has loaded from a
    /// repository. For all of the API, see [`TorchServe::http`].
    pub fn in_front_of(others: S, api: Api, restrictions: Restrictions, max_input_bytes: usize) -> Self {
        Self { models: Models::Repository(Repository { api, restrictions, max_input_bytes }).into(), others }
    }

    pub(crate) fn of_store(server: TorchServe, port: Port, others: S) -> Self {
        Self { models: Models::Store(server, port).into(), others }
    }
}

impl<S: fmt::Debug> fmt::Debug for TorchServeHttp<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TorchServeHttp").field("others", &self.others).finish_non_exhaustive()
    }
}

impl<S, In, Out> Service<http::Request<In>> for TorchServeHttp<S>
where
    S: Service<http::Request<In>, Response = http::Response<Out>, Future: Send> + Clone + Send + 'static,
    In: RequestBody,
    Out: Send + 'static,
{
    type Response = http::Response<ResponseBody<Out>>;
    type Error = S::Error;
    type Future = ResponseFuture<S::Future, Out, S::Error>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.others.poll_ready(context)
    }

    fn call(&mut self, request: http::Request<In>) -> Self::Future {
        if matches!(*self.models, Models::Repository(_)) && request.uri().path().starts_with("/v2") {
            return ResponseFuture::passed_on(self.others.call(request));
        }
        // The one that is ready goes with the request, since it may hold a place that a clone would wait for.
        let (models, fresh) = (Arc::clone(&self.models), self.others.clone());
        let mut others = std::mem::replace(&mut self.others, fresh);
        let answer = async move {
            let ((head, mut body), id) = (request.into_parts(), prediction::new_id());
            let outcome = match &*models {
                Models::Store(server, port) => store::answer(server, *port, &id, &head, &mut body).await,
                Models::Repository(repository) => repository.answer(&id, &head, &mut body).await,
            };
            let mut response = match outcome.transpose() {
                Some(outcome) => {
                    discard_body(body);
                    outcome
                        .unwrap_or_else(|fault| output::fault(fault, head.uri.path().starts_with("/v")))
                        .map(ResponseBody::own)
                }
                None => others.call(http::Request::from_parts(head, body)).await?.map(ResponseBody::passed_on),
            };
            HeaderValue::try_from(id).into_iter().for_each(|id| _ = response.headers_mut().insert("x-request-id", id));
            if let Models::Store(server, _) = &*models {
                server.statuses.count(response.status());
            }
            Ok(response)
        };
        ResponseFuture::routed(Box::pin(answer))
    }
}

fn health(is_healthy: bool) -> output::Response {
    let (status, word) =
        if is_healthy { (StatusCode::OK, "Healthy") } else { (StatusCode::INTERNAL_SERVER_ERROR, "Unhealthy") };
    output::json(status, &serde_json::json!({"status": word}))
}

fn check_method(method: &Method) -> Result<(), Fault> {
    if matches!(*method, Method::POST | Method::PUT | Method::GET) {
        return Ok(());
    }
    Err(Fault::new(
        StatusCode::METHOD_NOT_ALLOWED,
        format_args!("this path takes POST, PUT or GET, not {:.20}", method.as_str()),
    ))
}
