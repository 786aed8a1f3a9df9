use bytes::Bytes;
use larissa_tensor::{DataType, Element, Tensor};

use super::pb;
use crate::InferRequest;

/// Writes a request with typed contents, for a server that cannot read raw ones. The model is left empty.
///
/// FP16 and BF16 have no typed form, and the two forms cannot be mixed, so a request that has either stays raw.
pub fn typed_request(request: InferRequest) -> pb::ModelInferRequest {
    let typed: Option<Vec<_>> = request.inputs.iter().map(|input| contents(&input.tensor)).collect();
    let mut wire = pb::ModelInferRequest::from(request);
    if let Some(typed) = typed {
        wire.raw_input_contents.clear();
        wire.inputs.iter_mut().zip(typed).for_each(|(input, contents)| input.contents = Some(contents));
    }
    wire
}

fn contents(tensor: &Tensor) -> Option<pb::InferTensorContents> {
    let mut contents = pb::InferTensorContents::default();
    match tensor.datatype() {
        DataType::Bool => contents.bool_contents = widen::<bool, _>(tensor)?,
        DataType::Int8 => contents.int_contents = widen::<i8, _>(tensor)?,
        DataType::Int16 => contents.int_contents = widen::<i16, _>(tensor)?,
        DataType::Int32 => contents.int_contents = widen::<i32, _>(tensor)?,
        DataType::Int64 => contents.int64_contents = widen::<i64, _>(tensor)?,
        DataType::Uint8 => contents.uint_contents = widen::<u8, _>(tensor)?,
        DataType::Uint16 => contents.uint_contents = widen::<u16, _>(tensor)?,
        DataType::Uint32 => contents.uint_contents = widen::<u32, _>(tensor)?,
        DataType::Uint64 => contents.uint64_contents = widen::<u64, _>(tensor)?,
        DataType::Fp32 => contents.fp32_contents = widen::<f32, _>(tensor)?,
        DataType::Fp64 => contents.fp64_contents = widen::<f64, _>(tensor)?,
        DataType::Bytes => contents.bytes_contents = tensor.strings().ok()?.map(Bytes::copy_from_slice).collect(),
        _ => return None,
    }
    Some(contents)
}

fn widen<T: Element, Wide: From<T>>(tensor: &Tensor) -> Option<Vec<Wide>> {
    Some(tensor.as_slice::<T>().ok()?.iter().map(|&element| element.into()).collect())
}
