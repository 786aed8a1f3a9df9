//! Each program that uses this is also its own worker.
#![allow(dead_code, clippy::unwrap_used)]

use std::process::Command;

use larissa_backend::tensor::TensorMap;
use larissa_backend::{Backend, BackendError, Batch, Instance, InstanceContext, LoadContext, Model, per_call};

/// Runs this program's ignored test of this name.
pub(crate) fn worker_command(test: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", test, "--ignored", "--quiet"]);
    command
}

/// Gives `x` back as `y`. With the parameter `streams`, it sends that and then ends the call.
#[derive(Clone, Copy, Default)]
pub(crate) struct Echo {
    takes_any_tensors: bool,
}

impl Backend for Echo {
    fn name(&self) -> &str {
        "echo"
    }

    fn load(&self, context: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
        Ok(Box::new(Self { takes_any_tensors: context.parameter("takes_any")? == Some(true) }))
    }
}

impl Model for Echo {
    fn takes_any_tensors(&self) -> bool {
        self.takes_any_tensors
    }

    fn instance(&self, context: &InstanceContext) -> Result<Box<dyn Instance>, BackendError> {
        if context.config().parameter("streams").is_none() {
            return Ok(Box::new(*self));
        }
        Ok(per_call(|calls| {
            for mut call in calls {
                call.responder.send(TensorMap::from([("y", call.inputs.get("x").unwrap().clone())])).unwrap();
                call.responder.end();
            }
        }))
    }
}

impl Instance for Echo {
    fn run(&mut self, batch: &Batch) -> Result<TensorMap, BackendError> {
        Ok([("y", batch.input("x")?.clone())].into())
    }
}
