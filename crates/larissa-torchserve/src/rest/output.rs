//! Responses.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http::header::CONTENT_TYPE;
use http::{HeaderName, HeaderValue, StatusCode};
use http_body::{Body, Frame, SizeHint};
use serde_json::{Value, json};

use crate::fault::Fault;
use crate::prediction::{Answer, Answers};

pub(super) type Response = http::Response<AnswerBody>;

/// The body of a response. If a handler fails after it has begun to stream, this fails too, so that the client does
/// not take what it has for the whole.
pub(super) struct AnswerBody {
    first: Option<Bytes>,
    rest: Option<BoxStream<'static, Result<Answer, Fault>>>,
}

impl Body for AnswerBody {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        Poll::Ready(match (self.first.take(), &mut self.rest) {
            (None, Some(rest)) => ready!(rest.poll_next_unpin(context)).map(|next| {
                next.map(|answer| Frame::data(answer.body)).map_err(|fault| io::Error::other(fault.message))
            }),
            (first, _) => first.map(|first| Ok(Frame::data(first))),
        })
    }

    fn is_end_stream(&self) -> bool {
        self.first.is_none() && self.rest.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        match self.rest {
            Some(_) => SizeHint::new(),
            None => SizeHint::with_exact(self.first.as_ref().map_or(0, |first| first.len() as u64)),
        }
    }
}

pub(super) fn json(status: StatusCode, value: &Value) -> Response {
    let mut response = Response::new(AnswerBody { first: Some(format!("{value:#}\n").into()), rest: None });
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// KServe's clients show only `error`.
pub(super) fn fault(Fault { status, kind, message }: Fault, is_for_kserve: bool) -> Response {
    let mut body = json!({"code": status.as_u16(), "type": kind, "message": message});
    if is_for_kserve {
        body["error"] = message.into();
    }
    json(status, &body)
}

pub(super) async fn answer(mut answers: Answers) -> Result<Response, Fault> {
    let first = answers.first().await?;
    let rest = (!answers.has_ended()).then(|| answers.into_stream().boxed());
    let mut response = Response::new(AnswerBody { first: Some(first.body.clone()), rest });
    *response.status_mut() = first.status();
    let header = |(name, value): (&str, &str)| {
        Some((name.parse::<HeaderName>().ok()?, HeaderValue::from_bytes(value.as_bytes()).ok()?))
    };
    response.headers_mut().extend(first.headers().filter_map(header));
    Ok(response)
}
