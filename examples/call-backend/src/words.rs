//! A backend that takes calls, and answers each with one response for each word of its `text`.

use larissa_backend::tensor::Tensor;
use larissa_backend::{Backend, BackendError, Call, Instance, InstanceContext, LoadContext, Model, per_call};

pub(crate) struct Words;

impl Backend for Words {
    fn name(&self) -> &str {
        "words"
    }

    fn load(&self, _: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
        Ok(Box::new(Self))
    }
}

impl Model for Words {
    fn instance(&self, _: &InstanceContext) -> Result<Box<dyn Instance>, BackendError> {
        Ok(per_call(|calls| {
            for mut call in calls {
                match send_words(&mut call) {
                    Ok(()) => call.responder.end(),
                    Err(error) => call.responder.finish(Err(error)),
                }
            }
        }))
    }
}

fn send_words(call: &mut Call) -> Result<(), BackendError> {
    for word in call.inputs.require("text")?.strings()?.flat_map(|text| text.split(u8::is_ascii_whitespace)) {
        call.responder.send([("word", Tensor::from_strings([1], [word])?)])?;
    }
    Ok(())
}
