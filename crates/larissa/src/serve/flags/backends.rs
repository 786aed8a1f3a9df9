use std::path::PathBuf;
use std::time::Duration;

use larissa_backend_python::PythonBackend;
use larissa_engine::{Device, Engine, EngineBuilder};
use larissa_worker::WorkerBackend;

use super::Switch;
use super::extensions::EngineFlags;
use crate::backends::{self, BuiltInFlags, PythonFlags, Workers};

#[derive(clap::Args)]
#[command(next_help_heading = "Backends")]
pub(crate) struct BackendFlags {
    /// Run every model on cpu, cuda or cuda:N, whatever its config says
    #[arg(long, value_parser = device)]
    pub(crate) device: Option<Device>,
    /// Run built-in backends in processes of their own, so that a crash costs one batch
    #[arg(long, value_name = "BACKEND,...", num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    #[arg(value_delimiter = ',', value_parser = ["all", "onnxruntime", "candle", "openvino", "pytorch"])]
    isolate: Vec<String>,
    /// Look here for executables named larissa-backend-NAME, as well as beside this one, and for NAME/model.py; may repeat
    #[arg(long, value_name = "FOLDER", value_delimiter = '\n')]
    backend_directory: Vec<PathBuf>,
    /// Kill and restart a worker process whose batch runs longer than this
    #[arg(long, value_name = "SECONDS", default_value_t = WorkerBackend::DEFAULT_TIMEOUT.as_secs() as u32)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    worker_timeout_secs: u32,
    /// Do not read from a model what its config leaves out
    #[arg(long, value_parser = clap::builder::BoolishValueParser::new())]
    disable_auto_complete_config: bool,
    /// The older name of --disable-auto-complete-config
    #[arg(long, default_value = "false", hide = true)]
    strict_model_config: Switch,
    /// How many requests may wait for a model whose config sets no max_queue_size [default: 16384]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    max_queue_size: Option<u32>,
    #[command(flatten)]
    built_in: BuiltInFlags,
    #[command(flatten)]
    python: PythonFlags,
    #[command(flatten)]
    extensions: EngineFlags,
}

impl BackendFlags {
    pub(crate) fn is_offline(&self) -> bool {
        self.built_in.offline
    }

    pub(crate) fn python(&self) -> PythonBackend {
        self.python.backend(Duration::from_secs(self.worker_timeout_secs.into()), self.is_offline())
    }

    /// An engine with the stock backends.
    pub(crate) fn engine(&self) -> anyhow::Result<EngineBuilder> {
        self.built_in.report_unknown_settings();
        let auto_complete = !self.disable_auto_complete_config && !self.strict_model_config.0;
        let mut engine = self.extensions.add_to(Engine::builder().device(self.device).auto_complete(auto_complete))?;
        if let Some(requests) = self.max_queue_size {
            engine = engine.queue_capacity(requests as usize);
        }
        if let Some(rows) = self.built_in.default_max_batch_size()? {
            engine = engine.default_max_batch_size(rows);
        }
        let timeout = Duration::from_secs(self.worker_timeout_secs.into());
        let workers =
            Workers { isolate: &self.isolate, directories: &self.backend_directory, timeout, python: &self.python };
        Ok(backends::all(&self.built_in, &workers)?.into_iter().fold(engine, EngineBuilder::backend))
    }
}

fn device(text: &str) -> Result<Device, &'static str> {
    match text.to_ascii_lowercase().as_str() {
        "cpu" => Some(Device::Cpu),
        "cuda" => Some(Device::Cuda(0)),
        other => {
            other.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse::<u16>().ok()).map(|n| Device::Cuda(n.into()))
        }
    }
    .ok_or("expected cpu, cuda or cuda:N")
}
