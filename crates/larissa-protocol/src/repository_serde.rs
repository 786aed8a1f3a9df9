//! Load and unload requests in JSON, where their fields are the members of `parameters`.

use std::collections::BTreeMap;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::repository::{CONFIG, FILE_PREFIX, UNLOAD_DEPENDENTS};
use crate::rest::MAX_ENTRIES;
use crate::{LoadRequest, ProtocolError, UnloadRequest};

#[derive(Serialize, Deserialize)]
#[serde(expecting = "an object")]
struct Envelope<T> {
    parameters: Option<T>,
}

impl Serialize for LoadRequest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let config = self.config.iter().map(|config| (CONFIG.to_owned(), config.clone()));
        let files = self.files.iter().map(|(path, file)| (format!("{FILE_PREFIX}{path}"), STANDARD.encode(file)));
        Envelope { parameters: Some(config.chain(files).collect::<BTreeMap<_, _>>()) }.serialize(serializer)
    }
}

impl Serialize for UnloadRequest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Envelope { parameters: Some(BTreeMap::from([(UNLOAD_DEPENDENTS, self.unload_dependents)])) }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for LoadRequest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_envelope(deserializer)
    }
}

impl<'de> Deserialize<'de> for UnloadRequest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_envelope(deserializer)
    }
}

fn read_envelope<'de, T: FromParameters, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    Ok(Envelope::<Members<T>>::deserialize(deserializer)?.parameters.unwrap_or_default().0)
}

/// Takes parameters one by one, so that a wrong one is refused before its value is held in memory.
trait FromParameters: Default {
    fn read<'de, M: MapAccess<'de>>(&mut self, name: &str, map: &mut M) -> Result<(), ProtocolError>;
}

impl FromParameters for LoadRequest {
    fn read<'de, M: MapAccess<'de>>(&mut self, name: &str, map: &mut M) -> Result<(), ProtocolError> {
        match name.strip_prefix(FILE_PREFIX) {
            None if name == CONFIG => self.config = value(name, map)?,
            None => return Err(Self::unknown(name)),
            Some(_) if self.files.len() == MAX_ENTRIES => {
                return Err(ProtocolError::parameter(name, format_args!("expected at most {MAX_ENTRIES} files")));
            }
            Some(path) => {
                let mut text = value::<String, _>(name, map)?.into_bytes();
                // Many encoders break their lines.
                text.retain(|byte| !byte.is_ascii_whitespace());
                let contents = STANDARD
                    .decode(text)
                    .map_err(|error| ProtocolError::parameter(name, format_args!("expected base64: {error}")))?;
                self.files.insert(path.to_owned(), contents.into());
            }
        }
        Ok(())
    }
}

impl FromParameters for UnloadRequest {
    fn read<'de, M: MapAccess<'de>>(&mut self, name: &str, map: &mut M) -> Result<(), ProtocolError> {
        if name != UNLOAD_DEPENDENTS {
            return Err(Self::unknown(name));
        }
        self.unload_dependents = value::<Option<bool>, _>(name, map)?.unwrap_or_default();
        Ok(())
    }
}

fn value<'de, T: Deserialize<'de>, M: MapAccess<'de>>(name: &str, map: &mut M) -> Result<T, ProtocolError> {
    map.next_value().map_err(|error| ProtocolError::parameter(name, format_args!("{:.200}", error.to_string())))
}

#[derive(Default)]
struct Members<T>(T);

impl<'de, T: FromParameters> Deserialize<'de> for Members<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de, T: FromParameters> Visitor<'de> for Members<T> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object for `parameters`")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(name) = map.next_key::<String>()? {
            self.0.read(&name, &mut map).map_err(M::Error::custom)?;
        }
        Ok(self)
    }
}
