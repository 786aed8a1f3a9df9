//! `grpc.health.v1.Health`, which Kubernetes and load balancers probe.

use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt};
use larissa_api::Api;
use larissa_protocol::grpc::SERVICE_NAME;
use tonic::codec::CompressionEncoding;
use tonic::{Request, Response, Status};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse, health_server};

const WATCH_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(crate) struct Health(Api);

impl Health {
    /// A channel that compresses does so for its health checks too.
    pub(crate) fn service(api: Api) -> health_server::HealthServer<Self> {
        health_server::HealthServer::new(Self(api))
            .accept_compressed(CompressionEncoding::Gzip)
            .accept_compressed(CompressionEncoding::Deflate)
    }

    fn status_of(&self, service: &str) -> ServingStatus {
        match service {
            "" | SERVICE_NAME if self.0.readiness().is_ok() => ServingStatus::Serving,
            "" | SERVICE_NAME => ServingStatus::NotServing,
            _ => ServingStatus::ServiceUnknown,
        }
    }

    /// `None` once the server is shutting down and the watcher has been told.
    async fn next_change(&self, service: &str, last: Option<ServingStatus>) -> Option<ServingStatus> {
        loop {
            let (draining, status) = (self.0.engine().is_draining(), self.status_of(service));
            if Some(status) != last {
                return Some(status);
            }
            if draining {
                return None;
            }
            _ = tokio::time::timeout(WATCH_INTERVAL, self.0.draining()).await;
        }
    }
}

#[tonic::async_trait]
impl health_server::Health for Health {
    type WatchStream = BoxStream<'static, Result<HealthCheckResponse, Status>>;

    async fn check(&self, request: Request<HealthCheckRequest>) -> Result<Response<HealthCheckResponse>, Status> {
        match self.status_of(&request.get_ref().service) {
            ServingStatus::ServiceUnknown => Err(Status::not_found(format!("the only service is {SERVICE_NAME}"))),
            status => Ok(Response::new(HealthCheckResponse { status: status.into() })),
        }
    }

    async fn watch(&self, request: Request<HealthCheckRequest>) -> Result<Response<Self::WatchStream>, Status> {
        let start = (self.clone(), request.into_inner().service, None);
        let changes = stream::unfold(start, |(health, service, last)| async move {
            let status = health.next_change(&service, last).await?;
            Some((Ok(HealthCheckResponse { status: status.into() }), (health, service, Some(status))))
        });
        Ok(Response::new(changes.boxed()))
    }
}
