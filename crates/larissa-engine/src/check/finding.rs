use std::fmt;

use larissa_config::ConfigError;
use larissa_repository::RepositoryError;

use crate::LoadError;

/// One thing that [`Engine::check`](crate::Engine::check) has to say of a model. It displays with its place and fix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    severity: Severity,
    detail: Detail,
}

/// How much a [`Finding`] matters. The order is from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Severity {
    /// Something was skipped, which may be as intended.
    Note,
    /// The model loads, but does not do all that its files ask.
    Warning,
    /// The model does not load.
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Detail {
    Plain(String),
    InConfig(ConfigError),
}

impl Finding {
    pub(crate) fn new(severity: Severity, message: impl fmt::Display) -> Self {
        Self { severity, detail: Detail::Plain(message.to_string()) }
    }

    pub(crate) fn in_config(severity: Severity, error: ConfigError) -> Self {
        Self { severity, detail: Detail::InConfig(error) }
    }

    pub(crate) fn of_error(error: LoadError) -> Vec<Self> {
        let errors = match error {
            LoadError::Config(errors) => errors,
            LoadError::Repository(RepositoryError::Config(error)) => error.each().collect(),
            other => return vec![Self::new(Severity::Error, other)],
        };
        errors.into_iter().map(|error| Self::in_config(Severity::Error, error)).collect()
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// What was found, without the place or the fix.
    pub fn message(&self) -> &str {
        match &self.detail {
            Detail::Plain(message) => message,
            Detail::InConfig(error) => error.message(),
        }
    }

    /// Its file, line and likely fix, if it is about the config.
    pub fn config_error(&self) -> Option<&ConfigError> {
        if let Detail::InConfig(error) = &self.detail { Some(error) } else { None }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.detail {
            Detail::Plain(message) => f.write_str(message),
            Detail::InConfig(error) => error.fmt(f),
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}
