use std::fmt;

use http::StatusCode;

/// Why a call failed, in terms that fit both protocols.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The request is malformed, or does not fit the model.
    InvalidArgument,
    /// Credentials are missing or wrong.
    Unauthenticated,
    /// The caller may not make this call.
    PermissionDenied,
    /// The model, the version or the route does not exist.
    NotFound,
    /// What the call would create exists.
    AlreadyExists,
    /// A message is too large, or a quota is spent.
    ResourceExhausted,
    /// The call was given up.
    Cancelled,
    /// Time ran out.
    DeadlineExceeded,
    /// The server does not have this call.
    Unimplemented,
    /// The server cannot be reached, or cannot take the call now.
    Unavailable,
    /// The server or the model failed.
    Internal,
    /// None of the above.
    Unknown,
}

impl Status {
    pub(crate) fn of_http(code: StatusCode) -> Self {
        match code.as_u16() {
            400 | 422 => Self::InvalidArgument,
            401 => Self::Unauthenticated,
            403 => Self::PermissionDenied,
            404 => Self::NotFound,
            409 => Self::AlreadyExists,
            413 | 429 | 431 => Self::ResourceExhausted,
            499 => Self::Cancelled,
            408 | 504 => Self::DeadlineExceeded,
            405 | 415 | 501 => Self::Unimplemented,
            502 | 503 => Self::Unavailable,
            500 => Self::Internal,
            _ => Self::Unknown,
        }
    }

    #[cfg(feature = "grpc")]
    pub(crate) fn of_grpc(code: tonic::Code) -> Self {
        use tonic::Code;
        match code {
            Code::InvalidArgument | Code::FailedPrecondition => Self::InvalidArgument,
            Code::Unauthenticated => Self::Unauthenticated,
            Code::PermissionDenied => Self::PermissionDenied,
            Code::NotFound => Self::NotFound,
            Code::AlreadyExists => Self::AlreadyExists,
            // tonic's servers refuse a large message with OUT_OF_RANGE.
            Code::ResourceExhausted | Code::OutOfRange => Self::ResourceExhausted,
            Code::Cancelled | Code::Aborted => Self::Cancelled,
            Code::DeadlineExceeded => Self::DeadlineExceeded,
            Code::Unimplemented => Self::Unimplemented,
            Code::Unavailable => Self::Unavailable,
            Code::Internal | Code::DataLoss => Self::Internal,
            Code::Ok | Code::Unknown => Self::Unknown,
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::InvalidArgument => "invalid argument",
            Self::Unauthenticated => "unauthenticated",
            Self::PermissionDenied => "permission denied",
            Self::NotFound => "not found",
            Self::AlreadyExists => "already exists",
            Self::ResourceExhausted => "resource exhausted",
            Self::Cancelled => "cancelled",
            Self::DeadlineExceeded => "deadline exceeded",
            Self::Unimplemented => "unimplemented",
            Self::Unavailable => "unavailable",
            Self::Internal => "internal error",
            Self::Unknown => "unknown error",
        })
    }
}
