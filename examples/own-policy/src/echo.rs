//! A backend for the policies to feed.

use larissa_engine::TensorMap;
use larissa_engine::backend::{Backend, BackendError, Batch, Instance, InstanceContext, LoadContext, Model};

pub(crate) struct Echo;

impl Backend for Echo {
    fn name(&self) -> &str {
        "echo"
    }

    fn load(&self, _: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
        Ok(Box::new(Self))
    }
}

impl Model for Echo {
    fn instance(&self, _: &InstanceContext) -> Result<Box<dyn Instance>, BackendError> {
        Ok(Box::new(Self))
    }
}

impl Instance for Echo {
    fn run(&mut self, batch: &Batch) -> Result<TensorMap, BackendError> {
        Ok([("y", batch.input("x")?.clone())].into())
    }
}
