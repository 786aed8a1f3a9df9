use std::fmt::Display;

use larissa_backend::BackendError;
use larissa_config::ConfigError;
use larissa_repository::RepositoryError;

/// Why a request or a look-up failed. The message names the model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// What sort of [`Error`] it is. Front ends turn this into a status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request does not fit the model.
    InvalidInput,
    /// No such model or version is being served.
    NotFound,
    /// What was given as a version could never be one.
    InvalidVersion,
    /// The queue is full, the request timed out in it, or the model is stopping. A later try may work.
    Unavailable,
    /// The request's own deadline passed while it was queued.
    DeadlineExceeded,
    /// The model failed.
    Internal,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, model: &str, detail: impl Display) -> Self {
        Self { kind, message: format!("model {:?}: {detail}", brief(model)) }
    }

    pub(crate) fn from_backend(model: &str, error: &BackendError) -> Self {
        let kind = match error.kind() {
            larissa_backend::ErrorKind::InvalidInput => ErrorKind::InvalidInput,
            larissa_backend::ErrorKind::Unavailable => ErrorKind::Unavailable,
            _ => ErrorKind::Internal,
        };
        Self::new(kind, model, error)
    }

    /// What sort of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// Keeps an error from growing with the name that caused it.
pub(crate) fn brief(name: &str) -> &str {
    &name[..name.floor_char_boundary(200)]
}

/// Why a model did not load. The caller adds the model's name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// Its folder or its config cannot be read.
    #[error(transparent)]
    Repository(#[from] RepositoryError),
    /// Its config is wrong, or disagrees with its files. There is at least one error.
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))]
    Config(Vec<ConfigError>),
    /// Its backend could not load it, or it failed to warm up.
    #[error("version {version}: {error}")]
    Backend {
        /// The version that failed.
        version: String,
        /// What the backend said.
        error: BackendError,
    },
}
