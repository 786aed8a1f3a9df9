use super::pb;
use super::pb::model_repository_parameter::ParameterChoice;
use super::pb::repository_index_response::ModelIndex;
use crate::repository::{CONFIG, FILE_PREFIX, UNLOAD_DEPENDENTS};
use crate::{IndexEntry, IndexRequest, LoadRequest, ProtocolError, UnloadRequest};

impl TryFrom<pb::RepositoryIndexRequest> for IndexRequest {
    type Error = ProtocolError;

    fn try_from(request: pb::RepositoryIndexRequest) -> Result<Self, ProtocolError> {
        refuse_repository_name(&request.repository_name).map(|()| Self { ready: request.ready })
    }
}

impl From<IndexRequest> for pb::RepositoryIndexRequest {
    fn from(IndexRequest { ready }: IndexRequest) -> Self {
        Self { ready, ..Self::default() }
    }
}

impl From<ModelIndex> for IndexEntry {
    fn from(ModelIndex { name, version, state, reason }: ModelIndex) -> Self {
        Self { name, version, state, reason }
    }
}

impl From<IndexEntry> for ModelIndex {
    fn from(IndexEntry { name, version, state, reason }: IndexEntry) -> Self {
        Self { name, version, state, reason }
    }
}

impl From<pb::RepositoryIndexResponse> for Vec<IndexEntry> {
    fn from(response: pb::RepositoryIndexResponse) -> Self {
        response.models.into_iter().map(Into::into).collect()
    }
}

impl From<Vec<IndexEntry>> for pb::RepositoryIndexResponse {
    fn from(entries: Vec<IndexEntry>) -> Self {
        Self { models: entries.into_iter().map(Into::into).collect() }
    }
}

/// The model's name is not carried over.
impl TryFrom<pb::RepositoryModelLoadRequest> for LoadRequest {
    type Error = ProtocolError;

    fn try_from(wire: pb::RepositoryModelLoadRequest) -> Result<Self, ProtocolError> {
        refuse_repository_name(&wire.repository_name)?;
        let mut request = Self::default();
        for (name, parameter) in wire.parameters {
            match (name.strip_prefix(FILE_PREFIX), parameter.parameter_choice) {
                (Some(path), Some(ParameterChoice::BytesParam(file))) => _ = request.files.insert(path.into(), file),
                (Some(_), other) => return Err(mismatch(&name, "bytes_param", other)),
                (None, _) if name != CONFIG => return Err(Self::unknown(&name)),
                (None, Some(ParameterChoice::StringParam(config))) => request.config = Some(config),
                (None, other) => return Err(mismatch(&name, "string_param", other)),
            }
        }
        Ok(request)
    }
}

/// The model's name is left empty.
impl From<LoadRequest> for pb::RepositoryModelLoadRequest {
    fn from(LoadRequest { config, files }: LoadRequest) -> Self {
        let config = config.map(|config| parameter(CONFIG, ParameterChoice::StringParam(config)));
        let file = |(path, file)| parameter(format!("{FILE_PREFIX}{path}"), ParameterChoice::BytesParam(file));
        Self { parameters: files.into_iter().map(file).chain(config).collect(), ..Self::default() }
    }
}

/// The model's name is not carried over.
impl TryFrom<pb::RepositoryModelUnloadRequest> for UnloadRequest {
    type Error = ProtocolError;

    fn try_from(wire: pb::RepositoryModelUnloadRequest) -> Result<Self, ProtocolError> {
        refuse_repository_name(&wire.repository_name)?;
        let mut request = Self::default();
        for (name, parameter) in wire.parameters {
            match parameter.parameter_choice {
                _ if name != UNLOAD_DEPENDENTS => return Err(Self::unknown(&name)),
                Some(ParameterChoice::BoolParam(value)) => request.unload_dependents = value,
                other => return Err(mismatch(&name, "bool_param", other)),
            }
        }
        Ok(request)
    }
}

/// The model's name is left empty.
impl From<UnloadRequest> for pb::RepositoryModelUnloadRequest {
    fn from(UnloadRequest { unload_dependents }: UnloadRequest) -> Self {
        let parameters = [parameter(UNLOAD_DEPENDENTS, ParameterChoice::BoolParam(unload_dependents))];
        Self { parameters: parameters.into(), ..Self::default() }
    }
}

fn parameter(name: impl Into<String>, value: ParameterChoice) -> (String, pb::ModelRepositoryParameter) {
    (name.into(), pb::ModelRepositoryParameter { parameter_choice: Some(value) })
}

fn refuse_repository_name(name: &str) -> Result<(), ProtocolError> {
    if name.is_empty() {
        return Ok(());
    }
    let name = format!("{name:.80}");
    Err(ProtocolError::Message(format!("repository_name is {name:?}, but repositories have no names; leave it empty")))
}

fn mismatch(name: &str, expected: &str, found: Option<ParameterChoice>) -> ProtocolError {
    let found = match found {
        Some(ParameterChoice::BoolParam(_)) => "bool_param",
        Some(ParameterChoice::Int64Param(_)) => "int64_param",
        Some(ParameterChoice::StringParam(_)) => "string_param",
        Some(ParameterChoice::BytesParam(_)) => "bytes_param",
        None => "no value",
    };
    ProtocolError::parameter(name, format_args!("expected {expected}, found {found}"))
}
