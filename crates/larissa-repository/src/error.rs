use std::io;
use std::path::PathBuf;

use larissa_config::ConfigError;

use crate::StoreError;

/// A repository or a model's folder that cannot be used. For a store, a `path` is an address.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum RepositoryError {
    #[error("cannot read {}: {error}", path.display())]
    Unreadable { path: PathBuf, error: io::Error },
    #[error("{0}")]
    Store(StoreError),
    #[error("{} holds more than {limit} files, which is too many for one model", path.display())]
    TooManyFiles { path: PathBuf, limit: usize },
    #[error("{} and {} have the same name; rename one", first.display(), second.display())]
    Duplicate { first: PathBuf, second: PathBuf },
    #[error("one model can be named {name:?}, but there are {count}")]
    NotOneModel { name: String, count: usize },
    #[error(
        "{} has no version folder and no model file; put the model's files in {}{}",
        path.display(),
        path.join("1").display(),
        notes.iter().map(|note| format!("\n note: {note}")).collect::<String>()
    )]
    NoVersions { path: PathBuf, notes: Vec<String> },
    #[error("version_policy selects none of the versions in {}, which are {available:?}", path.display())]
    NoneWanted { path: PathBuf, available: Vec<u64> },
    #[error("{} holds several models, {files:?}; name one in the path, or in default_model_filename", path.display())]
    Ambiguous { path: PathBuf, files: Vec<String> },
    #[error("{path:?} cannot be the path of an uploaded file; expected one such as \"1/model.onnx\"")]
    UploadPath { path: String },
    #[error("cannot write the uploaded file {}: {error}", path.display())]
    Unwritable { path: PathBuf, error: io::Error },
    #[error(transparent)]
    Config(#[from] ConfigError),
}
