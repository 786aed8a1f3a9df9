//! A backend that multiplies its input by the config's `factor`.

use larissa_backend::tensor::{Tensor, TensorMap};
use larissa_backend::{Backend, BackendError, Batch, Instance, InstanceContext, LoadContext, Model};

/// Serves `backend: "scale"`.
#[derive(Debug)]
pub struct ScaleBackend;

#[derive(Clone)]
struct Factor(f32);

impl Backend for ScaleBackend {
    fn name(&self) -> &str {
        "scale"
    }

    fn load(&self, context: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
        Ok(Box::new(Factor(context.parameter("factor")?.unwrap_or(1.0))))
    }
}

impl Model for Factor {
    fn instance(&self, _: &InstanceContext) -> Result<Box<dyn Instance>, BackendError> {
        Ok(Box::new(self.clone()))
    }
}

impl Instance for Factor {
    fn run(&mut self, batch: &Batch) -> Result<TensorMap, BackendError> {
        let x = batch.input("x")?;
        let y = x.as_slice::<f32>()?.iter().map(|value| value * self.0).collect();
        Ok([("y", Tensor::from_vec(x.shape(), y)?)].into())
    }
}
