//! `larissa serve`.

mod flags;
mod report;
mod signals;

use anyhow::{Context, bail};
use larissa_api::Api;
use larissa_engine::Lifecycle;
use larissa_server::{Reserved, Server};

pub(crate) use self::flags::{BackendFlags, Flags, Setting, Switch};
use self::signals::Signals;
use crate::cli::Persona;
use crate::logging;

/// More than this many I/O threads only take processors from the models.
const DEFAULT_MAX_IO_THREADS: usize = 8;

pub(crate) fn run(flags: &Flags, persona: Persona) -> anyhow::Result<()> {
    logging::start(&flags.log)?;
    flags.foreign.review()?;
    let metrics = flags.metrics.settings()?;
    let engine = flags.backends.engine()?.load_retries(flags.models.model_load_retry_count);
    let engine = engine.recent_latencies(metrics.recent_latencies()).after_unload(|| mimalloc::collect(true)).build();
    let lifecycle = flags.models.lifecycle(engine.clone(), flags.backends.is_offline())?;

    let name = flags.id.as_deref().unwrap_or(if persona == Persona::Triton { "triton" } else { "larissa" });
    let api = Api::new(lifecycle.clone()).name(name).strict_readiness(flags.strict_readiness.0);
    let api = flags.extensions.add_to(api.logging(flags.log.settings(), logging::apply))?;
    let builder = Server::builder(api.clone()).exit_timeout(std::time::Duration::from_secs(flags.exit_timeout_secs));
    let builder = flags.network.add_apis(builder, &api, persona)?;
    let reserved = flags.metrics.add_to(builder, metrics, &engine, flags.network.metrics_host(persona))?.bind()?;

    let runtime = runtime(flags.network.http_thread_count).context("cannot start the I/O threads")?;
    let outcome = runtime.block_on(serve(flags, lifecycle, reserved));
    // A model that outlasted the exit timeout must not hold up the exit too.
    runtime.shutdown_background();
    outcome
}

async fn serve(flags: &Flags, lifecycle: Lifecycle, reserved: Reserved) -> anyhow::Result<()> {
    let mut signals = Signals::listen().context("cannot listen for signals")?;
    let (engine, loader) = (lifecycle.engine(), lifecycle.clone());
    tokio::select! {
        loaded = tokio::task::spawn_blocking(move || loader.start()) => loaded??,
        signal = signals.next() => {
            tracing::info!("{signal}: stopping before the models have loaded");
            return Ok(());
        }
    }
    flags.models.report_unused_variables();
    report::models(engine, flags.models.when_empty(), flags.log.goes_to_a_file());
    if flags.exit_on_error.0 && !engine.all_models_ready() {
        engine.shut_down();
        bail!("not every model loaded; pass --exit-on-error=false to serve those that did");
    }
    let server = reserved.listen()?;
    report::addresses(&server, flags.network.host_was_chosen());

    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let impatience = async {
        tracing::info!("{}: finishing accepted requests", signals.next().await);
        drop(stop);
        signals.next().await
    };
    tokio::select! {
        outcome = server.run_until(async { _ = stopped.await }) => Ok(outcome?),
        signal = impatience => bail!("a second {signal} cut the shutdown short"),
    }
}

fn runtime(asked: Option<u16>) -> std::io::Result<tokio::runtime::Runtime> {
    let cpus = std::thread::available_parallelism().map_or(1, usize::from);
    let mut builder = match asked.map_or(DEFAULT_MAX_IO_THREADS, usize::from).min(cpus) {
        0 | 1 => tokio::runtime::Builder::new_current_thread(),
        threads => {
            let mut builder = tokio::runtime::Builder::new_multi_thread();
            builder.worker_threads(threads);
            builder
        }
    };
    // Blocking threads parse and compress, so more of them than processors would only multiply the memory in use.
    builder.thread_name("io").max_blocking_threads(cpus + 1).enable_all().build()
}
