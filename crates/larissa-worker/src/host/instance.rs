use std::io::{self, ErrorKind};
use std::sync::Arc;

use larissa_backend::tensor::TensorMap;
use larissa_backend::{BackendError, Batch, Instance, InstanceContext};

use super::process::Process;
use super::supervisor::Supervisor;
use crate::wire::{Answer, Link, Run};

/// An instance in whichever process is serving the model now.
pub(super) struct RemoteInstance {
    session: Option<Session>,
    context: InstanceContext,
    supervisor: Arc<Supervisor>,
}

struct Session {
    process: Arc<Process>,
    link: Link,
}

enum Mishap {
    /// The worker was gone before it had the batch, so the next one may have it.
    Undelivered(BackendError),
    Final(BackendError),
}

impl RemoteInstance {
    pub(super) fn start(supervisor: Arc<Supervisor>, context: InstanceContext) -> Result<Self, BackendError> {
        let mut instance = Self { session: None, context, supervisor };
        instance.session = Some(instance.connect().map_err(Mishap::into_error)?);
        Ok(instance)
    }

    fn connect(&self) -> Result<Session, Mishap> {
        let process = self.supervisor.live_process().map_err(Mishap::Final)?;
        let started =
            process.start_instance(&self.context).map_err(|error| Mishap::Undelivered(give_up(&process, &error)))?;
        Ok(Session { link: started.map_err(|failure| Mishap::Final(failure.into()))?, process })
    }

    fn attempt(&mut self, batch: &Batch) -> Result<TensorMap, Mishap> {
        let current = self.session.take().filter(|session| session.process.ending.get().is_none());
        let Session { process, mut link } = current.map_or_else(|| self.connect(), Ok)?;
        let inputs = batch.pieces().map(|(name, input)| (name.to_owned(), input.clone())).collect();
        let sent = link.send(Run { wanted: batch.wanted_outputs() }, inputs);
        match sent.and_then(|()| link.receive::<Answer<()>>()) {
            Ok((outcome, outputs)) => {
                self.session = Some(Session { process, link });
                outcome.map(|()| outputs).map_err(|failure| Mishap::Final(failure.into()))
            }
            // A socket is reset, instead of ending, when its peer closed with something still unread.
            Err(error) if matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset) => {
                Err(Mishap::Undelivered(give_up(&process, &error)))
            }
            Err(error) => Err(Mishap::Final(give_up(&process, &error))),
        }
    }
}

impl Instance for RemoteInstance {
    fn run(&mut self, batch: &Batch) -> Result<TensorMap, BackendError> {
        match self.attempt(batch) {
            Err(Mishap::Undelivered(_)) => self.attempt(batch),
            outcome => outcome,
        }
        .map_err(Mishap::into_error)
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

fn give_up(process: &Process, error: &io::Error) -> BackendError {
    process.kill();
    process.explain(error, process.ending.wait())
}
