use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Instant;

use futures_core::{FusedStream, Stream};
use http::HeaderMap;
use larissa_engine::{Model, Parameters, Request, Response, Responses, SequenceId, SequenceStep, Trace};
use larissa_protocol::{InferRequest, InferResponse, NamedTensor, Parameter, ProtocolError};

use crate::shared_memory::Destination;
use crate::{Api, ApiError};

/// The one name with Triton's reserved prefix that its own client sends.
const EMPTY_FINAL_RESPONSE: &str = "triton_enable_empty_final_response";

/// Backends do not see these.
const FOR_THE_SERVER: [&str; 7] = [
    "priority",
    "timeout",
    "binary_data_output",
    "sequence_id",
    "sequence_start",
    "sequence_end",
    EMPTY_FINAL_RESPONSE,
];

/// The responses to one request. An error is the last, and dropping the stream cancels the request.
///
/// Where the model says that a response is its last, the stream is terminated as soon as that has been taken.
pub struct InferStream {
    /// Until an error of its own.
    responses: Option<Responses>,
    envelope: Envelope,
}

/// What each response to a request is put in.
struct Envelope {
    blank: InferResponse,
    destinations: Vec<Destination>,
}

impl Api {
    /// Runs a request on a model that answers once. Dropping the future cancels it.
    ///
    /// `headers` are the call's, for the [observers](Self::observe) and to be [forwarded](Self::forward_headers).
    pub async fn infer(
        &self,
        model: &Model,
        request: InferRequest,
        headers: &HeaderMap,
        deadline: Option<Instant>,
    ) -> Result<InferResponse, ApiError> {
        let (request, Envelope { blank, destinations }) = self.translate(model, request, headers)?;
        fill(blank, &destinations, model.infer_in_place(request.deadline(deadline)).await?)
    }

    /// As [`infer`](Self::infer), for a model of any kind. The request is queued at once.
    pub fn infer_stream(
        &self,
        model: &Model,
        request: InferRequest,
        headers: &HeaderMap,
        deadline: Option<Instant>,
    ) -> Result<InferStream, ApiError> {
        let (request, envelope) = self.translate(model, request, headers)?;
        Ok(InferStream { responses: Some(model.stream(request.deadline(deadline))?), envelope })
    }

    /// A header takes the place of a parameter of the same name.
    fn forward(&self, headers: &HeaderMap, parameters: &mut Parameters) {
        let Some(is_wanted) = &self.forwards else { return };
        for (name, value) in headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())) {
            // Browsers send a header named `priority`.
            if is_wanted(name) && !FOR_THE_SERVER.contains(&name) && !name.starts_with("triton_") {
                parameters.insert(name.into(), (&*String::from_utf8_lossy(value)).into());
            }
        }
    }

    fn translate(
        &self,
        model: &Model,
        mut v2: InferRequest,
        headers: &HeaderMap,
    ) -> Result<(Request, Envelope), ApiError> {
        let (name, invalid) = (model.name(), |error: ProtocolError| ApiError::invalid(model.name(), error));
        self.limits.check(&v2).map_err(|why| ApiError::invalid(name, why))?;
        self.forward(headers, &mut v2.parameters);
        let trace = self.tracer.sample(name).into_iter().chain(self.trace_for(headers)).reduce(Trace::and);
        let mut request = with_parameters(&mut v2).map_err(invalid)?.trace(trace);
        let mut destinations = Vec::new();
        for output in v2.outputs {
            if let Some(range) = output.shared_range().map_err(invalid)? {
                destinations.push(self.destination(name, &output.name, range)?);
            }
            request = match output.classification().map_err(invalid)? {
                Some(count) => request.top_classes(output.name, count),
                None => request.output(output.name),
            };
        }
        for input in v2.inputs.into_iter().chain(self.read_shared(name, v2.shared_inputs)?) {
            request = request.input(input.name, input.tensor);
        }
        let mut blank = InferResponse::new(name, model.version());
        blank.id.clone_from(&v2.id);
        Ok((request.id(v2.id), Envelope { blank, destinations }))
    }
}

fn with_parameters(v2: &mut InferRequest) -> Result<Request, ProtocolError> {
    if let Some(name) = v2.parameters.keys().find(|name| name.starts_with("triton_") && *name != EMPTY_FINAL_RESPONSE) {
        return Err(ProtocolError::parameter(name, "names that start with triton_ are reserved"));
    }
    let id = v2.sequence_id()?.map(|id| match id {
        Parameter::String(text) => SequenceId::from(&**text),
        &Parameter::Uint(number) => number.into(),
        &Parameter::Int(number) => number.unsigned_abs().into(),
        _ => 0.into(),
    });
    let (starts, ends) = (v2.flag("sequence_start")?, v2.flag("sequence_end")?);
    let sequence = id.map(|id| SequenceStep::new(id).starting(starts).ending(ends));
    let request = Request::new().priority(v2.priority()?).timeout(v2.timeout()?).sequence(sequence);
    let others = std::mem::take(&mut v2.parameters).into_iter().filter(|(name, _)| !FOR_THE_SERVER.contains(&&**name));
    Ok(others.fold(request, |request, (name, value)| request.parameter(name, value)))
}

fn fill(
    mut envelope: InferResponse,
    destinations: &[Destination],
    response: Response,
) -> Result<InferResponse, ApiError> {
    envelope.parameters = response.parameters;
    for (name, tensor) in response.outputs {
        match destinations.iter().find(|destination| destination.output == *name) {
            Some(destination) => envelope.shared_outputs.push(destination.write(&envelope.model_name, &tensor)?),
            None => envelope.outputs.push(NamedTensor::new(&*name, tensor)),
        }
    }
    Ok(envelope)
}

impl InferStream {
    /// A response to this request that has no outputs.
    pub fn blank(&self) -> InferResponse {
        self.envelope.blank.clone()
    }
}

impl fmt::Debug for InferStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InferStream").field("model", &self.envelope.blank.model_name).finish_non_exhaustive()
    }
}

impl Stream for InferStream {
    type Item = Result<InferResponse, ApiError>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Some(responses) = &mut self.responses else { return Poll::Ready(None) };
        let next = std::task::ready!(Pin::new(responses).poll_next(context));
        let next = next.map(|outcome| fill(self.blank(), &self.envelope.destinations, outcome?));
        self.responses.take_if(|_| matches!(next, Some(Err(_))));
        Poll::Ready(next)
    }
}

impl FusedStream for InferStream {
    fn is_terminated(&self) -> bool {
        self.responses.as_ref().is_none_or(FusedStream::is_terminated)
    }
}
