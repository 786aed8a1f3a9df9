//! `ModelStreamInfer`: many requests on one call. They run together, and are answered in the order they came.

use std::future::{Ready, ready};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Instant;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesOrdered;
use futures_util::{FutureExt, Stream, StreamExt};
use http::HeaderMap;
use larissa_api::Api;
use larissa_protocol::InferResponse;
use larissa_protocol::grpc::pb;
use tonic::server::StreamingService;
use tonic::{Status, Streaming};

use crate::call::{deadline, status};
use crate::inference::infer;

type Item = Result<pb::ModelStreamInferResponse, Status>;

/// With this many unanswered, a stream is not read, and HTTP/2's flow control holds its sender back.
const MAX_UNANSWERED: usize = 1024;

#[derive(Clone)]
pub(crate) struct StreamInfer {
    api: Api,
    deadline: Option<Instant>,
    /// An error ends the call with its status, instead of arriving as a message.
    errors_end_call: bool,
}

impl StreamInfer {
    pub(crate) fn new(api: Api, headers: &HeaderMap) -> Self {
        let errors_end_call =
            headers.get("triton_grpc_error").is_some_and(|on| on.as_bytes().eq_ignore_ascii_case(b"true"));
        Self { api, deadline: deadline(headers), errors_end_call }
    }

    async fn answer(self, message: pb::ModelInferRequest) -> Item {
        let id = message.id.clone();
        let (mut response, error_message) = match infer(&self.api, message, self.deadline).await {
            Ok(response) => (response, String::new()),
            Err(error) if self.errors_end_call => return Err(status(&error)),
            Err(error) => (InferResponse::default(), error.to_string()),
        };
        response.id = id;
        response.parameters.insert("triton_final_response".to_owned(), true.into());
        Ok(pb::ModelStreamInferResponse { error_message, infer_response: Some(response.into()) })
    }
}

impl StreamingService<pb::ModelInferRequest> for StreamInfer {
    type Response = pb::ModelStreamInferResponse;
    type ResponseStream = Exchange;
    type Future = Ready<Result<tonic::Response<Exchange>, Status>>;

    fn call(&mut self, request: tonic::Request<Streaming<pb::ModelInferRequest>>) -> Self::Future {
        let input = Input::Open { requests: Box::new(request.into_inner()), draining: self.api.draining().boxed() };
        ready(Ok(tonic::Response::new(Exchange { call: self.clone(), input, unanswered: FuturesOrdered::new() })))
    }
}

/// Dropping it cancels the requests that are still queued.
pub(crate) struct Exchange {
    call: StreamInfer,
    input: Input,
    unanswered: FuturesOrdered<BoxFuture<'static, Item>>,
}

enum Input {
    Open {
        requests: Box<Streaming<pb::ModelInferRequest>>,
        draining: BoxFuture<'static, ()>,
    },
    /// With the status that ends the call once everything is answered, unless that is success.
    Closed(Option<Status>),
}

impl Stream for Exchange {
    type Item = Item;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Item>> {
        let Self { call, input, unanswered } = self.get_mut();
        loop {
            // This also queues the request that was read last.
            if let Poll::Ready(Some(answer)) = unanswered.poll_next_unpin(context) {
                return Poll::Ready(Some(answer));
            }
            let (requests, draining) = match input {
                Input::Closed(ending) if unanswered.is_empty() => return Poll::Ready(ending.take().map(Err)),
                Input::Open { requests, draining } if unanswered.len() < MAX_UNANSWERED => (requests, draining),
                _ => return Poll::Pending,
            };
            if draining.poll_unpin(context).is_ready() {
                *input = Input::Closed(Some(Status::unavailable("the server is shutting down")));
                continue;
            }
            match std::task::ready!(requests.poll_next_unpin(context)) {
                Some(Ok(request)) => unanswered.push_back(call.clone().answer(request).boxed()),
                ended => *input = Input::Closed(ended.and_then(Result::err)),
            }
        }
    }
}
