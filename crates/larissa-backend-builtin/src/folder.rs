//! The small files that describe a model, as editors really save them.

use std::fmt::Display;
use std::path::Path;

use larissa_backend::BackendError;
use larissa_backend::config::decode_text;
use serde::de::DeserializeOwned;

const MAX_FILE_BYTES: u64 = 256 << 20;

/// A version folder. It need not exist.
#[derive(Clone, Copy)]
pub(crate) struct Folder<'a>(pub(crate) &'a Path);

impl Folder<'_> {
    /// Whether a name that a file or a config gives stays inside the folder.
    pub(crate) fn can_hold(name: &str) -> bool {
        use std::path::Component::{CurDir, Normal};
        Path::new(name).components().all(|part| matches!(part, Normal(_) | CurDir))
    }

    pub(crate) fn has(self, name: &str) -> bool {
        self.0.join(name).is_file()
    }

    /// `None` if there is no such file.
    pub(crate) fn text(self, name: &str) -> Result<Option<String>, BackendError> {
        let path = self.0.join(name);
        let unreadable = |error| self.fault(name, format_args!("cannot be read: {error}"));
        match path.metadata() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(unreadable(error)),
            Ok(file) if !file.is_file() => Err(self.fault(name, "is not a file")),
            Ok(file) if file.len() > MAX_FILE_BYTES => {
                Err(self.fault(name, format_args!("is over the limit of {} MiB", MAX_FILE_BYTES >> 20)))
            }
            Ok(_) => match decode_text(&std::fs::read(&path).map_err(unreadable)?) {
                text if text.starts_with("version https://git-lfs") => {
                    Err(self.fault(name, "is a Git LFS pointer; run `git lfs pull`"))
                }
                text => Ok(Some(text)),
            },
        }
    }

    /// `None` if there is no such file.
    pub(crate) fn json<T: DeserializeOwned>(self, name: &str) -> Result<Option<T>, BackendError> {
        let parsed = self.text(name)?.map(|text| serde_json::from_str(&text)).transpose();
        parsed.map_err(|error| self.fault(name, format_args!("is not valid: {error}")))
    }

    pub(crate) fn fault(self, name: &str, what: impl Display) -> BackendError {
        BackendError::internal(format_args!("{} {what}", self.0.join(name).display()))
    }
}
