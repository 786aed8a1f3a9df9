//! Lets a config choose the width of a step's numbers, to suit the model beside it.

use std::borrow::Cow;

use half::{bf16, f16};
use larissa_backend::config::ModelConfig;
use larissa_backend::tensor::{DataType, Tensor, TensorError};

/// The first of each is the default.
pub(crate) const FLOATS: &[DataType] = &[DataType::Fp32, DataType::Fp16, DataType::Bf16, DataType::Fp64];
pub(crate) const INTEGERS: &[DataType] = &[DataType::Int64, DataType::Int32];

/// The type that the config gives a tensor, if it is one of `allowed`. The engine reports any other.
pub(crate) fn listed_type(config: &ModelConfig, name: &str, allowed: &[DataType]) -> DataType {
    let inputs = config.input.iter().map(|input| (&input.name, input.data_type));
    let mut tensors = inputs.chain(config.output.iter().map(|output| (&output.name, output.data_type)));
    let listed = tensors.find(|(listed, _)| *listed == name).and_then(|(_, datatype)| datatype);
    listed.filter(|datatype| allowed.contains(datatype)).unwrap_or(allowed[0])
}

pub(crate) fn read_floats(tensor: &Tensor) -> Result<Cow<'_, [f32]>, TensorError> {
    Ok(match tensor.datatype() {
        DataType::Fp16 => tensor.as_slice::<f16>()?.iter().map(|value| value.to_f32()).collect(),
        DataType::Bf16 => tensor.as_slice::<bf16>()?.iter().map(|value| value.to_f32()).collect(),
        DataType::Fp64 => tensor.as_slice::<f64>()?.iter().map(|&value| value as f32).collect(),
        _ => tensor.as_slice::<f32>()?.into(),
    })
}

pub(crate) fn read_integers(tensor: &Tensor) -> Result<Cow<'_, [i64]>, TensorError> {
    Ok(match tensor.datatype() {
        DataType::Int32 => tensor.as_slice::<i32>()?.iter().map(|&value| i64::from(value)).collect(),
        _ => tensor.as_slice::<i64>()?.into(),
    })
}

pub(crate) fn floats(datatype: DataType, shape: &[usize], values: Vec<f32>) -> Result<Tensor, TensorError> {
    match datatype {
        DataType::Fp16 => Tensor::from_vec(shape, values.into_iter().map(f16::from_f32).collect()),
        DataType::Bf16 => Tensor::from_vec(shape, values.into_iter().map(bf16::from_f32).collect()),
        DataType::Fp64 => Tensor::from_vec(shape, values.into_iter().map(f64::from).collect()),
        _ => Tensor::from_vec(shape, values),
    }
}

pub(crate) fn integers(datatype: DataType, shape: &[usize], values: Vec<u32>) -> Result<Tensor, TensorError> {
    match datatype {
        DataType::Int32 => Tensor::from_vec(shape, values.into_iter().map(u32::cast_signed).collect()),
        _ => Tensor::from_vec(shape, values.into_iter().map(i64::from).collect()),
    }
}
