//! Tells a connection that is merely open from one that is still being used.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::{Context, Poll};
use std::time::Duration;

use http_body::{Body, Frame, SizeHint};
use pin_project_lite::pin_project;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// Long enough for a distant client to reopen its flow-control window for the rest of a response.
const QUIET: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Activity {
    requests: AtomicUsize,
    wrote: AtomicBool,
    write_blocked: AtomicBool,
}

impl Activity {
    pub(crate) fn watch(self: &Arc<Self>, socket: TcpStream) -> Watched {
        Watched { socket, activity: Arc::clone(self) }
    }

    /// Counts a request until the body of its response is dropped.
    pub(crate) fn count<B, E, F: Future<Output = Result<http::Response<B>, E>>>(
        self: &Arc<Self>,
        response: F,
    ) -> impl Future<Output = Result<http::Response<Counted<B>>, E>> + use<B, E, F> {
        self.requests.fetch_add(1, Relaxed);
        let open = OpenRequest(Arc::clone(self));
        async move { Ok(response.await?.map(|body| Counted { body, open })) }
    }

    /// Completes once no request is open and nothing has been written, or waited to be, for a while.
    pub(crate) async fn gone_quiet(&self) {
        loop {
            tokio::time::sleep(QUIET).await;
            if !self.wrote.swap(false, Relaxed) && !self.write_blocked.load(Relaxed) && self.requests.load(Relaxed) == 0
            {
                return;
            }
        }
    }

    fn note_write<T>(&self, written: Poll<T>) -> Poll<T> {
        self.wrote.store(true, Relaxed);
        self.write_blocked.store(written.is_pending(), Relaxed);
        written
    }
}

struct OpenRequest(Arc<Activity>);

impl Drop for OpenRequest {
    fn drop(&mut self) {
        self.0.wrote.store(true, Relaxed);
        self.0.requests.fetch_sub(1, Relaxed);
    }
}

pin_project! {
    pub(crate) struct Counted<B> {
        #[pin]
        body: B,
        open: OpenRequest,
    }
}

impl<B: Body> Body for Counted<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<B::Data>, B::Error>>> {
        self.project().body.poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

pub(crate) struct Watched {
    socket: TcpStream,
    activity: Arc<Activity>,
}

impl AsyncRead for Watched {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, into)
    }
}

impl AsyncWrite for Watched {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.socket).poll_write(context, bytes);
        self.activity.note_write(written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.socket).poll_write_vectored(context, slices);
        self.activity.note_write(written)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
