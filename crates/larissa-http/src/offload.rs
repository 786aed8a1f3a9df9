//! Keeps long work off the I/O threads.

use http::StatusCode;

use crate::response::Failure;

/// Work on more text than this takes milliseconds, and leaves the I/O thread so that other callers do not wait.
pub(crate) const LARGE_TEXT: usize = 4 << 20;

/// Printing or compressing takes about ten times as long for each byte as parsing does.
pub(crate) const LARGE_OUTPUT: usize = LARGE_TEXT / 16;

pub(crate) async fn offload<T: Send + 'static>(
    large: bool,
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    if !large {
        return work();
    }
    tokio::task::spawn_blocking(work).await.map_err(|error| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, error))?
}
