use std::io;
use std::path::PathBuf;

use larissa_config::ConfigError;

use crate::{Store, StoreError};

/// A repository or a model's folder that cannot be used. For a store, a `path` is an address.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum RepositoryError {
    /// A local folder cannot be listed.
    #[error("cannot read {}: {error}", path.display())]
    #[non_exhaustive]
    Unreadable { path: PathBuf, error: io::Error },
    /// A store cannot be read.
    #[error("{}", naming(location, error))]
    #[non_exhaustive]
    Store { location: String, error: StoreError },
    /// A model's folder holds more files than any model has.
    #[error("{} holds more than {limit} files, which is too many for one model", path.display())]
    #[non_exhaustive]
    TooManyFiles { path: PathBuf, limit: usize },
    /// Two models have one name.
    #[error("{} and {} have the same name; rename one", first.display(), second.display())]
    #[non_exhaustive]
    Duplicate { first: PathBuf, second: PathBuf },
    /// A name was chosen for the only model, and there are several.
    #[error("one model can be named {name:?}, but there are {count}")]
    #[non_exhaustive]
    NotOneModel { name: String, count: usize },
    /// A folder holds no model. The notes say why each folder in it is no version.
    #[error(
        "{} has no version folder and no model file; put the model's files in {}{}",
        path.display(),
        path.join("1").display(),
        notes.iter().map(|note| format!("\n note: {note}")).collect::<String>()
    )]
    #[non_exhaustive]
    NoVersions { path: PathBuf, notes: Vec<String> },
    /// The version policy selects none of the versions.
    #[error("version_policy selects none of the versions in {}, which are {available:?}", path.display())]
    #[non_exhaustive]
    NoneWanted { path: PathBuf, available: Vec<u64> },
    /// Any of several files could be the model's.
    #[error("{} holds several models, {files:?}; name one in the path, or in default_model_filename", path.display())]
    #[non_exhaustive]
    Ambiguous { path: PathBuf, files: Vec<String> },
    /// The path of an uploaded file is not a plain relative one.
    #[error("{path:?} cannot be the path of an uploaded file; expected one such as \"1/model.onnx\"")]
    #[non_exhaustive]
    UploadPath { path: String },
    /// An uploaded file cannot be written.
    #[error("cannot write the uploaded file {}: {error}", path.display())]
    #[non_exhaustive]
    Unwritable { path: PathBuf, error: io::Error },
    /// The config cannot be read.
    #[error(transparent)]
    Config(#[from] ConfigError),
}

impl RepositoryError {
    pub(crate) fn of_store(store: &impl Store, error: StoreError) -> Self {
        Self::Store { location: store.location().to_owned(), error }
    }
}

/// A store's own message may say where it is already.
fn naming(location: &str, error: &StoreError) -> String {
    let message = error.to_string();
    if message.contains(location) { message } else { format!("cannot read {location}: {message}") }
}
