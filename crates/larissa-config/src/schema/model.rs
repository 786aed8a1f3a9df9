use std::collections::BTreeMap;

use super::*;
use crate::DataType;
use crate::reflect::{Item, JsonStyle, message};

message! {
    /// Everything that a `config.pbtxt` can say. A field left out has its type's default.
    ModelConfig oneof(dynamic_batching, sequence_batching, ensemble_scheduling) {
        /// The model's name, which must be its folder's.
        name: String,
        /// An older way to name the backend, such as `onnxruntime_onnx`.
        platform: String,
        /// The backend that runs the model, such as `onnxruntime`.
        backend: String,
        /// The file that implements the backend, where it has several.
        runtime: String,
        /// Which versions are served. By default, the newest.
        version_policy: Option<VersionPolicy>,
        /// The most rows in a batch. Above 0, every tensor has a first dimension that `dims` leaves out.
        max_batch_size: i32,
        /// What callers send.
        input: Vec<Input>,
        /// What callers get.
        output: Vec<Output>,
        /// Inputs that the server makes to describe a batch.
        batch_input: Vec<BatchInput>,
        /// Outputs that are shared out by some rule other than rows.
        batch_output: Vec<BatchOutput>,
        /// Settings for the runtime's optimisers.
        optimization: Option<Optimization>,
        /// Merges requests into batches.
        dynamic_batching: Option<DynamicBatching>,
        /// Routes the requests of one sequence to one instance.
        sequence_batching: Option<SequenceBatching>,
        /// Makes the model a graph of other models.
        ensemble_scheduling: Option<Ensemble>,
        /// How many copies of the model run at once, and where.
        instance_group: Vec<InstanceGroup>,
        /// The file in each version folder, if not the backend's usual one.
        default_model_filename: String,
        /// The model file for each CUDA compute capability.
        cc_model_filenames: BTreeMap<String, String>,
        /// Extra labels for the model's metrics.
        metric_tags: BTreeMap<String, String>,
        /// Settings for the backend.
        parameters: BTreeMap<String, Parameter>,
        /// Requests that each instance runs before the model is ready.
        model_warmup: Vec<Warmup>,
        /// Libraries of custom operators.
        model_operations: Option<Operations>,
        /// How many responses a request has.
        model_transaction_policy: Option<TransactionPolicy>,
        /// Plug-ins that act on the model's files before it loads.
        model_repository_agents: Option<RepositoryAgents>,
        /// Whether responses are cached.
        response_cache: Option<ResponseCache>,
        /// Settings for the model's own metrics.
        model_metrics: Option<Metrics>,
    }

    /// Which versions are served.
    VersionPolicy oneof(latest, all, specific) {
        /// The few with the highest numbers.
        latest: Option<LatestVersions>,
        /// Every one.
        all: Option<AllVersions>,
        /// Those listed.
        specific: Option<SpecificVersions>,
    }

    /// Serves the versions with the highest numbers.
    LatestVersions {
        /// How many.
        num_versions: u32,
    }

    /// Serves every version.
    AllVersions {}

    /// Serves the versions listed.
    SpecificVersions {
        /// Their numbers.
        versions: Vec<i64>,
    }

    /// The value of one of [`ModelConfig::parameters`].
    Parameter {
        /// The value.
        string_value: String,
    }

    /// A request that warms an instance up.
    Warmup {
        /// A name for messages.
        name: String,
        /// How many rows it has.
        batch_size: u32,
        /// One row of each input.
        inputs: BTreeMap<String, WarmupInput>,
        /// How many times it runs; 0 means once.
        count: u32,
    }

    /// One input of a [`Warmup`].
    WarmupInput oneof(zero_data, random_data, input_data_file) {
        /// The element type.
        data_type: Option<DataType>,
        /// The shape, without the batch dimension.
        dims: Vec<i64>,
        /// If present, with either value, the input is zeros.
        zero_data: Option<bool>,
        /// If present, with either value, the input is random.
        random_data: Option<bool>,
        /// A file of raw bytes in the model's `warmup` folder.
        input_data_file: Option<String>,
    }

    /// Libraries of custom operators.
    Operations {
        /// Their paths.
        op_library_filename: Vec<String>,
    }

    /// How many responses a request has.
    TransactionPolicy {
        /// Any number, instead of exactly one.
        decoupled: bool,
    }

    /// Plug-ins that act on a model's files before it loads.
    RepositoryAgents {
        /// In the order they run.
        agents: Vec<Plugin>,
    }

    /// A repository agent or an execution accelerator.
    Plugin {
        /// Which one.
        name: String,
        /// Its settings.
        parameters: BTreeMap<String, String>,
    }

    /// Whether responses are cached.
    ResponseCache {
        /// They are.
        enable: bool,
    }

    /// Settings for a model's own metrics.
    Metrics {
        /// One for each family that is changed.
        metric_control: Vec<MetricControl>,
    }

    /// Settings for one family of metrics.
    MetricControl {
        /// Which family.
        metric_identifier: Option<MetricIdentifier>,
        /// Its buckets, if it is a histogram.
        histogram_options: Option<HistogramOptions>,
    }

    /// Names a family of metrics.
    MetricIdentifier {
        /// Its Prometheus name.
        family: String,
    }

    /// The buckets of a histogram.
    HistogramOptions {
        /// Upper bounds, ascending.
        buckets: Vec<f64>,
    }
}

impl ModelConfig {
    /// The value of one of [`parameters`](Self::parameters).
    pub fn parameter(&self, key: &str) -> Option<&str> {
        self.parameters.get(key).map(|parameter| parameter.string_value.as_str())
    }

    /// Sets one of [`parameters`](Self::parameters), in place of any earlier value.
    pub fn set_parameter(&mut self, key: impl Into<String>, value: impl std::fmt::Display) {
        self.parameters.insert(key.into(), value.to_string().into());
    }

    /// The JSON of Triton's config endpoint, which shows unset scalars and writes 64-bit integers as numbers.
    ///
    /// `Serialize` on the config itself gives proto3 JSON. `Deserialize` reads both.
    pub fn as_triton_json(&self) -> impl serde::Serialize + use<> {
        self.json(JsonStyle::Triton)
    }
}

impl<T: Into<String>> From<T> for Parameter {
    fn from(value: T) -> Self {
        Self { string_value: value.into() }
    }
}
