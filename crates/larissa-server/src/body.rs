//! Holds a request's body to the limits on time and memory.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;
use std::{fmt, io};

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http_body::{Body, Frame, SizeHint};
use hyper::body::Incoming;
use larissa_api::discard_body;
use tokio::runtime::Handle;
use tokio::time::{Instant, Sleep};

use crate::{BoxError, Limits};

const LEAST_BYTES_A_SECOND: u64 = 64 << 10;

/// What all of a server's bodies share.
pub(crate) struct Intake {
    pub(crate) limits: Limits,
    held: AtomicUsize,
}

impl Intake {
    pub(crate) fn new(limits: Limits) -> Arc<Self> {
        Arc::new(Self { limits, held: AtomicUsize::new(0) })
    }
}

/// The body that a [`FrontEnd`](crate::FrontEnd) gets. It fails if it comes too slowly, or the server has no room.
///
/// An HTTP body that is dropped unread is thrown away as it arrives, so that its connection can take another request.
pub struct RequestBody {
    /// Taken only on drop.
    incoming: Option<Incoming>,
    is_untouched: bool,
    intake: Arc<Intake>,
    /// A gRPC stream may rest between messages, so each is limited by itself.
    framing: Option<Framing>,
    /// Of the unfinished body or message.
    held: usize,
    /// Set when it first has to be waited for, which most bodies never do.
    waiting: Option<(Instant, Pin<Box<Sleep>>)>,
}

/// Where a gRPC stream is in its messages, each of which is a flag, a length and that many bytes.
#[derive(Default)]
pub(crate) struct Framing {
    prefix_seen: u8,
    remaining: u32,
    /// Only a stream may keep its first message waiting.
    owes_message: bool,
}

impl Framing {
    /// For a gRPC call on a port that takes others too. The content type alone would let a REST call claim a stream's
    /// patience, so the path must also be `/package.Service/Method`.
    pub(crate) fn if_grpc<B>(request: &http::Request<B>) -> Option<Self> {
        let path = (request.version() == http::Version::HTTP_2).then(|| request.uri().path())?;
        let (service, method) = path.strip_prefix('/')?.split_once('/')?;
        let is_grpc = service.contains('.')
            && !method.contains('/')
            && request.headers().get(CONTENT_TYPE)?.as_bytes().starts_with(b"application/grpc");
        is_grpc.then(|| Self::of_method(path))
    }

    pub(crate) fn of_method(path: &str) -> Self {
        Self { owes_message: !path.contains("Stream") && !path.contains("Reflection"), ..Self::default() }
    }

    /// If a message ends in `chunk`, returns how many bytes follow the last one that does.
    fn pass(&mut self, mut chunk: &[u8]) -> Option<usize> {
        let mut after_end = None;
        while let [byte, rest @ ..] = chunk {
            if self.prefix_seen < 5 {
                // The flag is shifted out by the four bytes after it.
                (self.prefix_seen, self.remaining, chunk) =
                    (self.prefix_seen + 1, self.remaining << 8 | u32::from(*byte), rest);
            } else {
                let taken = chunk.len().min(self.remaining as usize);
                (self.remaining, chunk) = (self.remaining - taken as u32, &chunk[taken..]);
            }
            if self.prefix_seen == 5 && self.remaining == 0 {
                (self.prefix_seen, self.owes_message, after_end) = (0, false, Some(chunk.len()));
            }
        }
        after_end
    }
}

impl RequestBody {
    pub(crate) fn new(incoming: Incoming, intake: Arc<Intake>, framing: Option<Framing>) -> Self {
        Self { incoming: Some(incoming), is_untouched: true, intake, framing, held: 0, waiting: None }
    }

    fn take(&mut self, chunk: &[u8]) -> Result<(), BoxError> {
        let after_end = match &mut self.framing {
            Some(framing) => framing.pass(chunk),
            None => self.is_end_stream().then_some(0),
        };
        if after_end.is_some() {
            self.release();
        }
        let (more, most) = (after_end.unwrap_or(chunk.len()), self.intake.limits.incoming_bytes);
        self.held += more;
        if more > 0 && self.intake.held.fetch_add(more, Ordering::Relaxed) + more > most {
            self.release();
            let why = format!("the server is receiving its limit of {most} bytes at once; try again");
            return Err(self.refusal(io::ErrorKind::OutOfMemory, tonic::Code::Unavailable, why));
        }
        Ok(())
    }

