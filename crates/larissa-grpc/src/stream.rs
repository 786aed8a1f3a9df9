//! `ModelStreamInfer`: many requests on one call. They run together, and are answered in the order they came.
//!
//! The responses of decoupled models come in between, as they are made.

use std::future::{Ready, ready};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use futures_util::future::BoxFuture;
use futures_util::stream::{FusedStream, FuturesOrdered, SelectAll};
use futures_util::{FutureExt, Stream, StreamExt};
use http::HeaderMap;
use larissa_api::{Api, ApiError, InferStream};
use larissa_protocol::grpc::pb;
use larissa_protocol::{InferRequest, InferResponse};
use tonic::server::StreamingService;
use tonic::{Status, Streaming};

use crate::call::{given, status};

type Item = Result<pb::ModelStreamInferResponse, Status>;

/// With this many unanswered, a stream is not read, and HTTP/2's flow control holds its sender back.
const MAX_UNANSWERED: usize = 1024;

/// What holds for every request of a call.
#[derive(Clone)]
pub(crate) struct StreamInfer(Arc<Shared>);

struct Shared {
    api: Api,
    headers: HeaderMap,
    deadline: Option<Instant>,
    /// An error ends the call with its status, instead of arriving as a message.
    errors_end_call: bool,
}

impl StreamInfer {
    pub(crate) fn new(api: Api, headers: HeaderMap, deadline: Option<Instant>) -> Self {
        let errors_end_call =
            headers.get("triton_grpc_error").is_some_and(|on| on.as_bytes().eq_ignore_ascii_case(b"true"));
        Self(Arc::new(Shared { api, headers, deadline, errors_end_call }))
    }

    async fn begin(self, message: pb::ModelInferRequest) -> Begun {
        let Self(call) = self;
        let (id, errors_end_call) = (message.id.clone(), call.errors_end_call);
        let begun = async {
            let model = call.api.model(&message.model_name, given(&message.model_version)).await?;
            let invalid = |error| ApiError::invalid(model.name(), error);
            let request = InferRequest::try_from(message).map_err(invalid)?;
            if !model.is_decoupled() {
                let id = id.clone();
                return Ok(Begun::Once(Box::pin(async move {
                    let outcome = call.api.infer(&model, request, &call.headers, call.deadline).await;
                    outcome.map_or_else(|error| failure(&error, id, errors_end_call), |it| Ok(item(it, true)))
                })));
            }
            let owes_ending = request.flag("triton_enable_empty_final_response").map_err(invalid)?;
            let responses = call.api.infer_stream(&model, request, &call.headers, call.deadline)?;
            Ok(Begun::Streaming(Decoupled { responses, owes_ending, errors_end_call }.into()))
        };
        begun.await.unwrap_or_else(|error| Begun::Once(ready(failure(&error, id, errors_end_call)).boxed()))
    }
}

enum Begun {
    /// Its first poll queues the request.
    Once(BoxFuture<'static, Item>),
    Streaming(Box<Decoupled>),
}

struct Decoupled {
    responses: InferStream,
    /// The caller wants to hear of the end, even if no response says so.
    owes_ending: bool,
    errors_end_call: bool,
}

impl Stream for Decoupled {
    type Item = Item;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Item>> {
        let next = std::task::ready!(self.responses.poll_next_unpin(context));
        let (is_final, owes_ending) = (self.responses.is_terminated(), self.owes_ending);
        self.owes_ending &= !is_final;
        Poll::Ready(match next {
            Some(Ok(response)) => Some(Ok(item(response, is_final))),
            Some(Err(error)) => Some(failure(&error, self.responses.blank().id, self.errors_end_call)),
            None => owes_ending.then(|| Ok(item(self.responses.blank(), true))),
        })
    }
}

fn item(mut response: InferResponse, is_final: bool) -> pb::ModelStreamInferResponse {
    response.parameters.insert("triton_final_response".to_owned(), is_final.into());
    let mut item = pb::ModelStreamInferResponse::default();
    item.infer_response = Some(response.into());
    item
}

fn failure(error: &ApiError, id: String, ends_call: bool) -> Item {
    if ends_call {
        return Err(status(error));
    }
    let mut response = InferResponse::default();
    response.id = id;
    let mut failed = item(response, true);
    failed.error_message = error.to_string();
    Ok(failed)
}

impl StreamingService<pb::ModelInferRequest> for StreamInfer {
    type Response = pb::ModelStreamInferResponse;
    type ResponseStream = Exchange;
    type Future = Ready<Result<tonic::Response<Exchange>, Status>>;

    fn call(&mut self, request: tonic::Request<Streaming<pb::ModelInferRequest>>) -> Self::Future {
        let input = Input::Open { requests: Box::new(request.into_inner()), draining: self.0.api.draining().boxed() };
        let (unanswered, streams) = (FuturesOrdered::new(), SelectAll::new());
        ready(Ok(tonic::Response::new(Exchange { call: self.clone(), input, beginning: None, unanswered, streams })))
    }
}

/// Dropping it cancels the requests that have not ended.
pub(crate) struct Exchange {
    call: StreamInfer,
    input: Input,
    /// While its model loads, no other request is read, so none can overtake it.
    beginning: Option<BoxFuture<'static, Begun>>,
    unanswered: FuturesOrdered<BoxFuture<'static, Item>>,
    streams: SelectAll<Decoupled>,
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
        let Self { call, input, beginning, unanswered, streams } = self.get_mut();
        // Requests are read first, so that a busy stream cannot keep them waiting.
        loop {
            if let Some(Poll::Ready(begun)) = beginning.as_mut().map(|begun| begun.poll_unpin(context)) {
                *beginning = None;
                match begun {
                    Begun::Once(answer) => unanswered.push_back(answer),
                    Begun::Streaming(stream) => streams.push(*stream),
                }
            }
            // This also queues the request that was read last.
            if let Poll::Ready(Some(item)) = unanswered.poll_next_unpin(context) {
                return Poll::Ready(Some(item));
            }
            let open = unanswered.len() + streams.len();
            let next = match input {
                _ if beginning.is_some() => Poll::Pending,
                Input::Closed(ending) if open == 0 => return Poll::Ready(ending.take().map(Err)),
                Input::Open { requests, draining } if open < MAX_UNANSWERED => match draining.poll_unpin(context) {
                    Poll::Ready(()) => Poll::Ready(Some(Err(Status::unavailable("the server is shutting down")))),
                    Poll::Pending => requests.poll_next_unpin(context),
                },
                _ => Poll::Pending,
            };
            match next {
                Poll::Ready(Some(Ok(request))) => *beginning = Some(call.clone().begin(request).boxed()),
                Poll::Ready(ended) => *input = Input::Closed(ended.and_then(Result::err)),
                Poll::Pending => match streams.poll_next_unpin(context) {
                    Poll::Ready(Some(item)) => return Poll::Ready(Some(item)),
                    _ if unanswered.len() + streams.len() == open => return Poll::Pending,
                    // Some have ended, which may make room or end the call.
                    _ => {}
                },
            }
        }
    }
}
