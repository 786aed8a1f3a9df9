//! What gRPC's specification asks of every call, for every gRPC front end.

use std::error::Error;
use std::fmt;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, StatusCode};
use http_body::{Body, Frame};
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use tokio::time::Sleep;

type BoxError = Box<dyn Error + Send + Sync>;

static STATUS: HeaderName = HeaderName::from_static("grpc-status");
static MESSAGE: HeaderName = HeaderName::from_static("grpc-message");
static TIMEOUT: HeaderName = HeaderName::from_static("grpc-timeout");
static ENCODING: HeaderName = HeaderName::from_static("grpc-encoding");
static ACCEPT_ENCODING: HeaderName = HeaderName::from_static("grpc-accept-encoding");

const GRPC: &str = "application/grpc";

const INVALID_ARGUMENT: &str = "3";
const DEADLINE_EXCEEDED: &str = "4";
const RESOURCE_EXHAUSTED: &str = "8";
const OUT_OF_RANGE: &str = "11";
const INTERNAL: &str = "13";

const TOO_LATE: &str = "the call's deadline passed before it was answered";

/// Once percent-encoded. Clients drop trailers of over 8 KiB in all, and the status with them.
const LONGEST_MESSAGE: usize = 6000;

/// Holds a gRPC front end's `answer` to the rules of the protocol that tonic's codecs leave to a server.
///
/// - A request that is not gRPC gets 415, since a gRPC error has the HTTP status 200.
/// - `answer` is given the deadline, and is dropped at it, as is the body that it returns.
/// - `OUT_OF_RANGE`, which is tonic's code for a message that is too large, becomes `RESOURCE_EXHAUSTED`.
/// - A status's message is cut to fit a client's limit on metadata.
/// - A caller that compresses is told that gzip and deflate are accepted, so `answer` must accept both.
pub async fn answer_grpc<In, Out, Answer>(
    request: Request<In>,
    answer: impl FnOnce(Request<In>, Option<Instant>) -> Answer,
) -> Response<GrpcBody>
where
    Answer: Future<Output = Response<Out>>,
    Out: Body<Data = Bytes, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    let headers = request.headers();
    if !headers.get(CONTENT_TYPE).is_some_and(|sent| sent.as_bytes().starts_with(GRPC.as_bytes())) {
        let mut response = refusal(INVALID_ARGUMENT, "expected a gRPC call, with the content-type application/grpc");
        *response.status_mut() = StatusCode::UNSUPPORTED_MEDIA_TYPE;
        return response;
    }
    let deadline = match headers.get(&TIMEOUT).map(parse_timeout) {
        Some(None) => {
            return refusal(INTERNAL, "grpc-timeout must be a number and one of the units H, M, S, m, u and n");
        }
        timeout => timeout.flatten().and_then(|timeout| Instant::now().checked_add(timeout)),
    };
    let compresses = headers.contains_key(&ENCODING);
    let answer = pin!(answer(request, deadline));
    let answered = match deadline {
        Some(deadline) => tokio::time::timeout_at(deadline.into(), answer).await.ok(),
        None => Some(answer.await),
    };
    let Some(mut response) = answered else { return refusal(DEADLINE_EXCEEDED, TOO_LATE) };
    mend_status(response.headers_mut());
    if compresses {
        response.headers_mut().insert(&ACCEPT_ENCODING, HeaderValue::from_static("gzip,deflate,identity"));
    }
    response.map(|body| {
        let frames = (!body.is_end_stream()).then(|| body.map_err(Into::into).boxed_unsync());
        GrpcBody { frames, deadline, alarm: None }
    })
}

fn parse_timeout(header: &HeaderValue) -> Option<Duration> {
    let (unit, digits) = header.as_bytes().split_last().filter(|(_, digits)| digits.iter().all(u8::is_ascii_digit))?;
    let unit = match unit {
        b'H' => Duration::from_secs(3600),
        b'M' => Duration::from_secs(60),
        b'S' => Duration::from_secs(1),
        b'm' => Duration::from_millis(1),
        b'u' => Duration::from_micros(1),
        b'n' => Duration::from_nanos(1),
        _ => return None,
    };
    unit.checked_mul(str::from_utf8(digits).ok()?.parse().ok()?)
}

fn status(code: &'static str, message: &'static str) -> HeaderMap {
    let pairs = [(&STATUS, code), (&MESSAGE, message)];
    pairs.into_iter().map(|(name, value)| (name.clone(), HeaderValue::from_static(value))).collect()
}

/// The form that gRPC calls Trailers-Only.
fn refusal(code: &'static str, message: &'static str) -> Response<GrpcBody> {
    let mut response = Response::new(GrpcBody::default());
    *response.headers_mut() = status(code, message);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(GRPC));
    response
}

