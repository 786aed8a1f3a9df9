use std::fmt;
use std::str::FromStr;

/// The type of a tensor's elements. It prints and parses as the V2 protocol spells it: `FP32`, `BYTES`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum DataType {
    Bool,
    Uint8,
    Uint16,
    Uint32,
    Uint64,
    Int8,
    Int16,
    Int32,
    Int64,
    Fp16,
    Bf16,
    Fp32,
    Fp64,
    /// Byte strings, each stored after its length as a little-endian `u32`.
    Bytes,
}

impl DataType {
    /// Every data type, in no set order.
    pub const ALL: &[Self] = &[
        Self::Fp32,
        Self::Int64,
        Self::Int32,
        Self::Bytes,
        Self::Uint8,
        Self::Bool,
        Self::Fp16,
        Self::Bf16,
        Self::Fp64,
        Self::Int8,
        Self::Int16,
        Self::Uint16,
        Self::Uint32,
        Self::Uint64,
    ];

    /// The name in the V2 protocol.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Bool => "BOOL",
            Self::Uint8 => "UINT8",
            Self::Uint16 => "UINT16",
            Self::Uint32 => "UINT32",
            Self::Uint64 => "UINT64",
            Self::Int8 => "INT8",
            Self::Int16 => "INT16",
            Self::Int32 => "INT32",
            Self::Int64 => "INT64",
            Self::Fp16 => "FP16",
            Self::Bf16 => "BF16",
            Self::Fp32 => "FP32",
            Self::Fp64 => "FP64",
            Self::Bytes => "BYTES",
        }
    }

    /// Bytes per element, or `None` where that is no fixed whole number, as for [`DataType::Bytes`].
    pub const fn size(self) -> Option<usize> {
        match self {
            Self::Bool | Self::Uint8 | Self::Int8 => Some(1),
            Self::Uint16 | Self::Int16 | Self::Fp16 | Self::Bf16 => Some(2),
            Self::Uint32 | Self::Int32 | Self::Fp32 => Some(4),
            Self::Uint64 | Self::Int64 | Self::Fp64 => Some(8),
            Self::Bytes => None,
        }
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for DataType {
    type Err = UnknownDataType;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let known = Self::ALL.iter().find(|datatype| datatype.name() == name);
        known.copied().ok_or_else(|| UnknownDataType(name.chars().take(40).collect()))
    }
}

/// A name that is not a [`DataType`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown datatype {0:?}; expected one of {known}", known = known_names())]
pub struct UnknownDataType(String);

fn known_names() -> String {
    let mut all = DataType::ALL.to_vec();
    all.sort();
    all.iter().map(|datatype| datatype.name()).collect::<Vec<_>>().join(", ")
}
