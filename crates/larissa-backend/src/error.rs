use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use larissa_config::Problem;
use larissa_tensor::TensorError;

/// A failure to load or to run. The engine adds the model's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct BackendError {
    kind: ErrorKind,
    message: String,
    problem: Option<Box<Problem>>,
}

/// Whose fault a [`BackendError`] is, which decides the status that a caller gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The caller's: 400, `INVALID_ARGUMENT`.
    InvalidInput,
    /// The model's or the server's: 500, `INTERNAL`.
    Internal,
    /// Nobody's, and a later try may work: 503, `UNAVAILABLE`.
    Unavailable,
    /// The request names something that is not there: 404, `NOT_FOUND`.
    NotFound,
    /// The request asks for something that the model does not do: 501, `UNIMPLEMENTED`.
    Unsupported,
    /// The model's process died, hung or is beyond repair: 500, `INTERNAL`. The batch's requests are not run again. A
    /// worker whose [`Instance::run`](crate::Instance::run) returns this is restarted, unless it takes calls.
    Crashed,
}

impl BackendError {
    /// An error of any kind.
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), problem: None }
    }

    /// The model or its runtime failed. It takes any error: `.map_err(BackendError::internal)?`.
    pub fn internal(message: impl Display) -> Self {
        Self::new(ErrorKind::Internal, message)
    }

    /// The request holds values that the model cannot take.
    pub fn invalid_input(message: impl Display) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The config field at fault, if one is.
    pub fn problem(&self) -> Option<&Problem> {
        self.problem.as_deref()
    }
}

/// The engine shows such an error at its line of `config.pbtxt`.
impl From<Problem> for BackendError {
    fn from(problem: Problem) -> Self {
        Self { kind: ErrorKind::Internal, message: problem.to_string(), problem: Some(Box::new(problem)) }
    }
}

impl From<TensorError> for BackendError {
    fn from(error: TensorError) -> Self {
        Self::internal(error)
    }
}

/// Calls into a backend, and turns its panic into an error.
pub fn catch_panic<T>(call: impl FnOnce() -> Result<T, BackendError>) -> Result<T, BackendError> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<&str>().copied().or_else(|| panic.downcast_ref::<String>().map(String::as_str));
        Err(BackendError::internal(format_args!("{PANICKED}: {}", text.unwrap_or("no message"))))
    })
}

pub(crate) const PANICKED: &str = "the backend panicked";
