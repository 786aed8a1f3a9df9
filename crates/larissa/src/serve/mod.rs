//! `larissa serve`.

mod flags;
mod life;
mod report;
mod signals;
mod torchserve;

use anyhow::bail;
use larissa_api::Api;
use larissa_archive::Scratch;

pub(crate) use self::flags::{BackendFlags, Flags, Setting, Switch};
use self::life::Life;
use crate::cli::Persona;
use crate::logging;

pub(crate) fn run(flags: &Flags, persona: Persona) -> anyhow::Result<()> {
    logging::start(&flags.log)?;
    let run = if torchserve::is_meant(flags, persona) { torchserve::run } else { run_repository };
    let outcome = run(flags, persona);
    // A load or a batch that was cut short still holds its files.
    Scratch::remove_all();
    outcome
}

fn run_repository(flags: &Flags, persona: Persona) -> anyhow::Result<()> {
    flags.foreign.review()?;
    let metrics = flags.metrics.settings()?;
    let engine = flags.limits.add_to(flags.backends.engine()?).load_retries(flags.models.model_load_retry_count);
    let engine = engine.recent_latencies(metrics.recent_latencies()).after_unload(|| mimalloc::collect(true)).build();
    let lifecycle = flags.models.lifecycle(engine.clone(), flags.backends.is_offline())?;

    let name = flags.id.as_deref().unwrap_or(if persona == Persona::Triton { "triton" } else { "larissa" });
    let api = Api::new(lifecycle.clone()).name(name).strict_readiness(flags.strict_readiness.0);
    let (api, _exporting) = flags.observed(api.with_limits(flags.limits.of_requests()))?;
    let api = flags.extensions.add_to(api.logging(flags.log.settings(), logging::apply))?;
    let builder = flags.network.add_apis(flags.server(&api)?, &api, &flags.security, persona)?;
    let reserved = flags.metrics.add_to(builder, metrics, &engine, flags.network.metrics_host(persona))?.bind()?;

    let mut life = Life::begin(flags.network.http_thread_count)?;
    let Some(loaded) = life.load(move || lifecycle.start()) else { return Ok(()) };
    loaded??;
    flags.models.report_unused_variables();
    report::models(&engine, flags.models.when_empty(), flags.log.stands_alone());
    if flags.exit_on_error.0 && !engine.all_models_ready() {
        engine.shut_down();
        bail!("not every model loaded; pass --exit-on-error=false to serve those that did");
    }
    life.serve(reserved, |server| report::addresses(server, true, flags.network.host_was_chosen()))
}