    fn release(&mut self) {
        self.waiting = None;
        if self.held > 0 {
            self.intake.held.fetch_sub(std::mem::take(&mut self.held), Ordering::Relaxed);
        }
    }

    fn poll_patience(&mut self, context: &mut Context<'_>) -> Poll<BoxError> {
        if self.held == 0 && self.framing.as_ref().is_some_and(|framing| !framing.owes_message) {
            return Poll::Pending;
        }
        let (timeout, held) = (self.intake.limits.body_timeout, self.held);
        let (since, timer) =
            self.waiting.get_or_insert_with(|| (Instant::now(), Box::pin(tokio::time::sleep(timeout))));
        let deadline = *since + timeout + Duration::from_secs(held as u64 / LEAST_BYTES_A_SECOND);
        ready!(timer.as_mut().poll(context));
        if Instant::now() < deadline {
            timer.as_mut().reset(deadline);
            ready!(timer.as_mut().poll(context));
        }
        let why = format!("only {held} bytes came within this server's limit of {timeout:?}");
        Poll::Ready(self.refusal(io::ErrorKind::TimedOut, tonic::Code::DeadlineExceeded, why))
    }

    fn refusal(&self, kind: io::ErrorKind, code: tonic::Code, why: String) -> BoxError {
        if self.framing.is_some() { tonic::Status::new(code, why).into() } else { io::Error::new(kind, why).into() }
    }
}

impl Body for RequestBody {
    type Data = Bytes;
    type Error = Box<dyn std::error::Error + Send + Sync>;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        self.is_untouched = false;
        let Some(incoming) = &mut self.incoming else { return Poll::Ready(None) };
        let Poll::Ready(next) = Pin::new(incoming).poll_frame(context) else {
            return self.poll_patience(context).map(|error| Some(Err(error)));
        };
        let Some(frame) = next.transpose()? else {
            self.release();
            return Poll::Ready(None);
        };
        frame.data_ref().map(|chunk| self.take(chunk)).transpose()?;
        Poll::Ready(Some(Ok(frame)))
    }

    fn is_end_stream(&self) -> bool {
        self.incoming.as_ref().is_none_or(Incoming::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        self.incoming.as_ref().map(Incoming::size_hint).unwrap_or_default()
    }
}

impl Drop for RequestBody {
    fn drop(&mut self) {
        self.release();
        // hyper would close the connection after an answer that gave no warning, under the caller's next request.
        if self.is_untouched
            && self.framing.is_none()
            && Handle::try_current().is_ok()
            && let Some(incoming) = self.incoming.take()
        {
            discard_body(incoming);
        }
    }
}

impl fmt::Debug for RequestBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.incoming.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_grpc_method_is_framed_on_a_port_that_takes_rest_too() {
        let is_framed = |path, content_type| {
            let request = http::Request::post(path).version(http::Version::HTTP_2).header(CONTENT_TYPE, content_type);
            Framing::if_grpc(&request.body(()).unwrap()).is_some()
        };
        assert!(is_framed("/inference.GRPCInferenceService/ModelStreamInfer", "application/grpc+proto"));
        assert!(!is_framed("/inference.GRPCInferenceService/ModelStreamInfer", "application/json"));
        assert!(!is_framed("/v2/models/a.Stream/infer", "application/grpc"));
        assert!(!is_framed("/predictions/a.Stream", "application/grpc"));
    }

    #[test]
    fn the_ends_of_messages_are_found_wherever_a_stream_is_cut() {
        let (stream, ends) =
            ([&[1, 0, 0, 0, 2, 9, 9][..], &[0; 5], &[0, 0, 0, 1, 0], &[7; 256], &[0, 0]].concat(), [7, 12, 273]);
        for size in 1..=stream.len() {
            let mut framing = Framing::default();
            for (index, chunk) in stream.chunks(size).enumerate() {
                let (start, end) = (index * size, index * size + chunk.len());
                let expected = ends.iter().rfind(|&&it| start < it && it <= end).map(|it| end - it);
                assert_eq!(framing.pass(chunk), expected, "chunk {index} of size {size}");
            }
        }
    }
}
