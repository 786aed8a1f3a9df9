use std::fmt;
use std::sync::Arc;

use larissa_config::ModelConfig;
use larissa_engine::{DataType, Engine, Lifecycle, Model};
use larissa_protocol::{ModelMetadata, ServerMetadata, StatisticsResponse, TensorMetadata};
use tokio_util::sync::CancellationToken;

use crate::logging::Logging;
use crate::observer::Observer;
use crate::shared_memory::Regions;
use crate::trace::Tracer;
use crate::{ApiError, LogSettings, RequestLimits, Status, statistics};

const EXTENSIONS: [&str; 11] = [
    "binary_tensor_data",
    "classification",
    "generate",
    "model_configuration",
    "model_repository",
    "model_repository(unload_dependents)",
    "parameters",
    "schedule_policy",
    "sequence",
    "statistics",
    "trace",
];

/// An engine, as a V2 server.
///
/// Clones share the engine. A setting holds for this value and its later clones, so make the settings first.
#[derive(Clone)]
pub struct Api {
    pub(crate) lifecycle: Lifecycle,
    name: String,
    strict_readiness: bool,
    draining: CancellationToken,
    pub(crate) tracer: Arc<Tracer>,
    pub(crate) logging: Option<Arc<Logging>>,
    pub(crate) regions: Option<Arc<Regions>>,
    pub(crate) forwards: Option<Arc<NameFilter>>,
    pub(crate) observers: Arc<[Arc<Observer>]>,
    pub(crate) limits: RequestLimits,
}

type NameFilter = dyn Fn(&str) -> bool + Send + Sync;

impl Api {
    /// Serves the models of an [`Engine`], or those of a [`Lifecycle`], which callers may then be able to load.
    pub fn new(models: impl Into<Lifecycle>) -> Self {
        let (lifecycle, draining) = (models.into(), CancellationToken::new());
        let (tracer, logging, regions, forwards, observers, limits) = Default::default();
        Self {
            lifecycle,
            name: "larissa".to_owned(),
            strict_readiness: true,
            draining,
            tracer,
            logging,
            regions,
            forwards,
            observers,
            limits,
        }
    }

    /// Whether callers may pass tensors in shared memory. Off by default, since it lets them read and write any shared
    /// memory object that the server can.
    pub fn shared_memory(mut self, allowed: bool) -> Self {
        self.regions = allowed.then(Arc::default);
        self
    }

    /// Lets callers read and change the log's settings, which start as these. `apply` is given each change.
    pub fn logging(mut self, settings: LogSettings, apply: impl Fn(&LogSettings) + Send + Sync + 'static) -> Self {
        self.logging = Some(Arc::new(Logging { settings: settings.into(), apply: Box::new(apply) }));
        self
    }

    /// Gives models the headers whose names, in lower case, pass this test, as parameters. By default they get none.
    pub fn forward_headers(mut self, is_wanted: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        self.forwards = Some(Arc::new(is_wanted));
        self
    }

    /// Limits the structure of requests.
    pub fn with_limits(mut self, limits: RequestLimits) -> Self {
        self.limits = limits;
        self
    }

    /// The limits in force.
    pub fn limits(&self) -> RequestLimits {
        self.limits
    }

    /// The name in the server's metadata.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Whether one model that is not ready makes the whole server not ready. On by default, as in Triton.
    pub fn strict_readiness(mut self, strict: bool) -> Self {
        self.strict_readiness = strict;
        self
    }

    /// The engine behind it.
    pub fn engine(&self) -> &Engine {
        self.lifecycle.engine()
    }

    /// Begins a shutdown: the server turns not ready, held batches leave, and streams end once they are answered.
    pub fn drain(&self) {
        self.engine().drain();
        self.draining.cancel();
    }

    /// Completes once [`drain`](Self::drain) has been called.
    pub fn draining(&self) -> impl Future<Output = ()> + Send + use<> {
        self.draining.clone().cancelled_owned()
    }

    /// Whether the server should be sent traffic, or why not.
    pub fn readiness(&self) -> Result<(), ApiError> {
        if self.engine().is_draining() {
            return Err(ApiError::new(Status::Unavailable, "the server is shutting down"));
        }
        if self.strict_readiness && !self.engine().all_models_ready() {
            return Err(ApiError::new(Status::Unavailable, "a model is not ready, and readiness is strict"));
        }
        Ok(())
    }

