use std::fmt::Display;

use bytes::Bytes;
use larissa_tensor::{DataType, Element, Tensor};

use super::pb::InferTensorContents;

pub(super) fn describe(datatype: &str, shape: &[i64]) -> Result<(DataType, Vec<usize>), String> {
    let datatype = datatype.parse::<DataType>().map_err(|error| error.to_string())?;
    let size = |(index, &size): (usize, &i64)| {
        usize::try_from(size).map_err(|_| format!("dimension {index} of its shape is {size}; give its real size"))
    };
    Ok((datatype, shape.iter().enumerate().map(size).collect::<Result<_, _>>()?))
}

/// Reads a tensor from whichever of its two forms was sent.
pub(super) fn read(
    datatype: DataType,
    shape: Vec<usize>,
    contents: Option<InferTensorContents>,
    raw: Option<Bytes>,
) -> Result<Tensor, String> {
    match (raw, contents) {
        (Some(_), Some(contents)) if element_count(&contents) > 0 => Err("it has both raw and typed contents".into()),
        (Some(raw), _) => Tensor::from_bytes(datatype, shape, raw).map_err(|error| error.to_string()),
        (None, contents) => read_typed(datatype, &shape, contents.unwrap_or_default()),
    }
}

fn element_count(c: &InferTensorContents) -> usize {
    let integers = c.int_contents.len() + c.int64_contents.len() + c.uint_contents.len() + c.uint64_contents.len();
    integers + c.bool_contents.len() + c.fp32_contents.len() + c.fp64_contents.len() + c.bytes_contents.len()
}

fn read_typed(datatype: DataType, shape: &[usize], contents: InferTensorContents) -> Result<Tensor, String> {
    let sent = element_count(&contents);
    let (field, tensor) = match datatype {
        DataType::Bool => ("bool_contents", Tensor::from_vec(shape, contents.bool_contents)),
        DataType::Int8 => ("int_contents", Tensor::from_vec(shape, narrow::<_, i8>(contents.int_contents)?)),
        DataType::Int16 => ("int_contents", Tensor::from_vec(shape, narrow::<_, i16>(contents.int_contents)?)),
        DataType::Int32 => ("int_contents", Tensor::from_vec(shape, contents.int_contents)),
        DataType::Int64 => ("int64_contents", Tensor::from_vec(shape, contents.int64_contents)),
        DataType::Uint8 => ("uint_contents", Tensor::from_vec(shape, narrow::<_, u8>(contents.uint_contents)?)),
        DataType::Uint16 => ("uint_contents", Tensor::from_vec(shape, narrow::<_, u16>(contents.uint_contents)?)),
        DataType::Uint32 => ("uint_contents", Tensor::from_vec(shape, contents.uint_contents)),
        DataType::Uint64 => ("uint64_contents", Tensor::from_vec(shape, contents.uint64_contents)),
        DataType::Fp32 => ("fp32_contents", Tensor::from_vec(shape, contents.fp32_contents)),
        DataType::Fp64 => ("fp64_contents", Tensor::from_vec(shape, contents.fp64_contents)),
        DataType::Bytes => ("bytes_contents", Tensor::from_strings(shape, contents.bytes_contents)),
        _ => ("raw contents", Tensor::from_bytes(datatype, shape, Bytes::new())),
    };
    match tensor {
        Ok(tensor) if tensor.len() == sent => Ok(tensor),
        Ok(_) => Err(format!("{datatype} goes in {field}, but another field has values")),
        Err(error) => Err(format!("{error} in {field}")),
    }
}

fn narrow<Wide: Copy + Display, T: Element + TryFrom<Wide>>(values: Vec<Wide>) -> Result<Vec<T>, String> {
    let narrow = |(index, value): (usize, Wide)| {
        T::try_from(value).map_err(|_| format!("element {index} is {value}, which does not fit in {}", T::DATATYPE))
    };
    values.into_iter().enumerate().map(narrow).collect()
}
