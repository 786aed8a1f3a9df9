//! A decoupled backend, which answers with its `text` as many `times` as it is asked.

use larissa_backend::tensor::{Tensor, TensorMap};
use larissa_backend::{Backend, BackendError, Instance, InstanceContext, LoadContext, Model, Responder, per_call};

/// Serves `backend: "repeat"`.
#[derive(Debug)]
pub struct RepeatBackend;

impl Backend for RepeatBackend {
    fn name(&self) -> &str {
        "repeat"
    }

    fn load(&self, _: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
        Ok(Box::new(Self))
    }
}

impl Model for RepeatBackend {
    fn instance(&self, _: &InstanceContext) -> Result<Box<dyn Instance>, BackendError> {
        Ok(per_call(|calls| {
            for mut call in calls {
                // `send` waits for a slow reader, so each call has a thread of its own.
                std::thread::spawn(move || match repeat(&call.inputs, &mut call.responder) {
                    Ok(()) => call.responder.end(),
                    Err(error) => call.responder.finish(Err(error)),
                });
            }
        }))
    }
}

fn repeat(inputs: &TensorMap, responder: &mut Responder) -> Result<(), BackendError> {
    let text = inputs.require("text")?;
    let &[times] = inputs.require("times")?.as_slice::<u32>()? else {
        return Err(BackendError::invalid_input("input \"times\" must be one number"));
    };
    for index in 0..times {
        responder.send([("echo", text.clone()), ("index", Tensor::from_vec([1], vec![index])?)])?;
    }
    Ok(())
}
