use larissa_config::ModelConfig;
use larissa_engine::{DataType, Engine, Lifecycle, Model};
use larissa_protocol::{ModelMetadata, ServerMetadata, StatisticsResponse, TensorMetadata};
use tokio_util::sync::CancellationToken;

use crate::{ApiError, Status, statistics};

const EXTENSIONS: [&str; 6] = [
    "binary_tensor_data",
    "classification",
    "model_configuration",
    "model_repository",
    "schedule_policy",
    "statistics",
];

/// An engine, as a V2 server. Clones share the engine.
#[derive(Clone)]
pub struct Api {
    pub(crate) lifecycle: Lifecycle,
    name: String,
    strict_readiness: bool,
    draining: CancellationToken,
}

impl Api {
    /// Serves the models of an [`Engine`], or those of a [`Lifecycle`], which callers may then be able to load.
    pub fn new(models: impl Into<Lifecycle>) -> Self {
        let (lifecycle, draining) = (models.into(), CancellationToken::new());
        Self { lifecycle, name: "larissa".to_owned(), strict_readiness: true, draining }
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
        if self.lifecycle.would_load(name) || self.engine().main_version(name, version)?.is_ready() {
            return Ok(());
        }
        Err(ApiError::new(Status::Unavailable, format_args!("model {name:?}: its worker is being restarted")))
    }

    /// The server's name, version and extensions.
    pub fn server_metadata(&self) -> ServerMetadata {
        let mut metadata = ServerMetadata::default();
        metadata.name.clone_from(&self.name);
        metadata.version = env!("CARGO_PKG_VERSION").to_owned();
        metadata.extensions = EXTENSIONS.map(String::from).into();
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
        let describe = |name: &str, datatype: Option<DataType>, dims: &[i64]| {
            let shape: Vec<_> = (config.max_batch_size > 0).then_some(-1).into_iter().chain(dims.to_vec()).collect();
            Some(TensorMetadata::new(name, datatype?, shape))
        };
        let mut metadata = ModelMetadata::default();
        metadata.name = name.to_owned();
        metadata.versions = self.selected(name, version)?.iter().map(|model| model.version().to_owned()).collect();
        metadata.platform.clone_from(if config.platform.is_empty() { &config.backend } else { &config.platform });
        metadata.inputs = config.input.iter().filter_map(|t| describe(&t.name, t.data_type, &t.dims)).collect();
        metadata.outputs = config.output.iter().filter_map(|t| describe(&t.name, t.data_type, &t.dims)).collect();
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
