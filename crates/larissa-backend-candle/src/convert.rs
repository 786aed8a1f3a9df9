//! Copies tensors to and from Candle.

use candle_core::{DType, Device, WithDType};
use larissa_backend::tensor::{DataType, Element, Tensor, bf16, f16};

use crate::{Error, Result};

pub(crate) fn to_candle(name: &str, tensor: &Tensor, device: &Device) -> Result<candle_core::Tensor> {
    fn copy<T: Element + WithDType>(tensor: &Tensor, device: &Device) -> Result<candle_core::Tensor> {
        Ok(candle_core::Tensor::from_slice(tensor.as_slice::<T>()?, tensor.shape(), device)?)
    }
    match tensor.datatype() {
        DataType::Bool | DataType::Uint8 => {
            Ok(candle_core::Tensor::from_slice(&tensor.as_bytes()[..], tensor.shape(), device)?)
        }
        DataType::Uint32 => copy::<u32>(tensor, device),
        DataType::Int16 => copy::<i16>(tensor, device),
        DataType::Int32 => copy::<i32>(tensor, device),
        DataType::Int64 => copy::<i64>(tensor, device),
        DataType::Fp16 => copy::<f16>(tensor, device),
        DataType::Bf16 => copy::<bf16>(tensor, device),
        DataType::Fp32 => copy::<f32>(tensor, device),
        DataType::Fp64 => copy::<f64>(tensor, device),
        other => Err(Error::invalid_input(format_args!("input {name:?} is {other}, a type that Candle lacks"))),
    }
}

/// Candle's comparisons give `U8`, so the config's `declared` type says whether that means `BOOL`.
pub(crate) fn from_candle(name: &str, tensor: &candle_core::Tensor, declared: Option<DataType>) -> Result<Tensor> {
    fn copy<T: Element + WithDType>(tensor: &candle_core::Tensor) -> Result<Tensor> {
        Ok(Tensor::from_vec(tensor.dims(), tensor.flatten_all()?.to_vec1::<T>()?)?)
    }
    match tensor.dtype() {
        DType::U8 if declared == Some(DataType::Bool) => {
            let flags = tensor.flatten_all()?.to_vec1::<u8>()?.into_iter().map(|byte| byte != 0);
            Ok(Tensor::from_vec(tensor.dims(), flags.collect())?)
        }
        DType::U8 => copy::<u8>(tensor),
        DType::U32 => copy::<u32>(tensor),
        DType::I16 => copy::<i16>(tensor),
        DType::I32 => copy::<i32>(tensor),
        DType::I64 => copy::<i64>(tensor),
        DType::F16 => copy::<f16>(tensor),
        DType::BF16 => copy::<bf16>(tensor),
        DType::F32 => copy::<f32>(tensor),
        DType::F64 => copy::<f64>(tensor),
        other => Err(Error::internal(format_args!("output {name:?} is {other:?}, which the V2 protocol cannot carry"))),
    }
}
