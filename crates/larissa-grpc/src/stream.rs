//! `ModelStreamInfer`: many requests on one call, each answered when it is ready.

use std::collections::HashMap;
use std::future::{Ready, ready};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Instant;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, Stream, StreamExt};
use http::HeaderMap;
use larissa_api::{Api, ApiError};
use larissa_engine::Submission;
use larissa_protocol::InferResponse;
use larissa_protocol::grpc::pb;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tonic::server::StreamingService;
use tonic::{Status, Streaming};

use crate::call::{deadline, status};
use crate::inference::resolve;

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
}

impl StreamingService<pb::ModelInferRequest> for StreamInfer {
    type Response = pb::ModelStreamInferResponse;
    type ResponseStream = Exchange;
    type Future = Ready<Result<tonic::Response<Exchange>, Status>>;

    fn call(&mut self, request: tonic::Request<Streaming<pb::ModelInferRequest>>) -> Self::Future {
        let (reply, replies) = unbounded_channel();
        ready(Ok(tonic::Response::new(Exchange {
            input: Input::Open { requests: Box::new(request.into_inner()), draining: self.api.draining().boxed() },
            call: self.clone(),
            unanswered: HashMap::new(),
            submitted: 0,
            reply,
            replies,
        })))
    }
}

/// Dropping it cancels the requests that are still queued.
pub(crate) struct Exchange {
    call: StreamInfer,
    input: Input,
    unanswered: HashMap<u64, Submission>,
    submitted: u64,
    reply: UnboundedSender<Reply>,
    replies: UnboundedReceiver<Reply>,
}

enum Input {
    Open {
        requests: Box<Streaming<pb::ModelInferRequest>>,
        draining: BoxFuture<'static, ()>,
    },
    /// With the status that ends the call once everything is answered, unless that is success.
    Closed(Option<Status>),
}

struct Reply {
    number: u64,
    id: String,
    outcome: Result<InferResponse, ApiError>,
}

type Item = Result<pb::ModelStreamInferResponse, Status>;

impl Stream for Exchange {
    type Item = Item;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Item>> {
        let this = self.get_mut();
        loop {
            if let Poll::Ready(Some(Reply { number, id, outcome })) = this.replies.poll_recv(context) {
                this.unanswered.remove(&number).into_iter().for_each(Submission::detach);
                return Poll::Ready(Some(this.message(id, outcome)));
            }
            let (requests, draining) = match &mut this.input {
                Input::Closed(ending) if this.unanswered.is_empty() => return Poll::Ready(ending.take().map(Err)),
                Input::Open { requests, draining } if this.unanswered.len() < MAX_UNANSWERED => (requests, draining),
                _ => return Poll::Pending,
            };
            if draining.poll_unpin(context).is_ready() {
                this.input = Input::Closed(Some(Status::unavailable("the server is shutting down")));
                continue;
            }
            match std::task::ready!(requests.poll_next_unpin(context)) {
                Some(Ok(request)) => {
                    let id = request.id.clone();
                    if let Err(error) = this.submit(request) {
                        return Poll::Ready(Some(this.message(id, Err(error))));
                    }
                }
                ended => this.input = Input::Closed(ended.and_then(Result::err)),
            }
        }
    }
}

impl Exchange {
    fn submit(&mut self, message: pb::ModelInferRequest) -> Result<(), ApiError> {
        let (model, request) = resolve(&self.call.api, message)?;
        let (reply, number, id) = (self.reply.clone(), self.submitted, request.id.clone());
        let reply = move |outcome| _ = reply.send(Reply { number, id, outcome });
        self.unanswered.insert(number, larissa_api::submit(&model, request, self.call.deadline, reply)?);
        self.submitted += 1;
        Ok(())
    }

    fn message(&self, id: String, outcome: Result<InferResponse, ApiError>) -> Item {
        let (mut response, error_message) = match outcome {
            Ok(response) => (response, String::new()),
            Err(error) if self.call.errors_end_call => return Err(status(&error)),
            Err(error) => (InferResponse::default(), error.to_string()),
        };
        response.id = id;
        response.parameters.insert("triton_final_response".to_owned(), true.into());
        Ok(pb::ModelStreamInferResponse { error_message, infer_response: Some(response.into()) })
    }
}
