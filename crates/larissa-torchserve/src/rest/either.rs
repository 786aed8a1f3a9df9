//! A response is either from TorchServe's routes or from the service behind them.

use std::error::Error;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::future::{self, BoxFuture};
use http::Response;
use http_body::{Body, Frame, SizeHint};
use http_body_util::Either;
use pin_project_lite::pin_project;

use super::output::AnswerBody;

pin_project! {
    /// The body of a response from [`TorchServeHttp`](super::TorchServeHttp), where `B` is that of the service behind it.
    ///
    /// If a handler fails after it has begun to stream, this fails too.
    pub struct ResponseBody<B> {
        #[pin]
        body: Either<AnswerBody, B>,
    }
}

impl<B> ResponseBody<B> {
    pub(super) fn own(body: AnswerBody) -> Self {
        Self { body: Either::Left(body) }
    }

    pub(super) fn passed_on(body: B) -> Self {
        Self { body: Either::Right(body) }
    }
}

impl<B: Body<Data = Bytes, Error: Into<Box<dyn Error + Send + Sync>>>> Body for ResponseBody<B> {
    type Data = Bytes;
    type Error = Box<dyn Error + Send + Sync>;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        self.project().body.poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl<B> fmt::Debug for ResponseBody<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseBody").finish_non_exhaustive()
    }
}

type Routed<B, E> = BoxFuture<'static, Result<Response<ResponseBody<B>>, E>>;

pin_project! {
    /// The future of [`TorchServeHttp`](super::TorchServeHttp). The service behind it has the future `F`, the body `B` and
    /// the error `E`.
    pub struct ResponseFuture<F, B, E> {
        #[pin]
        future: future::Either<F, Routed<B, E>>,
    }
}

impl<F, B, E> ResponseFuture<F, B, E> {
    pub(super) fn passed_on(future: F) -> Self {
        Self { future: future::Either::Left(future) }
    }

    pub(super) fn routed(future: Routed<B, E>) -> Self {
        Self { future: future::Either::Right(future) }
    }
}

impl<F: Future<Output = Result<Response<B>, E>>, B, E> Future for ResponseFuture<F, B, E> {
    type Output = Result<Response<ResponseBody<B>>, E>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        match self.project().future.as_pin_mut() {
            future::Either::Left(future) => {
                future.poll(context).map_ok(|response| response.map(ResponseBody::passed_on))
            }
            future::Either::Right(future) => future.poll(context),
        }
    }
}

impl<F, B, E> fmt::Debug for ResponseFuture<F, B, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseFuture").finish_non_exhaustive()
    }
}
