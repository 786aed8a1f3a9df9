//! The logging extension.

use std::sync::{Mutex, PoisonError};

use larissa_protocol::{Parameter, Parameters};

use crate::{Api, ApiError, Status};

const FORMATS: [&str; 2] = ["default", "ISO8601"];

/// What is logged, as callers see and change it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct LogSettings {
    /// Empty means standard error. Callers cannot change it.
    pub file: String,
    pub info: bool,
    pub warning: bool,
    pub error: bool,
    /// Details are logged at 1 or more.
    pub verbose_level: u32,
    /// `default` or `ISO8601`.
    pub format: String,
}

impl Default for LogSettings {
    fn default() -> Self {
        Self {
            file: String::new(),
            info: true,
            warning: true,
            error: true,
            verbose_level: 0,
            format: FORMATS[0].into(),
        }
    }
}

pub(crate) struct Logging {
    pub(crate) settings: Mutex<LogSettings>,
    pub(crate) apply: Box<dyn Fn(&LogSettings) + Send + Sync>,
}

impl Api {
    /// Makes all of these changes or none, and returns every setting under its name in the protocol.
    pub fn update_log_settings(&self, changes: Parameters) -> Result<Parameters, ApiError> {
        let absent = || ApiError::new(Status::Unimplemented, "this server's log is not under its control");
        let logging = self.logging.as_ref().ok_or_else(absent)?;
        let mut current = logging.settings.lock().unwrap_or_else(PoisonError::into_inner);
        let mut settings = current.clone();
        changes.into_iter().try_for_each(|(name, value)| settings.set(&name, value))?;
        if settings != *current {
            (logging.apply)(&settings);
            current.clone_from(&settings);
        }
        let pairs: [(_, Parameter); 6] = [
            ("log_file", settings.file.into()),
            ("log_info", settings.info.into()),
            ("log_warning", settings.warning.into()),
            ("log_error", settings.error.into()),
            ("log_verbose_level", i64::from(settings.verbose_level).into()),
            ("log_format", settings.format.into()),
        ];
        Ok(pairs.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    }
}

impl LogSettings {
    fn set(&mut self, name: &str, value: Parameter) -> Result<(), ApiError> {
        let wrong = |why| Err(ApiError::new(Status::InvalidArgument, format_args!("{name:.80}: {why}")));
        match (name, value) {
            ("log_info", Parameter::Bool(on)) => self.info = on,
            ("log_warning", Parameter::Bool(on)) => self.warning = on,
            ("log_error", Parameter::Bool(on)) => self.error = on,
            ("log_info" | "log_warning" | "log_error", _) => return wrong("expected true or false"),
            ("log_verbose_level", Parameter::Int(level @ 0..=0xFFFF_FFFF)) => self.verbose_level = level as u32,
            ("log_verbose_level", _) => return wrong("expected a whole number, 0 or more"),
            ("log_format", Parameter::String(format)) if FORMATS.contains(&&*format) => self.format = format,
            ("log_format", _) => return wrong("expected \"default\" or \"ISO8601\""),
            ("log_file", _) => {
                return Err(ApiError::new(Status::Unimplemented, "log_file can be set only at start-up"));
            }
            _ => return wrong("there is no such log setting"),
        }
        Ok(())
    }
}
