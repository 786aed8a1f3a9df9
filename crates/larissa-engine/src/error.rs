use std::fmt::Display;

use larissa_backend::BackendError;
use larissa_config::ConfigError;
use larissa_repository::RepositoryError;

/// Why a request or a look-up failed. The message names the model, if there is one.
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
    /// The request does not fit the model, or the model that it asks to load is faulty.
    InvalidInput,
    /// No such model or version is being served.
    NotFound,
    /// What was given as a version could never be one.
    InvalidVersion,
    /// The queue is full, the request timed out in it, or the model is stopping. A later try may work.
    Unavailable,
    /// The request's own deadline passed while it was queued.
    DeadlineExceeded,
    /// The model cannot be used in this way, as when one answer is asked of a decoupled model.
    Unsupported,
    /// The model failed.
    Internal,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, model: &str, detail: impl Display) -> Self {
        Self { kind, message: format!("model {:?}: {detail}", brief(model)) }
    }

    pub(crate) fn general(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub(crate) fn from_backend(model: &str, error: &BackendError) -> Self {
        let kind = match error.kind() {
            larissa_backend::ErrorKind::InvalidInput => ErrorKind::InvalidInput,
            larissa_backend::ErrorKind::Unavailable => ErrorKind::Unavailable,
            larissa_backend::ErrorKind::NotFound => ErrorKind::NotFound,
            larissa_backend::ErrorKind::Unsupported => ErrorKind::Unsupported,
            _ => ErrorKind::Internal,
        };
        Self::new(kind, model, error)
    }

    /// What sort of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// For a model that has called another.
impl From<Error> for BackendError {
    fn from(error: Error) -> Self {
        let kind = match error.kind {
            ErrorKind::InvalidInput | ErrorKind::InvalidVersion => larissa_backend::ErrorKind::InvalidInput,
            ErrorKind::Unavailable | ErrorKind::DeadlineExceeded => larissa_backend::ErrorKind::Unavailable,
            ErrorKind::NotFound => larissa_backend::ErrorKind::NotFound,
            ErrorKind::Unsupported => larissa_backend::ErrorKind::Unsupported,
            ErrorKind::Internal => larissa_backend::ErrorKind::Internal,
        };
        Self::new(kind, error)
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
    #[non_exhaustive]
    Backend {
        /// The version that failed.
        version: String,
        /// What the backend said.
        error: BackendError,
    },
    /// Its files were written to while they were being read, so the versions that were serving stay.
    #[error("its files changed while it was loading")]
    Changed,
    /// It is an ensemble that is among its own steps.
    #[error("the ensembles form a cycle: {}", path.join(" -> "))]
    #[non_exhaustive]
    Cycle {
        /// The models that lead from it back to it, with it at both ends.
        path: Vec<String>,
    },
    /// It does not fit in the memory budget.
    #[error("{reason}")]
    #[non_exhaustive]
    NoRoom {
        /// What it needs, and what there is.
        reason: String,
    },
}

impl LoadError {
    /// Whether the same files may well load a moment later.
    pub(crate) fn is_passing(&self) -> bool {
        matches!(self, Self::Repository(RepositoryError::Store { .. }) | Self::Changed | Self::NoRoom { .. })
    }

    pub(crate) fn for_caller(&self, model: &str) -> Error {
        let kind = match self {
            Self::Repository(RepositoryError::Unwritable { .. }) => ErrorKind::Internal,
            _ if self.is_passing() => ErrorKind::Unavailable,
            _ => ErrorKind::InvalidInput,
        };
        Error::new(kind, model, self)
    }
}
