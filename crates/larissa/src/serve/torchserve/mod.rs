//! `larissa serve` in TorchServe's place.

mod background;
mod layout;
mod ports;

use anyhow::bail;
use larissa_api::Api;
use larissa_backend_python::HandlerBackend;
use larissa_engine::{Device, Engine};
use larissa_torchserve::{Settings, TorchServe};

use self::background::Claim;
use self::layout::Layout;
use self::ports::{BEHIND_KSERVE, Ports};
use super::flags::TorchServeFlags;
use super::life::Life;
use super::{Flags, report};
use crate::cli::Persona;

/// Larissa's own flags that apply here too, by the start of their names.
const SHARED_FLAGS: [&str; 23] = [
    "repositories",
    "model-store",
    "model-repository",
    "host",
    "http-thread-count",
    "id",
    "exit-",
    "drain-",
    "busy-poll",
    "device",
    "python",
    "install-requirements",
    "debug-python",
    "offline",
    "log-",
    "otlp-",
    "cors-origin",
    "max-connections",
    "max-streams",
    "max-queued-bytes",
    "header-timeout",
    "body-timeout",
    "idle-timeout",
];

/// `--model-store` is a flag of Triton's too, and then the folder's contents decide.
pub(super) fn is_meant(flags: &Flags, persona: Persona) -> bool {
    let has_its_flags = flags.given.0.iter().any(|flag| TorchServeFlags::NAMES.contains(&flag.as_str()));
    let has_its_folders = || {
        flags.models.locations().any(|folder| layout::is_kserve_root(folder))
            || flags.models.model_store.iter().any(|folder| layout::is_model_store(folder))
    };
    persona == Persona::TorchServe || has_its_flags || (persona == Persona::Larissa && has_its_folders())
}

pub(super) fn run(flags: &Flags, persona: Persona) -> anyhow::Result<()> {
    if flags.torchserve.stop {
        return background::stop();
    }
    let layout = layout::read(flags)?;
    refuse_other_flags(flags, layout.is_kserves)?;
    // A container ends with its first process.
    if flags.torchserve.start && !flags.torchserve.foreground && !layout.is_kserves && std::process::id() != 1 {
        return background::start();
    }
    let claim = flags.torchserve.start.then(Claim::take).transpose()?;
    serve(flags, persona, layout, claim.as_ref())
}

fn serve(flags: &Flags, persona: Persona, layout: Layout, claim: Option<&Claim>) -> anyhow::Result<()> {
    let Layout { properties, is_kserves } = layout;
    let is_set = ["inference_address", "management_address"].map(|key| properties.get(key).is_some());
    let mut settings = Settings::new(properties)?;
    settings.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    let addresses = [&mut settings.inference, &mut settings.management].into_iter().zip(is_set);
    addresses.filter(|(_, is_set)| is_kserves && !is_set).for_each(|(address, _)| address.port = BEHIND_KSERVE);
    settings.gpus = Some(gpus(settings.gpus, flags.backends.device));

    let engine = engine(flags, &settings);
    let (api, _exporting) = flags.observed(Api::new(engine.clone()).name(flags.id.as_deref().unwrap_or("larissa")))?;
    let models = TorchServe::new(api.clone(), settings.clone())?;
    let ports = Ports { flags, settings: &settings, api: &api, models: &models };
    let mut server = ports.torchserves()?;
    if is_kserves {
        let usual_host = if persona == Persona::Larissa { "127.0.0.1" } else { "0.0.0.0" };
        server =
            ports.add_kserves(server, flags.network.host.as_deref().unwrap_or(usual_host), settings.has_tokens())?;
    }
    let reserved = server.bind()?;

    let mut life = Life::begin(flags.network.http_thread_count.or(settings.io_threads))?;
    let Some(loaded) = life.load(move || models.load_start_up_models()) else { return Ok(()) };
    report::models(&engine, "Name some with --models, or pass --models all.", false);
    if let Err(error) = loaded? {
        // TorchServe carries on, so that is the default here.
        if flags.exit_on_error.0 && flags.given.0.iter().any(|flag| flag == "exit-on-error") {
            engine.shut_down();
            bail!(error);
        }
        tracing::error!("{error}");
    }
    life.serve(reserved, |server| {
        report::addresses(server, false, flags.network.host.is_some() || settings.inference.host.is_some());
        claim.into_iter().for_each(Claim::announce);
    })
}

fn refuse_other_flags(flags: &Flags, is_kserves: bool) -> anyhow::Result<()> {
    let applies = |flag: &str| {
        TorchServeFlags::NAMES.contains(&flag)
            || SHARED_FLAGS.iter().any(|start| flag.starts_with(start))
            || (is_kserves && ["http-port", "grpc-port"].contains(&flag))
    };
    match flags.given.0.iter().find(|flag| !applies(flag)) {
        Some(flag) => bail!(
            "--{flag} cannot be honoured with TorchServe's APIs, which config.properties sets up; \
             to use it, serve the archives as a repository: `larissa serve FOLDER`"
        ),
        None => Ok(()),
    }
}

fn gpus(most: Option<u16>, device: Option<Device>) -> u16 {
    if most == Some(0) || device == Some(Device::Cpu) {
        return 0;
    }
    let present = larissa_cuda::device_count().unwrap_or(0).try_into().unwrap_or(u16::MAX);
    present.min(if device.is_some() { 1 } else { most.unwrap_or(u16::MAX) })
}

fn engine(flags: &Flags, settings: &Settings) -> Engine {
    let mut python = flags.backends.python();
    if settings.installs_requirements {
        python = python.install_requirements(true);
    }
    if let Some(program) = settings.python.as_ref().filter(|_| flags.given.0.iter().all(|flag| flag != "python")) {
        python = python.interpreter(program);
    }
    let handlers = HandlerBackend::new(python)
        .limit_image_pixels(settings.limits_image_pixels)
        .decode_bodies(settings.decodes_bodies);
    let hidden =
        std::env::vars_os().map(|(name, _)| name).filter(|name| settings.hides_variable(&name.to_string_lossy()));
    let handlers = hidden.fold(handlers, HandlerBackend::hide_variable);
    // Each model has a queue size of its own.
    flags
        .limits
        .add_to(Engine::builder())
        .backend(handlers)
        .device(flags.backends.device)
        .queue_capacity(usize::MAX)
        .build()
}
