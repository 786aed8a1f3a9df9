use std::io;
use std::path::PathBuf;

use larissa_config::ConfigError;

/// A repository or a model's folder that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum RepositoryError {
    #[error("cannot list {}: {error}", path.display())]
    Unreadable { path: PathBuf, error: io::Error },
    #[error("{} is not a local folder, and only local repositories are supported", path.display())]
    Remote { path: PathBuf },
    #[error("{} and {} have the same name; rename one", first.display(), second.display())]
    Duplicate { first: PathBuf, second: PathBuf },
    #[error("{} has no version folder; put the model's files in {}", path.display(), path.join("1").display())]
    NoVersions { path: PathBuf },
    #[error("version_policy selects none of the versions in {}, which are {available:?}", path.display())]
    NoneWanted { path: PathBuf, available: Vec<u64> },
    #[error(transparent)]
    Config(#[from] ConfigError),
}
