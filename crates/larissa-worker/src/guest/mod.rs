//! The worker's side.

mod calls;

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

use larissa_backend::{Backend, BackendError, Batch, InstanceContext, Model, STACK_BYTES, catch_panic};

use self::calls::Switchboard;
use crate::wire::{Answer, Channel, Config, Control, Failure, Hello, Link, Load, Loaded, Run, Started};

/// How long running batches get, once the server has gone, before the process exits under them.
const LAST_WORDS: Duration = Duration::from_secs(2);

type Weights = Arc<OnceLock<Box<dyn Model>>>;

/// Serves one model for the server that started this process, until that server lets go of it. Return this from `main`.
///
/// The process ignores SIGINT and SIGTERM from then on, so that a server that is shutting down can finish its work.
/// Standard input is taken for the server's socket. Started in any other way, it says what it is and fails.
pub fn serve(backend: impl Backend) -> ExitCode {
    let name = backend.name().to_owned();
    let Ok(control) = take_standard_input() else {
        eprintln!("This is the {name} backend for Larissa. Put it beside `larissa`, or in its --backend-directory.");
        return ExitCode::FAILURE;
    };
    follow_the_server();
    let (weights, mut threads) = (Weights::default(), Vec::new());
    let Err(error) = obey(Channel::new(control), &Arc::new(backend), &weights, &mut threads);
    let deadline = Instant::now() + LAST_WORDS;
    while !threads.iter().all(JoinHandle::is_finished) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    if matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset | io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    eprintln!("The {name} worker cannot go on: {error}");
    ExitCode::FAILURE
}

/// Leaves `/dev/null` in the socket's place, so that neither the backend nor its children can read from it.
fn take_standard_input() -> io::Result<UnixStream> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.local_addr()?;
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    Ok(socket)
}

#[allow(unsafe_code)]
fn follow_the_server() {
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: ignoring a signal installs no code.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
    // The closed socket says the same, but not to a process that is stopped or wedged.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL));
}

/// Calls no backend code on this thread, which must be free to notice the socket closing.
fn obey(
    mut control: Channel,
    backend: &Arc<impl Backend>,
    weights: &Weights,
    threads: &mut Vec<JoinHandle<io::Result<()>>>,
) -> io::Result<std::convert::Infallible> {
    let offer = control.hear::<Hello>()?;
    control.say(&offer.reply())?;
    let switchboard = Arc::new(Switchboard::default());
    loop {
        let (message, backend, weights) = (control.hear::<Control>()?, Arc::clone(backend), Arc::clone(weights));
        let way_back = || control.socket().try_clone().map(Channel::new);
        let work: Box<dyn FnOnce() -> io::Result<()> + Send> = match message {
            Control::CountGpus => {
                let mut back = way_back()?;
                Box::new(move || back.say(&answer(|| backend.gpus())))
            }
            Control::Load(load) => {
                let mut back = way_back()?;
                Box::new(move || back.say(&answer(|| load_model(&*backend, &load, &weights))))
            }
            Control::StartInstance { config, index } => {
                let (socket, switchboard) = (control.take_descriptor()?, Arc::clone(&switchboard));
                Box::new(move || run_instance(socket, &weights, &config, index, &switchboard))
            }
            Control::OpenLine => continue,
            Control::Cancel(call) => {
                switchboard.cancel(call);
                continue;
            }
            Control::Read(call) => {
                switchboard.mark_read(call);
                continue;
            }
        };
        threads.retain(|thread| !thread.is_finished());
        threads.push(Builder::new().stack_size(STACK_BYTES).spawn(work)?);
    }
}

fn answer<T>(call: impl FnOnce() -> Result<T, BackendError>) -> Answer<T> {
    catch_panic(call).map_err(Failure::from)
}

fn load_model(backend: &dyn Backend, load: &Load, weights: &Weights) -> Result<Loaded<Config>, BackendError> {
    let context = load.context()?;
    let model = backend.load(&context)?;
    let loaded = Loaded::new(&*model, load, context.honoured_fields());
    weights.set(model).map_or(Err(BackendError::internal("a worker serves one model")), |()| Ok(loaded))
}

fn run_instance(
    socket: OwnedFd,
    weights: &Weights,
    config: &Config,
    index: usize,
    switchboard: &Arc<Switchboard>,
) -> io::Result<()> {
    let mut link = Link::new(socket)?;
    let started = answer(|| {
        let model = weights.get().ok_or_else(|| BackendError::internal("no model is loaded"))?;
        model.instance(&InstanceContext::new(config.read()?, index))
    });
    let mut instance = match started {
        Ok(instance) => instance,
        Err(failure) => return link.sender.send(Answer::<()>::Err(failure), Vec::new()),
    };
    let takes_calls = instance.takes_calls();
    link.sender.send(Answer::Ok(Started { takes_calls }), Vec::new())?;
    if takes_calls {
        return switchboard.serve(&mut *instance, index, link);
    }
    loop {
        let (Run::<Vec<String>> { wanted }, inputs) = link.receiver.receive()?;
        match answer(|| instance.run(&Batch::new(inputs, wanted.iter().map(String::as_str)))) {
            Ok(outputs) => {
                let outputs = outputs.into_iter().filter(|(name, _)| wanted.iter().any(|it| **it == **name));
                link.sender.send(Answer::Ok(()), outputs.map(|(name, it)| (name.to_string(), it.into())).collect())?;
            }
            Err(failure) => link.sender.send(Answer::<()>::Err(failure), Vec::new())?,
        }
    }
}
