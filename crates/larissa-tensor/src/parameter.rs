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
