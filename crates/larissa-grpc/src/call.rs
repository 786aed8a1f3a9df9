//! The mechanics of a call: framing and statuses.

use larissa_api::ApiError;
use prost::Message;
use tonic::body::Body;
use tonic::codec::CompressionEncoding;
use tonic::server::{Grpc, UnaryService};
use tonic::{Code, Status};

use crate::codec::GuardedCodec;

pub(crate) type Request = http::Request<Body>;
pub(crate) type Response = http::Response<Body>;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Framing {
    pub(crate) max_input_bytes: usize,
    pub(crate) compress_responses: bool,
}

impl Framing {
    /// For the calls that carry only a name and a version.
    pub(crate) fn for_questions(self) -> Self {
        Self { max_input_bytes: self.max_input_bytes.min(1 << 20), ..self }
    }

    pub(crate) fn codec<In, Out>(self) -> Grpc<GuardedCodec<In, Out>>
    where
        In: Message + Default + 'static,
        Out: Message + 'static,
    {
        let grpc = Grpc::new(GuardedCodec::new()).max_decoding_message_size(self.max_input_bytes);
        [CompressionEncoding::Gzip, CompressionEncoding::Deflate].into_iter().fold(grpc, |grpc, encoding| {
            let grpc = grpc.accept_compressed(encoding);
            if self.compress_responses { grpc.send_compressed(encoding) } else { grpc }
        })
    }

    pub(crate) async fn unary<In, Out, Answer>(self, request: Request, handler: impl FnMut(In) -> Answer) -> Response
    where
        In: Message + Default + 'static,
        Out: Message + 'static,
        Answer: Future<Output = Result<Out, ApiError>>,
    {
        self.codec().unary(Handler(handler), request).await
    }
}

struct Handler<F>(F);

impl<In, Out, Answer, F> UnaryService<In> for Handler<F>
where
    F: FnMut(In) -> Answer,
    Answer: Future<Output = Result<Out, ApiError>>,
{
    type Response = Out;
    type Future = futures_util::future::Map<Answer, fn(Result<Out, ApiError>) -> Result<tonic::Response<Out>, Status>>;

    fn call(&mut self, request: tonic::Request<In>) -> Self::Future {
        let wrap: fn(_) -> _ = |answer: Result<Out, ApiError>| answer.map(tonic::Response::new).map_err(|e| status(&e));
        futures_util::FutureExt::map((self.0)(request.into_inner()), wrap)
    }
}

pub(crate) fn status(error: &ApiError) -> Status {
    use larissa_api::Status as Api;
    let code = match error.status() {
        Api::InvalidArgument | Api::InvalidVersion => Code::InvalidArgument,
        Api::AlreadyExists => Code::AlreadyExists,
        Api::Unimplemented => Code::Unimplemented,
        Api::Unauthenticated => Code::Unauthenticated,
        Api::Forbidden => Code::PermissionDenied,
        Api::NotFound => Code::NotFound,
        Api::Unavailable => Code::Unavailable,
        Api::TooLarge => Code::ResourceExhausted,
        Api::DeadlineExceeded | Api::TooSlow => Code::DeadlineExceeded,
        _ => Code::Internal,
    };
    Status::new(code, error.to_string())
}

/// Proto3 cannot tell an empty string from one that was left out.
pub(crate) fn given(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}
