use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use larissa_backend::{Backend, BackendError, Device, LoadContext, Model};
use larissa_runtimes::Installer;

use crate::model::OnnxModel;
use crate::options::Options;
use crate::session::{Recipe, Target};
use crate::{cuda, environment, ffi};

const MODEL_FILE: &str = "model.onnx";

/// Serves `backend: "onnxruntime"` and `platform: "onnxruntime_onnx"`.
#[derive(Clone, Debug)]
pub struct OnnxBackend {
    installer: Installer,
    pools: ThreadPools,
    threads: Option<usize>,
    bind_on_cpu: bool,
    accelerators: Vec<Accelerator>,
}

#[derive(Clone)]
struct Accelerator(Arc<dyn Backend>);

impl fmt::Debug for Accelerator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0.name())
    }
}

/// Which models share the threads that work inside an operator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ThreadPools {
    /// All, except those whose config sets their threads, and those with an instance for every processor.
    #[default]
    Automatic,
    /// All, whatever their configs say.
    Shared,
    /// None.
    PerModel,
}

impl OnnxBackend {
    /// Make this before starting threads: it sets `ORT_DISABLE_TELEMETRY`, the only way to keep the runtime offline.
    ///
    /// Setting a variable is not safe while C code on another thread reads one. If it is already `1`, nothing is set.
    pub fn new() -> Self {
        ffi::disable_telemetry();
        Self {
            installer: Installer::new(),
            pools: ThreadPools::default(),
            threads: None,
            bind_on_cpu: false,
            accelerators: Vec::new(),
        }
    }

    /// How the runtime is found or fetched.
    pub fn installer(mut self, installer: Installer) -> Self {
        self.installer = installer;
        self
    }

    /// Which models share threads.
    pub fn thread_pools(mut self, pools: ThreadPools) -> Self {
        self.pools = pools;
        self
    }

    /// The size of a pool that no config sets, in place of the CPU budget. A process has one shared pool, which is
    /// sized when its first model loads. 0 is the default.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads).filter(|&threads| threads > 0);
        self
    }

    /// Runs CPU models the way GPU models run, through pooled buffers and I/O binding. It costs a copy, and is there so
    /// that the same code can be tested without a GPU.
    pub fn bind_on_cpu(mut self, on: bool) -> Self {
        self.bind_on_cpu = on;
        self
    }

    /// Hands this backend the CPU models whose configs name it as a `cpu_execution_accelerator`.
    pub fn cpu_accelerator(mut self, backend: impl Backend) -> Self {
        self.accelerators.push(Accelerator(Arc::new(backend)));
        self
    }

    fn accelerator(&self, context: &LoadContext) -> Option<&dyn Backend> {
        let named = &context.config().optimization.as_ref()?.execution_accelerators.as_ref()?.cpu_execution_accelerator;
        let known = |name: &str| self.accelerators.iter().find(|known| known.0.name().eq_ignore_ascii_case(name));
        let (index, Accelerator(backend)) =
            named.iter().enumerate().find_map(|(index, it)| Some((index, known(&it.name)?)))?;
        named[index].parameters.keys().for_each(|key| {
            tracing::warn!(
                "model {:?}: the parameter {key:?} of its CPU accelerator has no effect",
                context.config().name
            );
        });
        context.honour(&format!("optimization.execution_accelerators.cpu_execution_accelerator[{index}]"));
        Some(&**backend)
    }
}

impl Default for OnnxBackend {
    fn default() -> Self {
        Self::new()
    }
}

impl Backend for OnnxBackend {
    fn name(&self) -> &str {
        "onnxruntime"
    }

    fn platform(&self) -> Option<&str> {
        Some("onnxruntime_onnx")
    }

    fn default_file(&self) -> Option<&str> {
        Some(MODEL_FILE)
    }

    fn gpus(&self) -> Result<u32, BackendError> {
        cuda::usable_gpus(&self.installer)
    }

    fn default_instances(&self, cpus: usize) -> usize {
        cpus.min(2)
    }

    fn load(&self, context: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
        let file = model_file(context)?;
        if context.device() == Device::Cpu
            && let Some(accelerator) = self.accelerator(context)
        {
            let mut config = context.config().clone();
            config.default_model_filename =
                file.strip_prefix(context.version_folder()).unwrap_or(&file).display().to_string();
            return accelerator.load(&context.for_config(config));
        }
        let threads = self.threads.unwrap_or(context.cpus());
        let options = Options::read(context, self.pools, threads)?;
        let target = match context.device() {
            Device::Cpu => Target::Cpu { bind: self.bind_on_cpu },
            Device::Cuda(ordinal) => Target::Gpu(cuda::Provider::new(&self.installer, context, &file, ordinal)?.into()),
            other => return Err(BackendError::internal(format_args!("ONNX models cannot run on {other}"))),
        };
        let environment = environment::get_or_load(&self.installer, threads)?;
        Ok(Box::new(OnnxModel::new(Recipe { environment, file, options, target })?))
    }
}

/// A model with external data may be a folder, with the graph in a `model.onnx` inside it.
fn model_file(context: &LoadContext) -> Result<PathBuf, BackendError> {
    let mut file = context.model_file(MODEL_FILE);
    if file.is_dir() {
        file.push(MODEL_FILE);
    }
    if file.is_file() {
        return Ok(file);
    }
    let present = context.version_folder().read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    let present: Vec<_> = present.take(10).collect();
    let message = format!(
        "{} is missing; the folder holds {present:?}. Rename the file, or set default_model_filename",
        file.display()
    );
    Err(BackendError::internal(message))
}
