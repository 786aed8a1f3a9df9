//! Triton's own settings for cloud storage.

use serde_json::Value;

use crate::Error;
use crate::address::{Address, Service};
use crate::environment::{self, Environment};

const VARIABLE: &str = "TRITON_CLOUD_CREDENTIAL_PATH";

/// The entry of Triton's credential file whose name is the longest prefix of an address.
pub(super) struct Entry {
    value: Value,
    /// Names it in messages.
    pub(super) origin: String,
}

impl Entry {
    /// `section` is `s3`, `gs` or `as`.
    pub(super) fn find(section: &str, address: &Address, environment: &Environment) -> Result<Option<Self>, Error> {
        let Some(path) = environment.path(VARIABLE) else { return Ok(None) };
        let error = |reason: String| Error::setting(format!("{VARIABLE} ({})", path.display()), reason);
        let file: Value = serde_json::from_str(&environment::read_text(&path)?)
            .map_err(|cause| error(format!("not JSON: {cause}")))?;
        let entries = match file.as_object().map(|sections| sections.get(section)) {
            Some(None) => return Ok(None),
            Some(Some(Value::Object(entries))) => entries,
            _ => return Err(error(format!("expected an object, in which {section:?} maps addresses to credentials"))),
        };
        let location = format!("{}/", address.location);
        let best = entries.iter().filter(|(name, _)| location.starts_with(*name)).max_by_key(|(name, _)| name.len());
        Ok(best.map(|(name, value)| Self { value: value.clone(), origin: format!("the entry {name:?} of {VARIABLE}") }))
    }

    pub(super) fn text(&self) -> Result<Option<String>, Error> {
        self.text_of(&self.value)
    }

    /// The values of these fields, which must be all that there are. An empty one is not set.
    pub(super) fn fields<const N: usize>(&self, names: [&str; N]) -> Result<[Option<String>; N], Error> {
        let expected = || Error::setting(&self.origin, format!("expected only the fields {}", names.join(", ")));
        let mut values = [const { None }; N];
        for (name, value) in self.value.as_object().ok_or_else(expected)? {
            values[names.iter().position(|known| known == name).ok_or_else(expected)?] = self.text_of(value)?;
        }
        Ok(values)
    }

    fn text_of(&self, value: &Value) -> Result<Option<String>, Error> {
        let text = value.as_str().ok_or_else(|| Error::setting(&self.origin, "expected its values to be strings"))?;
        Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
    }
}

pub(super) fn report_mount_directory(address: &Address, environment: &Environment) {
    let name = match address.service {
        Service::S3 { .. } => "TRITON_AWS_MOUNT_DIRECTORY",
        Service::Google => "TRITON_GCS_MOUNT_DIRECTORY",
        Service::Azure { .. } => "TRITON_AZURE_MOUNT_DIRECTORY",
        Service::Hub { .. } => return,
    };
    if environment.text(name).is_some() {
        tracing::warn!("{name} has no effect: downloads go to the cache, which LARISSA_CACHE_DIR moves");
    }
}
