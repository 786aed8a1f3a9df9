use serde_json::{Map, Value};

use crate::{ArchiveError, Tuning};

/// Switches without which a handler would give wrong answers, or none.
const UNSUPPORTED: [(&str, &str); 4] = [
    ("sequenceBatching", "sequence batching"),
    ("continuousBatching", "continuous batching"),
    ("asyncCommunication", "asynchronous communication"),
    ("parallelType", "a model spread over several processes"),
];

/// Keys that TorchServe's front end reads, and that change nothing here. All others belong to the handler.
const WITHOUT_EFFECT: [(&str, &str); 8] = [
    ("maxRetryTimeoutInSec", "a worker that dies is restarted for as long as its model is served"),
    ("useJobTicket", "requests wait in a queue; set jobQueueSize to shorten it"),
    ("parallelLevel", "each worker is one process"),
    ("torchrun", "each worker is one process"),
    ("sequenceMaxIdleMSec", "archives have no sequences"),
    ("sequenceTimeoutMSec", "archives have no sequences"),
    ("maxNumSequence", "archives have no sequences"),
    ("maxSequenceJobQueueSize", "archives have no sequences"),
];

/// A `model-config.yaml`, or one version's entry in `config.properties`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ModelSettings {
    /// Workers, batches and timeouts.
    pub tuning: Tuning,
    /// `deviceType` and `deviceIds`.
    pub devices: Devices,
    /// A sentence for each setting that has no effect.
    pub warnings: Vec<String>,
    whole: Map<String, Value>,
}

/// Where a model's workers run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Devices {
    /// On the GPUs if there are any.
    #[default]
    Any,
    /// On the CPU.
    Cpu,
    /// On these GPUs in turn, if there are any.
    Gpus(Vec<u16>),
}

impl ModelSettings {
    /// Reads an object with TorchServe's keys. `source` names it in errors and warnings.
    pub fn from_json(source: &str, value: Value) -> Result<Self, ArchiveError> {
        let refuse = |problem: String| ArchiveError::file(source, problem);
        let whole = match value {
            Value::Null => Map::new(),
            Value::Object(whole) => whole,
            other => return Err(refuse(format!("expected keys with values, not {:.40}", other.to_string()))),
        };
        let is_on = |key: &str| whole.get(key).is_some_and(|it| !(it.is_null() || it == false || it == "" || it == 0));
        if let Some((key, what)) = UNSUPPORTED.iter().find(|(key, _)| is_on(key)) {
            return Err(refuse(format!("{key} cannot be honoured: {what} is not supported")));
        }
        let unused = WITHOUT_EFFECT.iter().filter(|(key, _)| is_on(key));
        let unused = unused.map(|(key, why)| format!("{source}: {key} has no effect: {why}"));
        let miscased = whole.keys().filter_map(|key| {
            let meant = Tuning::KEYS.iter().find(|it| it.eq_ignore_ascii_case(&key.replace('_', "")) && *it != key)?;
            Some(format!("{source}: {key} is only passed to the handler; the server's setting is {meant}"))
        });
        Ok(Self {
            tuning: Tuning::read(&whole).map_err(refuse)?,
            devices: devices(&whole).map_err(refuse)?,
            warnings: unused.chain(miscased).collect(),
            whole,
        })
    }

    /// All of it, with the handler's own keys.
    pub fn as_json(&self) -> &Map<String, Value> {
        &self.whole
    }

    pub(crate) fn parse(file: &str, text: &str) -> Result<Self, ArchiveError> {
        Self::from_json(file, serde_saphyr::from_str(text).map_err(|error| ArchiveError::file(file, error))?)
    }
}

fn devices(object: &Map<String, Value>) -> Result<Devices, String> {
    let ids = object.get("deviceIds").cloned().map(serde_json::from_value::<Option<Vec<u16>>>).transpose();
    let ids = ids.map_err(|error| format!("deviceIds must be a list of GPUs' numbers: {error}"))?.flatten();
    let kind = object.get("deviceType").filter(|kind| !kind.is_null());
    let kind = kind.map(|kind| kind.as_str().map_or_else(|| kind.to_string(), str::to_ascii_lowercase));
    match kind.as_deref().unwrap_or_default() {
        "cpu" => Ok(Devices::Cpu),
        "gpu" | "" => Ok(ids.filter(|ids| !ids.is_empty()).map_or(Devices::Any, Devices::Gpus)),
        other => Err(format!("deviceType must be cpu or gpu, not {other:.40?}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_type_that_is_not_text_is_reported() {
        assert_eq!(ModelSettings::parse("f", "deviceType: CPU").unwrap().devices, Devices::Cpu);
        let error = ModelSettings::parse("f", "deviceType: [cpu]").unwrap_err();
        assert!(error.to_string().contains("deviceType must be cpu or gpu"), "{error}");
    }
}
