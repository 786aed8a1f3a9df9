use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::ProtocolError;

/// Settings by name, on a request, a response or a tensor.
pub type Parameters = BTreeMap<String, Parameter>;

/// The value of one of the [`Parameters`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Parameter {
    Bool(bool),
    Int(i64),
    /// JSON uses this only for integers too large for [`Parameter::Int`].
    Uint(u64),
    Float(f64),
    String(String),
}

macro_rules! from {
    ($($type:ty => $variant:ident),*) => {$(
        impl From<$type> for Parameter {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

from!(bool => Bool, i32 => Int, i64 => Int, u64 => Uint, f64 => Float, String => String, &str => String);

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

fn mismatch(name: &str, expected: &str, found: &Parameter) -> ProtocolError {
    let found = serde_json::to_string(found).unwrap_or_default();
    ProtocolError::parameter(name, format_args!("expected {expected}, found {found:.40}"))
}
