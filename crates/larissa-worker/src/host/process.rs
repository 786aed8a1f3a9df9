//! One worker process.

use std::io::{self, ErrorKind};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::Duration;

use larissa_backend::{BackendError, InstanceContext};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use serde::de::DeserializeOwned;

use super::line::{self, Client, Health};
use super::{WorkerBackend, output};
use crate::lock;
use crate::wire::{Answer, Channel, Control, Hello, Link, Started};

/// How long a new process has to show that it is a worker. Large libraries take a while to link.
const GREETING_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(super) struct Launcher {
    pub(super) name: String,
    pub(super) command: Arc<dyn Fn() -> Result<Command, BackendError> + Send + Sync>,
    pub(super) timeout: Duration,
    pub(super) load_timeout: Option<Duration>,
    pub(super) exit_grace: Duration,
    pub(super) logs_output: bool,
}

pub(super) struct Process {
    client: Client,
    pub(super) health: Health,
    name: String,
    pub(super) timeout: Duration,
    load_timeout: Duration,
    pub(super) pid: Pid,
    /// `None` once it has been reaped, and its id may be another's.
    child: Mutex<Option<Child>>,
    control: Mutex<Channel>,
    /// The same socket, to close while another thread waits on it.
    closer: UnixStream,
    /// How it ended, once its supervisor knows.
    pub(super) ending: OnceLock<String>,
}

impl Process {
    /// On Linux the worker is killed when the calling thread ends, so that thread must be the one to reap it.
    pub(super) fn spawn(launcher: &Launcher, client: Client) -> Result<Self, BackendError> {
        let mut command = (launcher.command)()?;
        Self::spawn_command(launcher, client, &mut command).map_err(|error| {
            BackendError::internal(format_args!("cannot start {}: {error}", command.get_program().display()))
        })
    }

    fn spawn_command(launcher: &Launcher, client: Client, command: &mut Command) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let closer = ours.try_clone()?;
        match launcher.logs_output {
            // Libraries print progress and notices to standard error, so that is not taken for a fault.
            true => {
                let pipe = output::to_log(&client.model)?;
                command.stdout(pipe.try_clone()?).stderr(pipe)
            }
            false => command.stdout(io::stderr()),
        };
        // In a group of its own, it does not get the terminal's Ctrl-C, and its children can be killed with it.
        let child = command.stdin(OwnedFd::from(theirs)).process_group(0).spawn()?;
        Ok(Self {
            client,
            health: Health::default(),
            name: launcher.name.clone(),
            timeout: launcher.timeout,
            load_timeout: launcher.load_timeout.unwrap_or(launcher.timeout.max(WorkerBackend::DEFAULT_TIMEOUT)),
            pid: Pid::from_child(&child),
            child: Mutex::new(Some(child)),
            control: Mutex::new(Channel::new(ours)),
            closer,
            ending: OnceLock::new(),
        })
    }

    pub(super) fn greet(&self) -> io::Result<()> {
        let mut control = lock(&self.control);
        control.socket().set_read_timeout(Some(GREETING_TIMEOUT))?;
        control.say(&Hello::offer())?;
        let reply = control.hear::<Hello>()?;
        reply.check_reply()?;
        if reply.wants_line {
            let (ours, theirs) = UnixStream::pair()?;
            control.send(&Control::OpenLine, &[], Some(theirs.as_fd()))?;
            line::serve(Link::new(ours)?, self.client.clone(), self.health.clone())?;
        }
        control.socket().set_read_timeout(Some(self.load_timeout))
    }

    pub(super) fn ask<T: DeserializeOwned>(&self, question: &Control) -> io::Result<Answer<T>> {
        let mut control = lock(&self.control);
        control.say(question)?;
        control.hear()
    }

    pub(super) fn start_instance(&self, context: &InstanceContext) -> io::Result<Answer<(Link, Started)>> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(self.load_timeout))?;
        ours.set_write_timeout(Some(self.timeout))?;
        let start = Control::StartInstance { config: context.config().into(), index: context.index() };
        lock(&self.control).send(&start, &[], Some(theirs.as_fd()))?;
        drop(theirs);
        let mut link = Link::new(ours)?;
        let (started, _) = link.receiver.receive::<Answer<Started>>()?;
        link.sender.socket().set_read_timeout(Some(self.timeout))?;
        Ok(started.map(|started| (link, started)))
    }

    /// A way to send notices that never blocks, since they come from threads that serve other callers too.
    pub(super) fn notifier(self: &Arc<Self>) -> io::Result<mpsc::Sender<Control>> {
        let ((sender, notices), process) = (mpsc::channel(), Arc::downgrade(self));
        let relay = move || notices.iter().try_for_each(|notice| lock(&process.upgrade()?.control).say(&notice).ok());
        std::thread::Builder::new().name("worker-notices".into()).spawn(relay)?;
        Ok(sender)
    }

    /// Kills it after a call failed with `error`, and says what to tell a user.
    pub(super) fn give_up(&self, error: &io::Error) -> BackendError {
        self.kill();
        self.explain(error, self.ending.wait())
    }

    /// Asks it to exit.
    pub(super) fn hang_up(&self) {
        _ = self.closer.shutdown(Shutdown::Both);
    }

    pub(super) fn kill(&self) {
        if let Some(child) = &mut *lock(&self.child) {
            _ = kill_process_group(self.pid, Signal::KILL);
            _ = child.kill();
        }
    }

    /// Waits for it to end, kills any children that it left, and says how it ended. One thread calls this, once.
    pub(super) fn reap(&self) -> String {
        // Until it is reaped its id stays its own, so other threads may still kill it meanwhile.
        _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(self.pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT));
        self.kill();
        let status = lock(&self.child).take().and_then(|mut child| child.wait().ok());
        status.map_or_else(|| "an unknown status".to_owned(), |status| status.to_string())
    }

    /// What to tell a user when a call failed with `error`, after which the process was killed and had this `ending`.
    pub(super) fn explain(&self, error: &io::Error, ending: &str) -> BackendError {
        let detail = match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => "did not answer in time, and was killed".to_owned(),
            ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset => format!("died ({ending})"),
            _ => format!("was killed, because {error}"),
        };
        BackendError::new(larissa_backend::ErrorKind::Crashed, format_args!("the {} worker {detail}", self.name))
    }
}
