use std::collections::VecDeque;
use std::io::ErrorKind;
use std::sync::Arc;

use larissa_backend::tensor::TensorMap;
use larissa_backend::{BackendError, Batch, Call, Instance, InstanceContext};

use super::calls::Calls;
use super::process::Process;
use super::supervisor::Supervisor;
use crate::wire::{Answer, Link, Run};

/// An instance in whichever process is serving the model now.
struct Remote {
    session: Option<Session>,
    takes_calls: bool,
    context: InstanceContext,
    supervisor: Arc<Supervisor>,
}

struct Session {
    process: Arc<Process>,
    way: Way,
}

enum Way {
    Batches(Box<Link>),
    Calls(Box<Calls>),
}

enum Mishap {
    /// The worker was gone before it had the batch, so the next one may have it.
    Undelivered(BackendError),
    Final(BackendError),
}

pub(super) fn start(supervisor: Arc<Supervisor>, context: InstanceContext) -> Result<Box<dyn Instance>, BackendError> {
    let mut remote = Remote { session: None, takes_calls: false, context, supervisor };
    let session = remote.session.insert(remote.connect().map_err(Mishap::into_error)?);
    remote.takes_calls = matches!(session.way, Way::Calls(_));
    Ok(Box::new(remote))
}

impl Remote {
    fn connect(&self) -> Result<Session, Mishap> {
        let process = self.supervisor.live_process().map_err(Mishap::Final)?;
        let undelivered = |error| Mishap::Undelivered(process.give_up(&error));
        let started = process.start_instance(&self.context).map_err(undelivered)?;
        let way = match started.map_err(|failure| Mishap::Final(failure.into()))? {
            (link, started) if started.takes_calls => {
                Way::Calls(Calls::new(&process, link, self.context.index()).map_err(undelivered)?.into())
            }
            (link, _) => Way::Batches(link.into()),
        };
        Ok(Session { process, way })
    }

    fn take_session(&mut self) -> Result<Session, Mishap> {
        let is_live = |session: &Session| {
            session.process.ending.get().is_none() && !matches!(&session.way, Way::Calls(calls) if calls.is_broken())
        };
        self.session.take().filter(is_live).map_or_else(|| self.connect(), Ok)
    }

    fn attempt(&mut self, batch: &Batch) -> Result<TensorMap, Mishap> {
        let Session { process, way: Way::Batches(mut link) } = self.take_session()? else {
            return Err(Mishap::Final(changed_its_ways()));
        };
        let inputs = batch.pieces().map(|(name, input)| (name.to_owned(), input.clone())).collect();
        let sent = link.sender.send(Run { wanted: batch.wanted_outputs() }, inputs);
        match sent.and_then(|()| link.receiver.receive::<Answer<()>>()) {
            Ok((outcome, outputs)) => {
                let outcome = outcome.map_err(BackendError::from);
                if outcome.as_ref().is_err_and(|error| error.kind() == larissa_backend::ErrorKind::Crashed) {
                    // It says that it is beyond repair, as after a fault on its GPU.
                    process.kill();
                    process.ending.wait();
                } else {
                    self.session = Some(Session { process, way: Way::Batches(link) });
                }
                outcome.map(|()| outputs.into_iter().collect()).map_err(Mishap::Final)
            }
            // A socket is reset, instead of ending, when its peer closed with something still unread.
            Err(error) if matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset) => {
                Err(Mishap::Undelivered(process.give_up(&error)))
            }
            Err(error) => Err(Mishap::Final(process.give_up(&error))),
        }
    }

    fn answer_next(&mut self, waiting: &mut VecDeque<Vec<Call>>) {
        let error = match self.twice(Self::take_session).map(|session| &mut self.session.insert(session).way) {
            Ok(Way::Calls(way)) => return way.answer(waiting),
            Ok(Way::Batches(_)) => changed_its_ways(),
            Err(error) => error,
        };
        waiting.pop_front().into_iter().flatten().for_each(|call| call.responder.finish(Err(error.clone())));
    }

    fn twice<T>(&mut self, attempt: impl Fn(&mut Self) -> Result<T, Mishap>) -> Result<T, BackendError> {
        match attempt(self) {
            // The next worker knows nothing of a sequence's earlier requests.
            Err(Mishap::Undelivered(_)) if self.context.config().sequence_batching.is_none() => attempt(self),
            outcome => outcome,
        }
        .map_err(Mishap::into_error)
    }
}

impl Instance for Remote {
    fn run(&mut self, batch: &Batch) -> Result<TensorMap, BackendError> {
        if self.takes_calls { batch.run_as_call(self) } else { self.twice(|remote| remote.attempt(batch)) }
    }

    fn takes_calls(&self) -> bool {
        self.takes_calls
    }

    fn answer(&mut self, calls: Vec<Call>) {
        if self.takes_calls {
            return self.answer_in_turn(vec![calls]);
        }
        for Call { inputs, wanted_outputs, responder, .. } in calls {
            responder.finish(self.run(&Batch::new(inputs, wanted_outputs)).map(Into::into));
        }
    }

    fn appetite(&self) -> usize {
        if let Some(Session { way: Way::Calls(calls), .. }) = &self.session { calls.appetite() } else { 1 }
    }

    fn answer_in_turn(&mut self, batches: Vec<Vec<Call>>) {
        let mut waiting = VecDeque::from(batches);
        while !waiting.is_empty() {
            self.answer_next(&mut waiting);
        }
    }

    fn gathers_inputs(&self) -> bool {
        true
    }
}

impl Mishap {
    fn into_error(self) -> BackendError {
        let (Self::Undelivered(error) | Self::Final(error)) = self;
        error
    }
}

fn changed_its_ways() -> BackendError {
    BackendError::internal("its restarted worker takes requests in another way; load the model again")
}
