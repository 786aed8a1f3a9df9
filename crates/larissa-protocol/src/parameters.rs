use crate::{Parameter, Parameters, ProtocolError};

pub(crate) fn flag(parameters: &Parameters, name: &str) -> Result<Option<bool>, ProtocolError> {
    match parameters.get(name) {
        None => Ok(None),
        Some(&Parameter::Bool(value)) => Ok(Some(value)),
        Some(other) => Err(mismatch(name, "true or false", other)),
    }
}

pub(crate) fn count(parameters: &Parameters, name: &str) -> Result<Option<u64>, ProtocolError> {
    match parameters.get(name) {
        None => Ok(None),
        Some(&Parameter::Int(value @ 0..)) => Ok(Some(value.unsigned_abs())),
        Some(&Parameter::Uint(value)) => Ok(Some(value)),
        Some(other) => Err(mismatch(name, "an integer of 0 or more", other)),
    }
}

pub(crate) fn mismatch(name: &str, expected: &str, found: &Parameter) -> ProtocolError {
    let found = serde_json::to_string(found).unwrap_or_default();
    ProtocolError::parameter(name, format_args!("expected {expected}, found {found:.40}"))
}
