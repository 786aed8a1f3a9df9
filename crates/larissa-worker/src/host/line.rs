//! The server's end of a worker's line: calls to other models, metrics, logs and health.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::net::Shutdown;
use std::sync::{Arc, Mutex, mpsc};
use std::thread::Builder;
use std::time::{Duration, Instant};

use larissa_backend::tensor::Parameter;
use larissa_backend::{
    BackendError, Cancellation, Delivery, ErrorKind, Host, Metric, MetricKind, MetricSpec, Receipt, Responder,
    Response, STACK_BYTES, Target, catch_panic,
};

use super::dispatch::Dispatch;
use crate::lock;
use crate::wire::{Answered, Kind, Level, Link, Question, Receiver, Sender, Tensors};

/// A health check that takes longer than five seconds has failed. Workers pause between them.
const HEALTH_LASTS: Duration = Duration::from_secs(6);

/// The model that a worker serves, and what it may ask.
#[derive(Clone)]
pub(super) struct Client {
    pub(super) model: String,
    pub(super) host: Option<Arc<dyn Host>>,
}

/// What a worker last said of itself, and when.
#[derive(Clone, Default)]
pub(super) struct Health(Arc<Mutex<Option<(bool, Instant)>>>);

impl Health {
    pub(super) fn is_good(&self) -> bool {
        lock(&self.0).is_none_or(|(is_ready, at)| is_ready && at.elapsed() < HEALTH_LASTS)
    }
}

type Open = Arc<Mutex<HashMap<u64, (Cancellation, VecDeque<Receipt>)>>>;
type Answers = mpsc::Sender<(u64, Delivery<BackendError>)>;

struct Line {
    client: Client,
    health: Health,
    /// Other models' threads answer through this, so that a worker that does not read cannot hold them up.
    answers: Answers,
    open: Open,
    dispatch: Dispatch,
    metrics: Vec<Metric>,
}

/// Its threads end with the worker.
pub(super) fn serve(Link { sender, receiver }: Link, client: Client, health: Health) -> io::Result<()> {
    let ((answers, outgoing), open, closer) = (mpsc::channel(), Open::default(), sender.socket().try_clone()?);
    let line =
        Line { client, health, answers, open: Arc::clone(&open), dispatch: Dispatch::default(), metrics: Vec::new() };
    Builder::new().name("line-answers".into()).spawn(move || write(sender, &outgoing, &open))?;
    Builder::new().name("line".into()).stack_size(STACK_BYTES).spawn(move || {
        line.read(receiver);
        _ = closer.shutdown(Shutdown::Both);
    })?;
    Ok(())
}

fn write(mut sender: Sender, answers: &mpsc::Receiver<(u64, Delivery<BackendError>)>, open: &Open) {
    for (number, delivery) in answers {
        let (more, mut tensors) = (!delivery.is_last, Vec::new());
        let answered = Answered::new(number, delivery.outcome, more, &mut tensors);
        if more {
            lock(open).get_mut(&number).map(|(_, unread)| unread.push_back(delivery.receipt)).unwrap_or_default();
            _ = sender.send_inline(answered, tensors);
        } else {
            let _receipts = lock(open).remove(&number);
            _ = sender.send(answered, tensors);
        }
    }
}

impl Line {
    fn read(mut self, mut receiver: Receiver) {
        let error = loop {
            match receiver.receive() {
                Ok(((number, question), tensors)) => {
                    if let Some(outcome) = self.answer(number, question, tensors).transpose() {
                        _ = self.answers.send((number, Delivery::last(outcome.map(holding))));
                    }
                }
                Err(error) => break error,
            }
        };
        if error.kind() == io::ErrorKind::InvalidData {
            tracing::error!("model {:?}: its worker's line is closed, because {error}", self.client.model);
            *lock(&self.health.0) = Some((false, Instant::now()));
        }
        let open = std::mem::take(&mut *lock(&self.open));
        open.values().for_each(|(cancellation, _)| cancellation.cancel());
    }

    fn host(&self) -> Result<Arc<dyn Host>, BackendError> {
        self.client.host.clone().ok_or_else(|| BackendError::new(ErrorKind::Unsupported, "no server loaded this model"))
    }

