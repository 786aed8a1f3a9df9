use larissa_tensor::DataType;
use serde_json::Value;

use super::{Form, Item, JsonStyle, mismatch};
use crate::ConfigError;
use crate::text::{Reader, quote};

impl Item for bool {
    fn from_text(reader: &mut Reader<'_>) -> Result<Self, ConfigError> {
        reader.boolean()
    }

    fn from_json(json: &Value) -> Result<Self, String> {
        json.as_bool().ok_or_else(|| mismatch("true or false", json))
    }

    fn json(&self, _: JsonStyle) -> Value {
        (*self).into()
    }

    fn form(&self) -> Form<'_> {
        Form::Literal(self.to_string())
    }
}

impl Item for String {
    fn from_text(reader: &mut Reader<'_>) -> Result<Self, ConfigError> {
        reader.string()
    }

    fn from_json(json: &Value) -> Result<Self, String> {
        json.as_str().map(str::to_owned).ok_or_else(|| mismatch("a string", json))
    }

    fn json(&self, _: JsonStyle) -> Value {
        self.as_str().into()
    }

    fn form(&self) -> Form<'_> {
        Form::Literal(quote(self))
    }
}

/// Proto3 JSON lets any number be written as a string.
fn number_from_json<T: std::str::FromStr>(json: &Value, expected: &str) -> Result<T, String> {
    let text = json.as_str().map(str::to_owned).or_else(|| json.as_number().map(ToString::to_string));
    text.and_then(|text| text.parse().ok()).ok_or_else(|| mismatch(expected, json))
}

macro_rules! integers {
    ($($type:ty: $range:literal),*) => {$(
        impl Item for $type {
            fn from_text(reader: &mut Reader<'_>) -> Result<Self, ConfigError> {
                reader.integer($range)
            }

            fn from_json(json: &Value) -> Result<Self, String> {
                number_from_json(json, $range)
            }

            fn json(&self, style: JsonStyle) -> Value {
                if Self::BITS == 64 && style == JsonStyle::Proto3 { self.to_string().into() } else { (*self).into() }
            }

            fn form(&self) -> Form<'_> {
                Form::Literal(self.to_string())
            }
        }
    )*};
}

integers!(
    i32: "a 32-bit integer", u32: "a 32-bit integer of 0 or more",
    i64: "a 64-bit integer", u64: "a 64-bit integer of 0 or more"
);

macro_rules! floats {
    ($($type:ty),*) => {$(
        impl Item for $type {
            fn from_text(reader: &mut Reader<'_>) -> Result<Self, ConfigError> {
                reader.float().map(|value| value as Self)
            }

            fn from_json(json: &Value) -> Result<Self, String> {
                number_from_json(json, "a number")
            }

            fn json(&self, _: JsonStyle) -> Value {
                // Going through text keeps an `f32` of 0.1 from widening to 0.10000000149011612.
                let text = format!("{self:?}");
                text.parse().map_or_else(|_| text.replace("inf", "Infinity").into(), Value::Number)
            }

            fn form(&self) -> Form<'_> {
                Form::Literal(format!("{self:?}"))
            }
        }
    )*};
}

floats!(f32, f64);

pub(crate) fn choice_from_json(names: &[&str], json: &Value) -> Result<usize, String> {
    let number = (0..names.len()).find(|&number| json == names[number] || *json == number);
    number.ok_or_else(|| mismatch(&format!("one of {}", names.join(", ")), json))
}

/// Triton's `DataType` enum, in the order of its numbers.
const DATA_TYPES: [(&str, Option<DataType>); 15] = [
    ("TYPE_INVALID", None),
    ("TYPE_BOOL", Some(DataType::Bool)),
    ("TYPE_UINT8", Some(DataType::Uint8)),
    ("TYPE_UINT16", Some(DataType::Uint16)),
    ("TYPE_UINT32", Some(DataType::Uint32)),
    ("TYPE_UINT64", Some(DataType::Uint64)),
    ("TYPE_INT8", Some(DataType::Int8)),
    ("TYPE_INT16", Some(DataType::Int16)),
    ("TYPE_INT32", Some(DataType::Int32)),
    ("TYPE_INT64", Some(DataType::Int64)),
    ("TYPE_FP16", Some(DataType::Fp16)),
    ("TYPE_FP32", Some(DataType::Fp32)),
    ("TYPE_FP64", Some(DataType::Fp64)),
    ("TYPE_STRING", Some(DataType::Bytes)),
    ("TYPE_BF16", Some(DataType::Bf16)),
];

/// How a config spells a data type: `TYPE_FP32`, `TYPE_STRING`.
pub fn data_type_name(datatype: impl Into<Option<DataType>>) -> &'static str {
    let datatype = datatype.into();
    DATA_TYPES.iter().find(|(_, known)| *known == datatype).unwrap_or(&DATA_TYPES[0]).0
}

impl Item for Option<DataType> {
    fn from_text(reader: &mut Reader<'_>) -> Result<Self, ConfigError> {
        reader.choice(&DATA_TYPES.map(|(name, _)| name)).map(|number| DATA_TYPES[number].1)
    }

    fn from_json(json: &Value) -> Result<Self, String> {
        choice_from_json(&DATA_TYPES.map(|(name, _)| name), json).map(|number| DATA_TYPES[number].1)
    }

    fn json(&self, _: JsonStyle) -> Value {
        data_type_name(*self).into()
    }

    fn form(&self) -> Form<'_> {
        Form::Literal(data_type_name(*self).to_owned())
    }
}
