//! Gives a user's value the type and the rank that the model wants.

use std::fmt::Debug;

use anyhow::{Context, Result};
use larissa_backend::tensor::{DataType, Element, Tensor, bf16, f16};
use larissa_client::protocol::TensorMetadata;
use num_traits::NumCast;

/// What still does not fit is left for the server to refuse.
pub(super) fn fit(tensor: Tensor, wanted: &TensorMetadata) -> Result<Tensor> {
    let cast = match (tensor.datatype(), wanted.datatype) {
        (given, wanted) if given == wanted => None,
        (DataType::Fp64, wanted) => cast(tensor.as_slice::<f64>()?, tensor.shape(), wanted)?,
        (DataType::Int64, wanted) => cast(tensor.as_slice::<i64>()?, tensor.shape(), wanted)?,
        // NumPy has no such type, so nobody could round to it beforehand.
        (DataType::Fp32, DataType::Bf16) => {
            let rounded = tensor.as_slice::<f32>()?.iter().copied().map(bf16::from_f32).collect();
            Some(Tensor::from_vec(tensor.shape(), rounded)?)
        }
        _ => None,
    };
    let tensor = cast.unwrap_or(tensor);
    Ok(match full_shape(tensor.shape(), &wanted.shape) {
        Some(shape) => tensor.reshape(shape)?,
        None => tensor,
    })
}

/// Adds dimensions of 1: at the front, which makes one row, or failing that at the back, which makes a row of each.
fn full_shape(given: &[usize], wanted: &[i64]) -> Option<Vec<usize>> {
    let ones = vec![1; wanted.len().checked_sub(given.len())?];
    let fits = |shape: &Vec<usize>| shape.iter().zip(wanted).all(|(&size, &want)| want < 0 || size as i64 == want);
    [[&ones, given].concat(), [given, &ones].concat()].into_iter().find(fits)
}

fn cast<S: Number>(values: &[S], shape: &[usize], wanted: DataType) -> Result<Option<Tensor>> {
    let exactly = match wanted {
        DataType::Uint8 => exactly::<S, u8>,
        DataType::Uint16 => exactly::<S, u16>,
        DataType::Uint32 => exactly::<S, u32>,
        DataType::Uint64 => exactly::<S, u64>,
        DataType::Int8 => exactly::<S, i8>,
        DataType::Int16 => exactly::<S, i16>,
        DataType::Int32 => exactly::<S, i32>,
        DataType::Int64 => exactly::<S, i64>,
        DataType::Fp16 => exactly::<S, f16>,
        DataType::Bf16 => exactly::<S, bf16>,
        DataType::Fp32 => exactly::<S, f32>,
        DataType::Fp64 => exactly::<S, f64>,
        _ => return Ok(None),
    };
    exactly(values, shape).map(Some)
}

trait Number: Element + NumCast + Copy + Debug {}

impl<T: Element + NumCast + Copy + Debug> Number for T {}

fn exactly<S: Number, T: Number>(values: &[S], shape: &[usize]) -> Result<Tensor> {
    let convert = |(index, &value): (usize, &S)| {
        let is_nan = value.to_f64().is_some_and(f64::is_nan);
        T::from(value).filter(|&cast| is_nan || S::from(cast) == Some(value)).with_context(|| {
            let (given, wanted) = (S::DATATYPE, T::DATATYPE);
            format!(
                "the model takes {wanted}, which cannot hold element {index} of this {given} array ({value:?}) \
                 exactly; to accept the change, convert the array with astype() before saving it"
            )
        })
    };
    Ok(Tensor::from_vec(shape, values.iter().enumerate().map(convert).collect::<Result<_>>()?)?)
}
