//! Reading an HTTP request's body, for every REST front end.

use std::error::Error;
use std::io;
use std::time::Duration;

use bytes::Bytes;
use http_body::Body;
use http_body_util::BodyExt;

use crate::{ApiError, Status};

const ALIGNMENT: usize = 64;

/// Any body that a front end can take. Pin one that is not `Unpin` in a box.
pub trait RequestBody:
    Body<Data = Bytes, Error: Into<Box<dyn Error + Send + Sync>> + Send> + Send + Unpin + 'static
{
}

impl<B: Body<Data = Bytes, Error: Into<Box<dyn Error + Send + Sync>> + Send> + Send + Unpin + 'static> RequestBody
    for B
{
}

/// Reads a whole body into one buffer, placed so that the byte at `tensors_start` is aligned for any tensor.
pub async fn read_body(body: &mut impl RequestBody, limit: usize, tensors_start: usize) -> Result<Bytes, ApiError> {
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    if declared > limit {
        return Err(ApiError::too_large(&format!("a body of {declared} bytes"), limit));
    }
    let (mut buffer, mut padding) = (Vec::<u8>::new(), 0);
    while let Some(frame) = body.frame().await {
        let Ok(chunk) = frame.map_err(|error| unreadable(&*error.into()))?.into_data() else { continue };
        if buffer.len() - padding + chunk.len() > limit {
            return Err(ApiError::too_large("the body", limit));
        }
        if buffer.capacity() == 0 {
            if body.is_end_stream() {
                return Ok(chunk);
            }
            // The pages stay untouched until bytes arrive, so a false length costs no memory.
            let out_of_memory = |_| ApiError::new(Status::Unavailable, "the server is out of memory");
            buffer.try_reserve_exact(declared.saturating_add(ALIGNMENT)).map_err(out_of_memory)?;
            padding = buffer.as_ptr().addr().wrapping_add(tensors_start).wrapping_neg() % ALIGNMENT;
            buffer.resize(padding, 0);
        }
        buffer.extend_from_slice(&chunk);
    }
    Ok(Bytes::from(buffer).slice(padding..))
}

fn unreadable(error: &(dyn Error + 'static)) -> ApiError {
    // A router or a layer may have wrapped it.
    let mut causes = std::iter::successors(Some(error), |&error| error.source());
    let status = match causes.find_map(|cause| cause.downcast_ref()).map(io::Error::kind) {
        Some(io::ErrorKind::TimedOut) => Status::TooSlow,
        Some(io::ErrorKind::OutOfMemory) => Status::Unavailable,
        _ => Status::InvalidArgument,
    };
    ApiError::new(status, format_args!("cannot read the body: {error}"))
}

/// Throws away what is left of a body while the answer goes out. Most clients do not read until they have sent
/// everything, and would see a broken connection in place of the error. Call it inside a tokio runtime.
pub fn discard_body(mut body: impl RequestBody) {
    const PATIENCE: Duration = Duration::from_secs(10);
    if !body.is_end_stream() {
        tokio::spawn(tokio::time::timeout(PATIENCE, async move { while let Some(Ok(_)) = body.frame().await {} }));
    }
}
