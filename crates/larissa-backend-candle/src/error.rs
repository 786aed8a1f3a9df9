use larissa_backend::BackendError;
use larissa_backend::tensor::TensorError;

/// What loading or running a [`Network`](crate::Network) returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A [`BackendError`] that `?` can also make from Candle's errors, which count as the model's fault.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(#[from] BackendError);

impl Error {
    /// The model's files are wrong, or it failed to run.
    pub fn internal(message: impl std::fmt::Display) -> Self {
        Self(BackendError::internal(message))
    }

    /// The request holds values that the model cannot take.
    pub fn invalid_input(message: impl std::fmt::Display) -> Self {
        Self(BackendError::invalid_input(message))
    }
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        match error {
            // Candle adds one when RUST_BACKTRACE is set, and it must not reach callers.
            candle_core::Error::WithBacktrace { inner, .. } => Self::internal(inner),
            error => Self::internal(error),
        }
    }
}

impl From<TensorError> for Error {
    fn from(error: TensorError) -> Self {
        Self(error.into())
    }
}

impl From<Error> for BackendError {
    fn from(Error(error): Error) -> Self {
        error
    }
}
