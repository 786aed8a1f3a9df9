//! A snapshot of the process's surroundings, so that tests can supply their own.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Not `Debug`, because variables hold secrets.
#[derive(Clone)]
pub(crate) struct Environment {
    pub(crate) variables: HashMap<OsString, OsString>,
    pub(crate) home: Option<PathBuf>,
    /// The directory under which system-wide configuration is found.
    pub(crate) root: PathBuf,
    pub(crate) is_macos: bool,
}

impl Environment {
    pub(crate) fn of_this_process() -> Self {
        Self {
            variables: std::env::vars_os().collect(),
            home: std::env::home_dir().filter(|home| home.is_absolute()),
            root: PathBuf::from("/"),
            is_macos: cfg!(target_os = "macos"),
        }
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.variable(name)?.to_str().map(str::trim).filter(|text| !text.is_empty())
    }

    pub(crate) fn path(&self, name: &str) -> Option<PathBuf> {
        self.variable(name).map(|value| self.expand(Path::new(value)))
    }

    /// Only a shell expands `~`, and a container's or a service's settings pass through none.
    pub(crate) fn expand(&self, path: &Path) -> PathBuf {
        path.strip_prefix("~").ok().and_then(|relative| self.in_home(relative)).unwrap_or_else(|| path.to_owned())
    }

    /// The XDG specification says to ignore a relative path.
    pub(crate) fn xdg_directory(&self, name: &str) -> Option<PathBuf> {
        self.path(name).filter(|path| path.is_absolute())
    }

    pub(crate) fn in_home(&self, relative: impl AsRef<Path>) -> Option<PathBuf> {
        self.home.as_ref().map(|home| home.join(relative))
    }

    fn variable(&self, name: &str) -> Option<&OsString> {
        self.variables.get(&OsString::from(name)).filter(|value| !value.is_empty())
    }
}
