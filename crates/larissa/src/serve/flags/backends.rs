use anyhow::Context;
use larissa_backend_onnx::{OnnxBackend, ThreadPools};
use larissa_engine::{Engine, EngineBuilder};

use super::{Setting, Switch};
use crate::install::installer;

#[derive(clap::Args)]
#[command(next_help_heading = "Backends")]
pub(crate) struct BackendFlags {
    /// Never download a runtime
    #[arg(long, value_parser = clap::builder::BoolishValueParser::new())]
    offline: bool,
    /// Do not read from a model what its config leaves out
    #[arg(long, value_parser = clap::builder::BoolishValueParser::new())]
    disable_auto_complete_config: bool,
    /// The older name of --disable-auto-complete-config
    #[arg(long, default_value = "false", hide = true)]
    strict_model_config: Switch,
    /// default-max-batch-size=N, onnxruntime,intra_op_thread_count=N or onnxruntime,enable-global-threadpool=BOOL;
    /// may repeat
    #[arg(long, value_name = "[BACKEND,]SETTING=VALUE", value_delimiter = '\n')]
    backend_config: Vec<Setting>,
    /// How many requests may wait for a model whose config sets no max_queue_size [default: 16384]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    max_queue_size: Option<u32>,
}

impl BackendFlags {
    /// An engine with the stock backends.
    pub(crate) fn engine(&self) -> anyhow::Result<EngineBuilder> {
        let mut onnx = OnnxBackend::new().installer(installer(self.offline));
        let mut engine =
            Engine::builder().auto_complete(!self.disable_auto_complete_config && !self.strict_model_config.0);
        if let Some(requests) = self.max_queue_size {
            engine = engine.queue_capacity(requests as usize);
        }
        for setting in &self.backend_config {
            const FLAG: &str = "--backend-config";
            match setting.name.strip_prefix("onnxruntime,").unwrap_or(&setting.name) {
                "default-max-batch-size" => engine = engine.default_max_batch_size(setting.parse().context(FLAG)?),
                "intra_op_thread_count" => onnx = onnx.threads(setting.parse::<u16>().context(FLAG)?.into()),
                "enable-global-threadpool" => {
                    let Switch(shared) = setting.parse().context(FLAG)?;
                    onnx = onnx.thread_pools(if shared { ThreadPools::Shared } else { ThreadPools::PerModel });
                }
                _ => tracing::warn!("{FLAG}={} has no effect: no backend here has that setting", setting.name),
            }
        }
        Ok(engine.backend(onnx))
    }
}
