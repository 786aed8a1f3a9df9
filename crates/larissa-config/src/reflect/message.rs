use serde_json::Value;

use super::{Field, JsonStyle, mismatch};
use crate::suggest::did_you_mean;

pub(crate) trait Message {
    fn names(&self) -> &'static [&'static str];
    /// The fields of which at most one may be set.
    fn oneof(&self) -> &'static [&'static str];
    fn fields(&self) -> Vec<&dyn Field>;
    fn fields_mut(&mut self) -> Vec<&mut dyn Field>;

    /// A field that is set and that excludes `name`.
    fn rival_of(&self, name: &str) -> Option<&'static str> {
        let oneof = Some(self.oneof()).filter(|oneof| oneof.contains(&name))?;
        let mut fields = self.names().iter().zip(self.fields());
        fields
            .find(|(other, field)| **other != name && oneof.contains(other) && field.is_set())
            .map(|(other, _)| *other)
    }
}

pub(crate) fn message_to_json(message: &dyn Message, style: JsonStyle) -> Value {
    let fields = message.names().iter().zip(message.fields());
    let shown = fields.filter(|(_, field)| style == JsonStyle::Triton || field.is_set());
    shown.filter_map(|(name, field)| Some((*name, field.to_json(style)?))).collect()
}

pub(crate) fn message_from_json(message: &mut dyn Message, json: &Value) -> Result<(), String> {
    let names = message.names();
    for (key, value) in json.as_object().ok_or_else(|| mismatch("an object", json))? {
        let index = names.iter().position(|name| name == key || name.replace('_', "").eq_ignore_ascii_case(key));
        let index = index.ok_or_else(|| format!("unknown field {key:?}: {}", did_you_mean(key, names)))?;
        if value.is_null() {
            continue;
        }
        if let Some(rival) = message.rival_of(names[index]) {
            return Err(format!("`{key}` cannot be set together with `{rival}`"));
        }
        message.fields_mut().swap_remove(index).read_json(value).map_err(|error| format!("{key}: {error}"))?;
    }
    Ok(())
}