    /// For work that may take minutes, while the model's other threads need the line.
    fn aside(
        &self,
        number: u64,
        work: impl FnOnce(&dyn Host) -> Result<(), BackendError> + Send + 'static,
    ) -> Result<(), BackendError> {
        let (host, answers) = (self.host()?, self.answers.clone());
        let answer = move || {
            let outcome = catch_panic(|| work(&*host)).map(|()| Response::default());
            _ = answers.send((number, Delivery::last(outcome)));
        };
        Builder::new()
            .name("line-load".into())
            .stack_size(STACK_BYTES)
            .spawn(answer)
            .map(drop)
            .map_err(BackendError::internal)
    }

    fn answer(&mut self, number: u64, question: Question, tensors: Tensors) -> Result<Option<Parameter>, BackendError> {
        match question {
            Question::Call { model, version, timeout_microseconds, is_stream, asked } => {
                let (host, mut target) = (self.host()?, Target::new(model));
                (target.version, target.is_stream) = (version, is_stream);
                target.timeout = timeout_microseconds.map(Duration::from_micros);
                let (cancellation, answers) =
                    (lock(&self.open).entry(number).or_default().0.clone(), self.answers.clone());
                let responder = Responder::new(&cancellation, move |delivery| _ = answers.send((number, delivery)));
                self.dispatch.call(host, target, asked.into_call(&mut tensors.into_iter(), responder));
            }
            Question::Cancel => {
                let cancellation = lock(&self.open).get(&number).map(|(cancellation, _)| cancellation.clone());
                cancellation.iter().for_each(Cancellation::cancel);
            }
            Question::Read => {
                let _receipt = lock(&self.open).get_mut(&number).and_then(|(_, unread)| unread.pop_front());
            }
            Question::IsReady { model, version } => {
                return Ok(Some(self.host()?.is_ready(&model, version.as_deref()).into()));
            }
            Question::Load { model, config } => {
                let config = config.as_deref().map(serde_json::from_str).transpose();
                let config =
                    config.map_err(|e| BackendError::invalid_input(format_args!("the config for {model:?}: {e}")))?;
                let files = tensors.into_iter().map(|(path, file)| (path, file.as_bytes().to_vec())).collect();
                self.aside(number, move |host| host.load(&model, config, files))?;
            }
            Question::Unload { model, with_steps } => {
                self.aside(number, move |host| host.unload(&model, with_steps))?;
            }
            Question::Metric { name, help, kind, labels, buckets } => {
                let kind = match kind {
                    Kind::Counter => MetricKind::Counter,
                    Kind::Gauge => MetricKind::Gauge,
                    Kind::Histogram => MetricKind::Histogram(buckets),
                };
                let mut spec = MetricSpec::new(name, help, kind);
                spec.labels = labels;
                let metric = self.host()?.metric(&spec)?;
                self.metrics.push(metric);
                return Ok(Some((self.metrics.len() as u64 - 1).into()));
            }
            Question::Record { metric, value, replaces } => {
                let record = if replaces { Metric::set } else { Metric::add };
                self.metrics.get(metric).zip(value.parse().ok()).into_iter().for_each(|(it, value)| record(it, value));
            }
            Question::Value(metric) => {
                return Ok(Some(self.metrics.get(metric).map_or(0.0, Metric::value).to_string().into()));
            }
            Question::Log { level, text } => log(&self.client.model, &level, &text),
            Question::Health(is_ready) => {
                *lock(&self.health.0) = Some((is_ready, Instant::now()));
                return Ok(Some(true.into()));
            }
        }
        Ok(None)
    }
}

fn holding(value: Parameter) -> Response {
    let mut response = Response::default();
    response.parameters.insert("value".to_owned(), value);
    response
}

fn log(model: &str, level: &Level, text: &str) {
    match level {
        Level::Verbose => tracing::debug!("model {model:?}: {text}"),
        Level::Info => tracing::info!("model {model:?}: {text}"),
        Level::Warning => tracing::warn!("model {model:?}: {text}"),
        Level::Error => tracing::error!("model {model:?}: {text}"),
    }
}