    /// Whether a model could run a request now, or would be loaded for one, or why not.
    pub fn model_readiness(&self, name: &str, version: Option<&str>) -> Result<(), ApiError> {
        if self.lifecycle.would_load(name) {
            return Ok(());
        }
        Ok(self.engine().main_version(name, version)?.readiness()?)
    }

    /// The server's name, version and extensions.
    pub fn server_metadata(&self) -> ServerMetadata {
        let mut metadata = ServerMetadata::default();
        metadata.name.clone_from(&self.name);
        metadata.version = env!("CARGO_PKG_VERSION").to_owned();
        let shared = self.regions.iter().flat_map(|_| ["system_shared_memory", "cuda_shared_memory"]);
        let optional = shared.chain(self.logging.as_ref().map(|_| "logging"));
        metadata.extensions = EXTENSIONS.into_iter().chain(optional).map(String::from).collect();
        metadata
    }

    /// The version that should answer a request. A model that is served on demand is loaded first.
    pub async fn model(&self, name: &str, version: Option<&str>) -> Result<Model, ApiError> {
        Ok(self.lifecycle.model(name, version).await?)
    }

    /// The config of one version, or with `None` of the one that answers most requests.
    pub async fn model_config(&self, name: &str, version: Option<&str>) -> Result<ModelConfig, ApiError> {
        let _loaded = self.lifecycle.versions(name).await?;
        Ok(self.engine().main_version(name, version)?.config().clone())
    }

    /// A model's tensors, and either all its versions or the one asked for.
    pub async fn model_metadata(&self, name: &str, version: Option<&str>) -> Result<ModelMetadata, ApiError> {
        let _loaded = self.lifecycle.versions(name).await?;
        let model = self.engine().main_version(name, version)?;
        let config = model.config();
        let mut metadata = ModelMetadata::default();
        metadata.name = name.to_owned();
        metadata.versions = self.selected(name, version)?.iter().map(|model| model.version().to_owned()).collect();
        metadata.platform.clone_from(if config.platform.is_empty() { &config.backend } else { &config.platform });
        metadata.inputs = input_metadata(&model);
        metadata.outputs = output_metadata(&model);
        Ok(metadata)
    }

    /// The statistics of one version, of one model, or with no name of every model.
    pub fn statistics(&self, name: Option<&str>, version: Option<&str>) -> Result<StatisticsResponse, ApiError> {
        let models = name.map_or_else(|| Ok(self.engine().models()), |name| self.selected(name, version))?;
        let mut response = StatisticsResponse::default();
        response.model_stats = models.iter().map(statistics::of_model).collect();
        Ok(response)
    }

    fn selected(&self, name: &str, version: Option<&str>) -> Result<Vec<Model>, ApiError> {
        Ok(if version.is_some() { vec![self.engine().model(name, version)?] } else { self.engine().versions(name)? })
    }
}

impl From<Api> for Engine {
    fn from(api: Api) -> Self {
        api.engine().clone()
    }
}

impl fmt::Debug for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Api").field("name", &self.name).field("limits", &self.limits).finish_non_exhaustive()
    }
}

/// A model's inputs, as its metadata shows them.
pub fn input_metadata(model: &Model) -> Vec<TensorMetadata> {
    let config = model.config();
    config.input.iter().filter_map(|input| describe(config, &input.name, input.data_type, &input.dims)).collect()
}

/// A model's outputs, as its metadata shows them.
pub fn output_metadata(model: &Model) -> Vec<TensorMetadata> {
    let config = model.config();
    config.output.iter().filter_map(|output| describe(config, &output.name, output.data_type, &output.dims)).collect()
}

fn describe(config: &ModelConfig, name: &str, datatype: Option<DataType>, dims: &[i64]) -> Option<TensorMetadata> {
    let shape: Vec<_> = (config.max_batch_size > 0).then_some(-1).into_iter().chain(dims.iter().copied()).collect();
    Some(TensorMetadata::new(name, datatype?, shape))
}
