//! A model's config, which from a later server may have fields that this worker has never heard of.

use larissa_backend::BackendError;
use larissa_backend::config::ModelConfig;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Config(Value);

impl From<&ModelConfig> for Config {
    fn from(config: &ModelConfig) -> Self {
        Self(json!(config))
    }
}

impl Config {
    /// Skips unknown fields. An unknown value of a known field is an error, since the default would be a wrong guess.
    pub(crate) fn read(&self) -> Result<ModelConfig, BackendError> {
        ModelConfig::deserialize(self.known()).map_err(|error| {
            BackendError::internal(format_args!("its worker cannot read the config, and needs rebuilding: {error}"))
        })
    }

    /// What a model made of this config, with the fields that it was not shown.
    pub(crate) fn completed(&self, config: &ModelConfig) -> Self {
        let mut completed = json!(config);
        restore(&mut completed, &self.0, &self.known());
        Self(completed)
    }

    fn known(&self) -> Value {
        known_part(&self.0, &|whole| ModelConfig::deserialize(whole).is_ok())
    }
}

/// `fits` says whether the schema takes a value in this place.
fn known_part(value: &Value, fits: &dyn Fn(&Value) -> bool) -> Value {
    match value {
        _ if fits(value) => value.clone(),
        Value::Array(items) => items.iter().map(|item| known_part(item, &|item| fits(&json!([item])))).collect(),
        Value::Object(fields) => {
            let known = fields.iter().filter_map(|(name, field)| {
                let fits = |field: &Value| fits(&json!({ name: field }));
                let part = known_part(field, &fits);
                // Every field of a message may be null, so that tells an unknown name from an unknown value.
                (fits(&part) || fits(&Value::Null)).then(|| (name.clone(), part))
            });
            Value::Object(known.collect())
        }
        _ => value.clone(),
    }
}

/// Adds to `completed` what `whole` has and `known` lacks.
fn restore(completed: &mut Value, whole: &Value, known: &Value) {
    match (completed, whole) {
        (Value::Object(completed), Value::Object(whole)) => {
            for (name, field) in whole {
                match (completed.get_mut(name), known.get(name)) {
                    (Some(completed), Some(known)) => restore(completed, field, known),
                    (None, None) => _ = completed.insert(name.clone(), field.clone()),
                    _ => {}
                }
            }
        }
        (Value::Array(completed), Value::Array(whole)) => {
            for (index, item) in whole.iter().enumerate() {
                // A model may add tensors in any place.
                let place = match item.get("name") {
                    Some(name) => completed.iter_mut().find(|other| other.get("name") == Some(name)),
                    None => completed.get_mut(index),
                };
                place.into_iter().for_each(|place| restore(place, item, &known[index]));
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_fields_are_hidden_from_the_model_and_survive_its_completion() {
        let input = json!({"name": "x", "data_type": "TYPE_FP32", "later": [1]});
        let mut whole = json!({
            "later": {"a": 1},
            "dynamic_batching": {"later": true},
            "input": [input],
            "parameters": {"k": {"string_value": "v", "later": "w"}},
        });
        let known = "dynamic_batching {} input { name: 'x' data_type: TYPE_FP32 }
            parameters { key: 'k' value { string_value: 'v' } }";
        let sent = Config(whole.clone());
        assert_eq!(sent.read().unwrap(), known.parse().unwrap());

        whole["input"] = json!([{"name": "added"}, input]);
        assert_eq!(sent.completed(&format!("input {{ name: 'added' }} {known}").parse().unwrap()).0, whole);
    }

    #[test]
    fn a_later_value_of_a_known_field_is_refused() {
        let error = Config(json!({"input": [{"data_type": "TYPE_FP4", "later": 1}]})).read().unwrap_err().to_string();
        assert!(error.contains("TYPE_FP4") && error.contains("rebuilding"), "{error}");
    }
}
