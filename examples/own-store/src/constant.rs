//! A backend that answers with the number in its model's file. It knows nothing of stores.

use larissa_engine::backend::{Backend, BackendError, Batch, Instance, InstanceContext, LoadContext, Model};
use larissa_engine::{Tensor, TensorMap};

pub(crate) struct ConstantBackend;

#[derive(Clone)]
struct Constant(i32);

impl Backend for ConstantBackend {
    fn name(&self) -> &str {
        "constant"
    }

    fn load(&self, context: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
        let text = context.read_model_file("number.txt")?;
        Ok(Box::new(Constant(String::from_utf8_lossy(&text).parse().map_err(BackendError::internal)?)))
    }
}

impl Model for Constant {
    fn instance(&self, _: &InstanceContext) -> Result<Box<dyn Instance>, BackendError> {
        Ok(Box::new(self.clone()))
    }
}

impl Instance for Constant {
    fn run(&mut self, _: &Batch) -> Result<TensorMap, BackendError> {
        Ok([("y", Tensor::from_vec([1], vec![self.0])?)].into())
    }
}