fn mend_status(headers: &mut HeaderMap) {
    // A success has only a content type, or only a code.
    if headers.len() < 2 {
        return;
    }
    if let Some(code) = headers.get_mut(&STATUS).filter(|code| **code == OUT_OF_RANGE) {
        *code = HeaderValue::from_static(RESOURCE_EXHAUSTED);
    }
    if let Some(message) = headers.get_mut(&MESSAGE).filter(|message| message.len() > LONGEST_MESSAGE)
        && let Ok(shorter) = HeaderValue::from_bytes(cut_between_characters(message.as_bytes()))
    {
        *message = shorter;
    }
}

fn cut_between_characters(encoded: &[u8]) -> &[u8] {
    let is_inside_escape = |end: usize| encoded[..end].iter().rev().take(2).any(|&byte| byte == b'%');
    let is_inside_character = |end: usize| matches!(encoded[end..], [b'%', b'8' | b'9' | b'A' | b'B', ..]);
    let end = (0..=LONGEST_MESSAGE).rfind(|&end| !is_inside_escape(end) && !is_inside_character(end));
    &encoded[..end.unwrap_or(0)]
}

/// The body of a gRPC response: its messages, and then its status. By default it is empty.
#[derive(Default)]
pub struct GrpcBody {
    frames: Option<UnsyncBoxBody<Bytes, BoxError>>,
    deadline: Option<Instant>,
    /// Set when a frame first has to be waited for, which a unary call's never does.
    alarm: Option<Pin<Box<Sleep>>>,
}

impl Body for GrpcBody {
    type Data = Bytes;
    type Error = Box<dyn Error + Send + Sync>;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let Self { frames, deadline, alarm } = self.get_mut();
        let Some(open) = frames else { return Poll::Ready(None) };
        // A stream that always has a message ready would never wait for the alarm.
        if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            *frames = None;
            return Poll::Ready(Some(Ok(Frame::trailers(status(DEADLINE_EXCEEDED, TOO_LATE)))));
        }
        match (Pin::new(open).poll_frame(context), deadline) {
            (Poll::Ready(Some(Ok(mut frame))), _) => {
                if let Some(trailers) = frame.trailers_mut() {
                    mend_status(trailers);
                    // tonic's body goes on after an error's status, for a layer that asks.
                    *frames = None;
                }
                Poll::Ready(Some(Ok(frame)))
            }
            (Poll::Pending, &mut Some(deadline)) => {
                let alarm = alarm.get_or_insert_with(|| Box::pin(tokio::time::sleep_until(deadline.into())));
                ready!(alarm.as_mut().poll(context));
                *frames = None;
                Poll::Ready(Some(Ok(Frame::trailers(status(DEADLINE_EXCEEDED, TOO_LATE)))))
            }
            (other, _) => other,
        }
    }

    fn is_end_stream(&self) -> bool {
        self.frames.as_ref().is_none_or(Body::is_end_stream)
    }
}

impl fmt::Debug for GrpcBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GrpcBody").field("deadline", &self.deadline).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_that_never_waits_still_ends_at_its_deadline() {
        let ready = http_body_util::Full::new(Bytes::from("message")).map_err(BoxError::from).boxed_unsync();
        let mut body = GrpcBody { frames: Some(ready), deadline: Some(Instant::now()), alarm: None };
        let polled = Pin::new(&mut body).poll_frame(&mut Context::from_waker(std::task::Waker::noop()));
        let Poll::Ready(Some(Ok(frame))) = polled else { panic!("no frame came") };
        assert_eq!(frame.trailers_ref().unwrap()["grpc-status"], DEADLINE_EXCEEDED);
        assert!(body.is_end_stream());
    }

    #[test]
    fn a_timeout_is_digits_and_a_unit() {
        let parse = |text| parse_timeout(&HeaderValue::from_static(text));
        let nanoseconds = ["2H", "2M", "2S", "2m", "2u", "02n"].map(|text| parse(text).unwrap().as_nanos());
        assert_eq!(nanoseconds, [7_200_000_000_000, 120_000_000_000, 2_000_000_000, 2_000_000, 2_000, 2]);
        assert_eq!(parse("99999999H"), Some(Duration::from_secs(99_999_999 * 3600)));
        assert_eq!(["", "S", "5", "5s", "+5S", "-5S", "1.5S"].map(parse), [None; 7]);
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        const EURO: &str = "%E2%82%AC";
        for offset in 0..EURO.len() {
            let message = "a".repeat(offset) + &EURO.repeat(LONGEST_MESSAGE);
            let kept = cut_between_characters(message.as_bytes());
            assert!(kept.ends_with(EURO.as_bytes()));
            assert!(LONGEST_MESSAGE - kept.len() < EURO.len());
        }
    }
}
