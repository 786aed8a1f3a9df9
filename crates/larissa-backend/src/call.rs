use std::sync::Arc;

use larissa_tensor::{Parameters, Tensor, TensorMap};

use crate::{BackendError, Batch, Instance, Responder, Responses, SequenceStep};

/// One request, for an instance that [takes calls](Instance::takes_calls).
#[derive(Debug)]
#[non_exhaustive]
pub struct Call {
    /// Checked against the config, with `reshape` applied.
    pub inputs: TensorMap,
    /// Other outputs are dropped from a response. For a model that takes any tensors, none means all.
    pub wanted_outputs: Vec<Arc<str>>,
    /// The caller's name for it. Empty means none.
    pub id: String,
    /// The caller's settings, apart from those that the server acts on.
    pub parameters: Parameters,
    /// Its place in a sequence, if it is in one.
    pub sequence: Option<SequenceStep>,
    /// The way back to the caller. It may be moved to another thread.
    pub responder: Responder,
}

impl Call {
    /// A call with no id, parameters or sequence.
    pub fn new(inputs: TensorMap, wanted_outputs: Vec<Arc<str>>, responder: Responder) -> Self {
        Self { inputs, wanted_outputs, id: String::new(), parameters: Parameters::new(), sequence: None, responder }
    }

    /// A call to give to [`Instance::answer`] or [`Host::call`](crate::Host::call), and where its responses will come.
    pub fn channel(
        inputs: impl Into<TensorMap>,
        wanted_outputs: impl IntoIterator<Item = impl Into<Arc<str>>>,
    ) -> (Self, Responses) {
        let (responder, responses) = Responses::open();
        (Self::new(inputs.into(), wanted_outputs.into_iter().map(Into::into).collect(), responder), responses)
    }
}

/// A model's answer, or one of many.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Response {
    /// A caller gets those that it asked for, in that order, or else all of them in the config's order.
    pub outputs: TensorMap,
    /// Whatever else the model has to say.
    pub parameters: Parameters,
}

impl From<TensorMap> for Response {
    fn from(outputs: TensorMap) -> Self {
        Self { outputs, parameters: Parameters::new() }
    }
}

impl<Name: Into<Arc<str>>, const N: usize> From<[(Name, Tensor); N]> for Response {
    fn from(outputs: [(Name, Tensor); N]) -> Self {
        TensorMap::from(outputs).into()
    }
}

/// An instance that is given each batch as its requests, and answers each through its [`Responder`].
///
/// It can read a request's parameters, fail one request alone, notice a caller leaving, and, if the config says
/// `decoupled`, answer any number of times.
///
/// ```
/// use larissa_backend::{Call, per_call};
///
/// let mut twice = per_call(|calls| {
///     for mut call in calls {
///         if call.responder.send(call.inputs.clone()).is_ok() {
///             call.responder.finish(Ok(call.inputs.into()));
///         }
///     }
/// });
///
/// let (call, responses) = Call::channel([("x", larissa_backend::tensor::Tensor::from_vec([1], vec![7])?)], ["x"]);
/// twice.answer(vec![call]);
/// assert_eq!(responses.collect::<Result<Vec<_>, _>>()?.len(), 2);
/// # Ok::<(), larissa_backend::BackendError>(())
/// ```
pub fn per_call(answer: impl FnMut(Vec<Call>) + 'static) -> Box<dyn Instance> {
    Box::new(PerCall(answer))
}

struct PerCall<F>(F);

impl Batch {
    /// [`Instance::run`] for an instance that takes calls: the batch is one call, whose last response is the answer.
    pub fn run_as_call(&self, instance: &mut dyn Instance) -> Result<TensorMap, BackendError> {
        let (call, responses) = Call::channel(self.inputs().clone(), self.wanted_outputs().iter().cloned());
        instance.answer(vec![call]);
        responses.last().map_or_else(|| Ok(TensorMap::new()), |last| last.map(|response| response.outputs))
    }
}

impl<F: FnMut(Vec<Call>) + 'static> Instance for PerCall<F> {
    fn run(&mut self, batch: &Batch) -> Result<TensorMap, BackendError> {
        batch.run_as_call(self)
    }

    fn takes_calls(&self) -> bool {
        true
    }

    fn answer(&mut self, calls: Vec<Call>) {
        (self.0)(calls);
    }
}
