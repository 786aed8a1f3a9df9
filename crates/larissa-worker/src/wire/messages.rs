use std::path::{Path, PathBuf};

use larissa_backend::config::{ModelConfig, Problem};
use larissa_backend::tensor::DataType;
use larissa_backend::{BackendError, Device, ErrorKind, LoadContext, Model, Need, Signature, TensorSpec};
use serde::{Deserialize, Serialize};

use super::Config;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Control {
    /// Answered with an [`Answer`] of the count.
    CountGpus,
    /// Comes with the line's socket, before the load, to a worker that wants one. It is not answered.
    OpenLine,
    /// Answered with an [`Answer`] of [`Loaded`].
    Load(Box<Load>),
    /// Comes with the instance's socket, and is answered on that.
    StartInstance { config: Config, index: usize },
    /// The caller of a call has left. It may overtake the call itself, and is not answered.
    Cancel(CallId),
    /// The oldest unread response of a call has been read. It is not answered.
    Read(CallId),
}

/// An instance's index, and a number that counts that instance's calls from 1.
pub(crate) type CallId = (usize, u64);

/// The first message on an instance's socket, inside an [`Answer`].
#[derive(Serialize, Deserialize)]
pub(crate) struct Started {
    pub(crate) takes_calls: bool,
}

pub(crate) type Answer<T> = Result<T, Failure>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Load {
    config: Config,
    /// As the config endpoint shows it, for workers that have no schema.
    triton_config: String,
    version: String,
    version_folder: PathBuf,
    model_folder: PathBuf,
    auto_completes: bool,
    gpu: Option<u32>,
    cpus: usize,
    instances: usize,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Loaded<C = ModelConfig> {
    signature: Option<[Vec<Spec>; 2]>,
    pub(crate) honoured: Vec<String>,
    pub(crate) config: Option<C>,
    #[serde(default)]
    pub(crate) takes_any_tensors: bool,
}

/// Sent with the inputs, and answered with an [`Answer`] of nothing and the outputs.
#[derive(Serialize, Deserialize)]
pub(crate) struct Run<Names> {
    pub(crate) wanted: Names,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Spec {
    name: String,
    #[serde(with = "datatype")]
    datatype: DataType,
    shape: Option<Vec<i64>>,
    optional: bool,
    unlisted: bool,
    labels: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Failure {
    kind: String,
    message: String,
    field: Option<String>,
    help: Option<String>,
}

const KINDS: [(ErrorKind, &str); 5] = [
    (ErrorKind::NotFound, "not_found"),
    (ErrorKind::Unsupported, "unsupported"),
    (ErrorKind::InvalidInput, "invalid_input"),
    (ErrorKind::Unavailable, "unavailable"),
    (ErrorKind::Crashed, "crashed"),
];

impl From<&LoadContext> for Load {
    fn from(context: &LoadContext) -> Self {
        let absolute = |folder: &Path| std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        Self {
            config: context.config().into(),
            triton_config: serde_json::to_string(&context.config().as_triton_json()).unwrap_or_default(),
            version: context.version().to_owned(),
            version_folder: absolute(context.version_folder()),
            model_folder: absolute(context.model_folder()),
            auto_completes: context.auto_completes(),
            gpu: if let Device::Cuda(ordinal) = context.device() { Some(ordinal) } else { None },
            cpus: context.cpus(),
            instances: context.instances(),
        }
    }
}

impl Load {
    pub(crate) fn context(&self) -> Result<LoadContext, BackendError> {
        Ok(LoadContext::new(self.config.read()?, &self.version_folder)
            .with_device(self.gpu.map_or(Device::Cpu, Device::Cuda))
            .with_version(&self.version, &self.model_folder)
            .with_auto_complete(self.auto_completes)
            .with_cpus(self.cpus)
            .with_instances(self.instances))
    }
}

impl Loaded<Config> {
    pub(crate) fn new(model: &dyn Model, load: &Load, honoured: Vec<String>) -> Self {
        let spec = |TensorSpec { name, datatype, shape, need, labels, .. }| Spec {
            name,
            datatype,
            shape,
            optional: need != Need::Required,
            unlisted: need == Need::Unlisted,
            labels,
        };
        let lists = |signature: Signature| {
            [signature.inputs, signature.outputs].map(|list| list.into_iter().map(spec).collect())
        };
        Self {
            signature: model.signature().map(lists),
            honoured,
            config: model.completed_config().map(|config| load.config.completed(&config)),
            takes_any_tensors: model.takes_any_tensors(),
        }
    }
}

impl Loaded {
    pub(crate) fn signature(&self) -> Option<Signature> {
        let spec = |spec: &Spec| {
            let need = match (spec.optional, spec.unlisted) {
                (false, _) => Need::Required,
                (true, false) => Need::Optional,
                (true, true) => Need::Unlisted,
            };
            TensorSpec::new(&spec.name, spec.datatype, spec.shape.clone())
                .with_need(need)
                .with_labels(spec.labels.clone())
        };
        self.signature
            .as_ref()
            .map(|[inputs, outputs]| Signature::new(inputs.iter().map(spec), outputs.iter().map(spec)))
    }
}

impl From<BackendError> for Failure {
    fn from(error: BackendError) -> Self {
        Self {
            kind: KINDS.iter().find(|(kind, _)| *kind == error.kind()).map_or("internal", |(_, name)| name).to_owned(),
            message: error.to_string(),
            field: error.problem().map(|problem| problem.field().to_owned()),
            help: error.problem().and_then(Problem::help).map(str::to_owned),
        }
    }
}

impl From<Failure> for BackendError {
    fn from(Failure { kind, message, field, help }: Failure) -> Self {
        match field {
            Some(field) => help.into_iter().fold(Problem::new(field, message), Problem::with_help).into(),
            None => Self::new(
                KINDS.iter().find(|(_, name)| *name == kind).map_or(ErrorKind::Internal, |(kind, _)| *kind),
                message,
            ),
        }
    }
}

pub(super) mod datatype {
    use serde::{Deserialize, Deserializer, Serializer, de};

    use super::DataType;

    pub(crate) fn serialize<S: Serializer>(datatype: &DataType, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(datatype.name())
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<DataType, D::Error> {
        <&str>::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
