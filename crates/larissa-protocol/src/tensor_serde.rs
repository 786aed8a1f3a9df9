//! [`NamedTensor`] through serde. JSON has no `NaN` or infinity, so those need [`crate::rest`].

use larissa_tensor::{DataType, Element, Tensor, bf16, f16};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::Value;

use crate::{NamedTensor, Parameters};

#[derive(Serialize, Deserialize)]
struct Wire {
    name: String,
    #[serde(with = "datatype")]
    datatype: DataType,
    shape: Vec<usize>,
    #[serde(default, skip_serializing_if = "Parameters::is_empty")]
    parameters: Parameters,
    data: Vec<Value>,
}

impl Serialize for NamedTensor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { name, tensor, parameters } = self.clone();
        let data = values_of(&tensor).filter(|values| !values.contains(&Value::Null)).ok_or_else(|| {
            ser::Error::custom(format_args!("tensor {name:?} holds NaN, infinity or bytes that are not UTF-8"))
        })?;
        Wire { name, datatype: tensor.datatype(), shape: tensor.shape().to_vec(), parameters, data }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for NamedTensor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Wire { name, datatype, shape, parameters, data } = Wire::deserialize(deserializer)?;
        match flatten(data).and_then(|values| tensor_of(datatype, &shape, &values)) {
            Ok(tensor) => Ok(Self { name, tensor, parameters }),
            Err(problem) => Err(de::Error::custom(format_args!("tensor {name:?}: {problem}"))),
        }
    }
}

fn values_of(tensor: &Tensor) -> Option<Vec<Value>> {
    fn each<T: Element, V: Into<Value>>(tensor: &Tensor, convert: fn(T) -> V) -> Option<Vec<Value>> {
        Some(tensor.as_slice().ok()?.iter().map(|&element| convert(element).into()).collect())
    }
    match tensor.datatype() {
        DataType::Bool => each(tensor, |value: bool| value),
        DataType::Uint8 => each(tensor, |value: u8| value),
        DataType::Uint16 => each(tensor, |value: u16| value),
        DataType::Uint32 => each(tensor, |value: u32| value),
        DataType::Uint64 => each(tensor, |value: u64| value),
        DataType::Int8 => each(tensor, |value: i8| value),
        DataType::Int16 => each(tensor, |value: i16| value),
        DataType::Int32 => each(tensor, |value: i32| value),
        DataType::Int64 => each(tensor, |value: i64| value),
        DataType::Fp16 => each(tensor, f16::to_f64),
        DataType::Bf16 => each(tensor, bf16::to_f64),
        DataType::Fp32 => each(tensor, |value: f32| value),
        DataType::Fp64 => each(tensor, |value: f64| value),
        _ => tensor.strings().ok()?.map(|bytes| str::from_utf8(bytes).ok().map(Value::from)).collect(),
    }
}

fn flatten(mut values: Vec<Value>) -> Result<Vec<Value>, String> {
    while let Some(width) = values.first().and_then(Value::as_array).map(Vec::len) {
        let mut inner = Vec::new();
        for value in values {
            match value {
                Value::Array(row) if row.len() == width => inner.extend(row),
                _ => return Err("the nested lists of its data are ragged".into()),
            }
        }
        values = inner;
    }
    Ok(values)
}

fn tensor_of(datatype: DataType, shape: &[usize], values: &[Value]) -> Result<Tensor, String> {
    fn all<'a, T>(values: &'a [Value], read: impl Fn(&'a Value) -> Option<T>) -> Result<Vec<T>, String> {
        let misfit = |value: &Value| format!("{:.40} does not fit its datatype", value.to_string());
        values.iter().map(|value| read(value).ok_or_else(|| misfit(value))).collect()
    }
    fn exact<T: de::DeserializeOwned>(value: &Value) -> Option<T> {
        T::deserialize(value).ok()
    }
    let tensor = match datatype {
        DataType::Bool => Tensor::from_vec(shape, all(values, exact::<bool>)?),
        DataType::Uint8 => Tensor::from_vec(shape, all(values, exact::<u8>)?),
        DataType::Uint16 => Tensor::from_vec(shape, all(values, exact::<u16>)?),
        DataType::Uint32 => Tensor::from_vec(shape, all(values, exact::<u32>)?),
        DataType::Uint64 => Tensor::from_vec(shape, all(values, exact::<u64>)?),
        DataType::Int8 => Tensor::from_vec(shape, all(values, exact::<i8>)?),
        DataType::Int16 => Tensor::from_vec(shape, all(values, exact::<i16>)?),
        DataType::Int32 => Tensor::from_vec(shape, all(values, exact::<i32>)?),
        DataType::Int64 => Tensor::from_vec(shape, all(values, exact::<i64>)?),
        DataType::Fp16 => {
            Tensor::from_vec(shape, all(values, |v| exact(v).map(f16::from_f64).filter(|v| v.is_finite()))?)
        }
        DataType::Bf16 => {
            Tensor::from_vec(shape, all(values, |v| exact(v).map(bf16::from_f64).filter(|v| v.is_finite()))?)
        }
        DataType::Fp32 => Tensor::from_vec(shape, all(values, |v| exact::<f32>(v).filter(|v| v.is_finite()))?),
        DataType::Fp64 => Tensor::from_vec(shape, all(values, exact::<f64>)?),
        _ => Tensor::from_strings(shape, all(values, Value::as_str)?),
    };
    tensor.map_err(|error| error.to_string())
}

pub(crate) mod datatype {
    use super::{DataType, Deserialize, Deserializer, Serializer, de};

    pub(crate) fn serialize<S: Serializer>(datatype: &DataType, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(datatype.name())
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<DataType, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
