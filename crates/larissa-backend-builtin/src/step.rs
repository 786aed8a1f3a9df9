//! What the steps have in common.

use std::fmt::Display;
use std::sync::Arc;

use larissa_backend::tensor::{DataType, Tensor, TensorMap};
use larissa_backend::{
    BackendError, Call, Instance, InstanceContext, Model, Response, Signature, TensorSpec, catch_panic, per_call,
};

pub(crate) trait Step: Send + Sync + 'static {
    fn signature(&self) -> Signature;

    /// Answers one request, so that no caller's padding or mistake reaches another.
    fn run(&self, inputs: &TensorMap) -> Result<TensorMap, BackendError>;
}

struct Served(Arc<dyn Step>);

pub(crate) fn serve(step: impl Step) -> Box<dyn Model> {
    Box::new(Served(Arc::new(step)))
}

impl Model for Served {
    fn signature(&self) -> Option<Signature> {
        Some(self.0.signature())
    }

    fn instance(&self, _: &InstanceContext) -> Result<Box<dyn Instance>, BackendError> {
        let step = Arc::clone(&self.0);
        Ok(per_call(move |calls| {
            for Call { inputs, responder, .. } in calls.into_iter().filter(|call| !call.responder.is_cancelled()) {
                responder.finish(catch_panic(|| step.run(&inputs)).map(Response::from));
            }
        }))
    }
}

/// An input with one text or one file in each row.
pub(crate) fn string_input(name: &str) -> TensorSpec {
    TensorSpec::new(name, DataType::Bytes, vec![-1, 1])
}

pub(crate) fn bad_row(input: &str, row: usize, why: impl Display) -> BackendError {
    BackendError::invalid_input(format_args!("input {input:?}, row {row}: {why}"))
}

/// The sizes of an input, all of which but the number of rows are above 0.
pub(crate) fn sizes<const RANK: usize>(name: &str, tensor: &Tensor) -> Result<[usize; RANK], BackendError> {
    let shape = tensor.shape();
    <[usize; RANK]>::try_from(shape).ok().filter(|sizes| !sizes[1..].contains(&0)).ok_or_else(|| {
        BackendError::invalid_input(format_args!("input {name:?} has shape {shape:?}; expected {RANK} sizes above 0"))
    })
}
