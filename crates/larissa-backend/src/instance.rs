use std::fmt;

use larissa_tensor::TensorMap;

use crate::{BackendError, Batch, Call, Response};

/// Runs one batch at a time.
pub trait Instance {
    /// Returns at least the [wanted outputs](Batch::wanted_outputs), with as many rows as the inputs have.
    ///
    /// If a batch of several requests fails, each is run again alone, so that one caller cannot fail another.
    fn run(&mut self, batch: &Batch) -> Result<TensorMap, BackendError>;

    /// Whether it reads [`Batch::pieces`] into buffers of its own, so that the engine need not merge them first.
    fn gathers_inputs(&self) -> bool {
        false
    }

    /// Whether the engine should call [`answer`](Self::answer) in place of [`run`](Self::run).
    fn takes_calls(&self) -> bool {
        false
    }

    /// Takes a batch request by request. It gets the next batch once this returns, and may go on responding after that.
    fn answer(&mut self, calls: Vec<Call>) {
        for Call { inputs, wanted_outputs, responder, .. } in calls {
            responder.finish(self.run(&Batch::new(inputs, wanted_outputs)).map(Response::from));
        }
    }

    /// How many batches of calls it would take at once now, because each is quicker to run than to hand over.
    ///
    /// It gets several only where they are waiting already, and no other instance or later request could go first.
    fn appetite(&self) -> usize {
        1
    }

    /// As [`answer`](Self::answer), for each of these batches in turn.
    fn answer_in_turn(&mut self, batches: Vec<Vec<Call>>) {
        batches.into_iter().for_each(|calls| self.answer(calls));
    }
}

impl fmt::Debug for dyn Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Instance").finish_non_exhaustive()
    }
}
