use std::collections::BTreeMap;

/// Settings by name, on a request, a response or a tensor.
pub type Parameters = BTreeMap<String, Parameter>;

/// The value of one of the [`Parameters`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(untagged))]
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

impl Parameter {
    /// The value, if it is true or false.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = *self { Some(value) } else { None }
    }

    /// The value, if it is an integer of either kind that fits. Which kind a caller's number is depends on its protocol.
    pub fn as_i64(&self) -> Option<i64> {
        match *self {
            Self::Int(value) => Some(value),
            Self::Uint(value) => value.try_into().ok(),
            _ => None,
        }
    }

    /// The value, if it is an integer of either kind, and 0 or more.
    pub fn as_u64(&self) -> Option<u64> {
        match *self {
            Self::Int(value) => value.try_into().ok(),
            Self::Uint(value) => Some(value),
            _ => None,
        }
    }

    /// The value, if it is any kind of number. A large integer is rounded.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Int(value) => Some(value as f64),
            Self::Uint(value) => Some(value as f64),
            Self::Float(value) => Some(value),
            _ => None,
        }
    }

    /// The value, if it is a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }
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
