//! The shared memory extensions, which keep a tensor's bytes out of the message.

use base64::Engine;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::parameters::{count, mismatch};
use crate::{DataType, Parameter, Parameters, ProtocolError};

pub(crate) const REGION: &str = "shared_memory_region";
const OFFSET: &str = "shared_memory_offset";
const BYTE_SIZE: &str = "shared_memory_byte_size";

/// Some bytes of a registered region.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SharedRange {
    /// The region's name.
    pub region: String,
    /// From the start of the region.
    pub offset: u64,
    /// How many bytes.
    pub byte_size: u64,
}

impl SharedRange {
    /// Names a range.
    pub fn new(region: impl Into<String>, offset: u64, byte_size: u64) -> Self {
        Self { region: region.into(), offset, byte_size }
    }

    /// The parameters that say it, on an input or a requested output.
    pub fn to_parameters(&self) -> Parameters {
        // Triton reads these only as signed numbers.
        let number = |value: u64| i64::try_from(value).map_or(value.into(), Parameter::Int);
        let pairs =
            [(REGION, self.region.as_str().into()), (OFFSET, number(self.offset)), (BYTE_SIZE, number(self.byte_size))];
        pairs.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }

    pub(crate) fn from_parameters(parameters: &Parameters) -> Result<Option<Self>, ProtocolError> {
        let region = match parameters.get(REGION) {
            None => return Ok(None),
            Some(Parameter::String(region)) => region,
            Some(other) => return Err(mismatch(REGION, "a string", other)),
        };
        let byte_size =
            count(parameters, BYTE_SIZE)?.ok_or_else(|| ProtocolError::parameter(BYTE_SIZE, "it is missing"))?;
        Ok(Some(Self::new(region, count(parameters, OFFSET)?.unwrap_or(0), byte_size)))
    }
}

/// An input or an output whose bytes are in shared memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SharedTensor {
    /// Its name in the model.
    pub name: String,
    /// The type of its elements.
    #[serde(with = "crate::tensor_serde::datatype")]
    pub datatype: DataType,
    /// The size of each dimension.
    pub shape: Vec<usize>,
    /// Where its bytes are.
    pub range: SharedRange,
}

impl SharedTensor {
    /// Describes one.
    pub fn new(name: impl Into<String>, datatype: DataType, shape: impl Into<Vec<usize>>, range: SharedRange) -> Self {
        Self { name: name.into(), datatype, shape: shape.into(), range }
    }
}

/// Part of a POSIX shared memory object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct SystemRegion {
    /// What requests call it. Over HTTP it is registered under the name in the path.
    pub name: String,
    /// The object's name, as given to `shm_open`.
    pub key: String,
    /// Where in the object it starts.
    pub offset: u64,
    /// Its length.
    pub byte_size: u64,
}

/// GPU memory that another process has allocated.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CudaRegion {
    /// What requests call it. Over HTTP it is registered under the name in the path.
    pub name: String,
    /// The bytes of its `cudaIpcMemHandle_t`. A status leaves them out.
    #[serde(skip_serializing, deserialize_with = "base64_object")]
    pub raw_handle: Vec<u8>,
    /// The GPU that it is on.
    pub device_id: i64,
    /// Its length.
    pub byte_size: u64,
}

fn base64_object<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    #[derive(Deserialize)]
    struct Handle {
        b64: String,
    }
    base64::engine::general_purpose::STANDARD.decode(Handle::deserialize(deserializer)?.b64).map_err(de::Error::custom)
}
