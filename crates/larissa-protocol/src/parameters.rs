use crate::{Parameter, Parameters, ProtocolError};

pub(crate) fn flag(parameters: &Parameters, name: &str) -> Result<Option<bool>, ProtocolError> {
    let read = |value: &Parameter| value.as_bool().ok_or_else(|| mismatch(name, "true or false", value));
    parameters.get(name).map(read).transpose()
}

pub(crate) fn count(parameters: &Parameters, name: &str) -> Result<Option<u64>, ProtocolError> {
    let read = |value: &Parameter| value.as_u64().ok_or_else(|| mismatch(name, "an integer of 0 or more", value));
    parameters.get(name).map(read).transpose()
}

pub(crate) fn mismatch(name: &str, expected: &str, found: &Parameter) -> ProtocolError {
    let found = serde_json::to_string(found).unwrap_or_default();
    ProtocolError::parameter(name, format_args!("expected {expected}, found {found:.40}"))
}
