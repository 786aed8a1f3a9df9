//! Measures one model, as it is written or under the settings that a search asks for.

use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use larissa_client::Client;
use larissa_client::protocol::{InferRequest, InferResponse, LoadRequest};
use larissa_config::ModelConfig;
use larissa_perf::{Candidate, Load, Plan, Reading, Search, Settings, Stage, Subject, Target, Tuning, Warning};

use super::server::Server;
use super::{Launch, Model, Runner, Served, memory};
use crate::terminal;

/// How many times longer than a first look each of a finalist's rounds is.
const FINAL_LENGTH: u32 = 3;

pub(crate) struct Bench<'a> {
    launch: Launch,
    model: Model,
    served: Served,
    requests: Vec<InferRequest>,
    subject: Subject,
    /// Each config gets a new server, so that its memory is its own.
    running: Option<Running>,
    has_warned: bool,
    runner: &'a Runner,
}

struct Running {
    settings: Option<Settings>,
    target: Target,
    server: Server,
}

impl<'a> Bench<'a> {
    /// Serves the model as it is written, to learn what it takes and that the requests work.
    pub(crate) fn start(
        runner: &'a Runner,
        launch: Launch,
        model: Model,
        requests: impl AsyncFnOnce(&Client, &str) -> Result<Vec<InferRequest>>,
    ) -> Result<Self> {
        let (server, name) = (Server::start(&launch)?, &model.name);
        let (config, requests, target) = runner.run(async {
            load(&server, name, &model.written).await?;
            let config: ModelConfig = serde_json::from_value(server.client.model_config(name).await?)?;
            let requests = requests(&server.client, name).await;
            let requests = requests.with_context(|| format!("cannot make requests for {name:?}"))?;
            let target = Target::new(server.client.clone(), name, None, requests.clone()).await?;
            anyhow::Ok((config, requests, target))
        })??;
        let served = Served { config, has_written_batch_size: model.written.max_batch_size > 0 };
        let (subject, running) = (target.subject().clone(), Some(Running { settings: None, target, server }));
        Ok(Self { launch, model, served, requests, subject, running, has_warned: false, runner })
    }

    pub(crate) fn requests(&self) -> &[InferRequest] {
        &self.requests
    }

    pub(crate) fn config(&self, settings: Option<Settings>) -> ModelConfig {
        self.model.config(settings, &self.served)
    }

    pub(crate) fn served(&self) -> &Served {
        &self.served
    }

    pub(crate) fn subject(&self) -> &Subject {
        &self.subject
    }

    /// The most rows that a request adds to a batch.
    pub(crate) fn request_rows(&self) -> u32 {
        let rows = self.requests.iter().filter_map(|request| request.inputs.first()?.tensor.shape().first().copied());
        rows.max().filter(|_| self.served.config.max_batch_size > 0).map_or(1, |rows| rows as u32)
    }

    /// The answer to each request, sent by itself to the model as it is written.
    pub(crate) fn answers(&mut self) -> Result<Vec<InferResponse>> {
        let running = self.serving(None)??;
        let answers = self.runner.run(async {
            let mut answers = Vec::new();
            for (request, number) in self.requests.iter().zip(1..) {
                let answer = running.server.client.infer(&self.model.name, request.clone()).await;
                answers.push(answer.with_context(|| format!("sample {number}"))?);
            }
            Ok(answers)
        });
        self.running = Some(running);
        answers?
    }

    /// A candidate is first measured for `duration`.
    pub(crate) fn search(&mut self, search: &Search, duration: Duration, status: &ProgressBar) -> Result<Tuning> {
        let mut count = 0;
        search.run(|candidate @ Candidate { settings, callers, .. }, stage| {
            count += 1;
            let (kind, length) = if stage == Stage::Final { ("finalist", FINAL_LENGTH) } else { ("trying", 1) };
            status.set_message(format!("measurement {count}, {kind}: {candidate}"));
            let plan = Plan::new().warm_up(duration / 4).once(duration.saturating_mul(length));
            self.measure(settings, callers, &plan, |warning| {
                status.suspend(|| terminal::warn(format_args!("warning: {candidate}: {warning}")));
            })
        })
    }

    pub(crate) fn measure(
        &mut self,
        settings: Option<Settings>,
        callers: u32,
        plan: &Plan,
        warn: impl Fn(String),
    ) -> Result<Reading> {
        let running = match self.serving(settings)? {
            Ok(running) => running,
            Err(error) => return Ok(Reading::failed(format!("{error:#}"))),
        };
        let measurement = self.runner.run(running.target.measure(Load::Callers(callers), plan, |_| {}))??;

        let busy = measurement.warnings().into_iter().find(|warning| matches!(warning, Warning::GeneratorBusy { .. }));
        if let Some(warning) = busy.filter(|_| !self.has_warned) {
            self.has_warned = true;
            warn(format!("{warning}, and configs as fast as this may not be told apart"));
        }
        let mut reading = Reading::from(&measurement);
        reading.memory_bytes = memory::peak_bytes(running.server.id());
        // After a failure the server may be broken, or still working on what was abandoned.
        self.running = reading.failure.is_none().then_some(running);
        Ok(reading)
    }

    /// The inner error is the config's fault, and the outer one ends the search.
    fn serving(&mut self, settings: Option<Settings>) -> Result<Result<Running>> {
        if let Some(kept) = self.running.take().filter(|running| running.settings == settings) {
            return Ok(Ok(kept));
        }
        let (server, name, config) = (Server::start(&self.launch)?, &self.model.name, self.config(settings));
        Ok(self.runner.run(async {
            load(&server, name, &config).await?;
            let target = Target::new(server.client.clone(), name, None, self.requests.clone()).await?;
            Ok(Running { settings, target, server })
        })?)
    }
}

async fn load(server: &Server, name: &str, config: &ModelConfig) -> Result<()> {
    let mut request = LoadRequest::default();
    request.config = Some(serde_json::to_string(config)?);
    server.client.load(name, request).await.with_context(|| format!("model {name:?} does not load"))
}
