use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryFutureExt};
use larissa_protocol::grpc::pb;
use larissa_protocol::{InferRequest, InferResponse};

use super::{Grpc, Result, route};
use crate::{ClientError, ModelRef};

/// The answers of [`Client::infer_stream`](crate::Client::infer_stream). Dropping it cancels the stream.
///
/// A request that fails gives [`ClientError::Streamed`], and the stream goes on. A decoupled model may answer one
/// request many times, or never.
#[must_use = "nothing is sent until it is polled"]
pub struct InferStream(BoxStream<'static, Result<InferResponse>>);

impl InferStream {
    pub(crate) fn new(
        grpc: Arc<Grpc>,
        model: ModelRef<'_>,
        requests: impl Stream<Item = InferRequest> + Send + 'static,
    ) -> Self {
        let (writer, name, version) = (grpc.clone(), model.name.to_owned(), model.version.to_owned());
        let requests = requests.map(move |request| writer.addressed((&*name, &*version).into(), request)).boxed();
        let opening = async move {
            let answers = grpc.open(route!("ModelStreamInfer"), requests, None).await?;
            Ok(stream::try_unfold((grpc, answers), |(grpc, mut answers)| async {
                Ok(grpc.receive(&mut answers).await?.map(|answer| (answer, (grpc, answers))))
            }))
        };
        Self(opening.try_flatten_stream().map(|answer| answer.and_then(read)).fuse().boxed())
    }

    /// The next answer, or `None` once the stream has ended.
    pub async fn next(&mut self) -> Option<std::result::Result<InferResponse, ClientError>> {
        self.0.next().await
    }
}

fn read(answer: pb::ModelStreamInferResponse) -> Result<InferResponse> {
    let response = answer.infer_response.unwrap_or_default();
    if !answer.error_message.is_empty() {
        return Err(ClientError::Streamed { id: response.id, message: answer.error_message });
    }
    response.try_into().map_err(ClientError::response)
}

impl Stream for InferStream {
    type Item = std::result::Result<InferResponse, ClientError>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(context)
    }
}

impl fmt::Debug for InferStream {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("InferStream").finish_non_exhaustive()
    }
}
