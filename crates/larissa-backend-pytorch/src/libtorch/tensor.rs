//! Copies tensors into libtorch and out of it.
//!
//! Neither way can share bytes: a model may write to its input or keep it, or return a buffer that it later changes.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::{ptr, slice};

use larissa_backend::tensor::{DataType, Tensor, element_count};
use tch::{Device, Kind, TchError};

use super::jit::checked;

/// Each data type, its number in libtorch, and a kind of the same width. tch has no kind for three of them.
const TYPES: [(DataType, c_int, Kind); 13] = [
    (DataType::Uint8, 0, Kind::Uint8),
    (DataType::Int8, 1, Kind::Int8),
    (DataType::Int16, 2, Kind::Int16),
    (DataType::Int32, 3, Kind::Int),
    (DataType::Int64, 4, Kind::Int64),
    (DataType::Fp16, 5, Kind::Half),
    (DataType::Fp32, 6, Kind::Float),
    (DataType::Fp64, 7, Kind::Double),
    (DataType::Bool, 11, Kind::Bool),
    (DataType::Bf16, 15, Kind::BFloat16),
    (DataType::Uint16, 27, Kind::Int16),
    (DataType::Uint32, 28, Kind::Int),
    (DataType::Uint64, 29, Kind::Int64),
];

pub(super) fn copy_in(tensor: &Tensor, device: Device) -> Result<tch::Tensor, TchError> {
    let (datatype, bytes) = (tensor.datatype(), tensor.as_bytes());
    let &(_, number, kind) = TYPES
        .iter()
        .find(|known| known.0 == datatype)
        .ok_or_else(|| TchError::Torch(format!("a tensor cannot hold {datatype}")))?;
    let shape: Vec<_> = tensor.shape().iter().map(|&size| size as i64).collect();
    let host = tch::Tensor::f_empty(shape, (kind, Device::Cpu))?;
    if !bytes.is_empty() {
        // SAFETY: `host` is new and contiguous, with the same shape and element width, so it has room for these.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), host.data_ptr().cast(), bytes.len()) };
    }
    let placed = host.f_to(device)?;
    if matches!(datatype, DataType::Uint16 | DataType::Uint32 | DataType::Uint64) {
        view_as(&placed, number)
    } else {
        Ok(placed)
    }
}

fn view_as(tensor: &tch::Tensor, number: c_int) -> Result<tch::Tensor, TchError> {
    let mut view = ptr::null_mut();
    // SAFETY: `tensor` is alive, and the function writes one new tensor to `view` or leaves an error.
    unsafe { torch_sys::c_generated::atg_view_dtype(&raw mut view, tensor.as_ptr().cast_mut(), number) };
    let view = checked(view)?;
    // SAFETY: the tensor is new, and nothing else owns it.
    Ok(unsafe { tch::Tensor::from_ptr(view) })
}

pub(super) fn copy_out(tensor: &tch::Tensor) -> Result<Tensor, TchError> {
    let misfit = |error: larissa_backend::tensor::TensorError| TchError::Torch(error.to_string());
    let host = tensor.f_to_dense(None, false)?.f_to(Device::Cpu)?.f_resolve_neg()?.f_contiguous()?;
    // SAFETY: `host` is alive, and reading its type cannot fail.
    let number = unsafe { torch_sys::at_scalar_type(host.as_ptr().cast_mut()) };
    let &(datatype, _, kind) = TYPES.iter().find(|known| known.1 == number).ok_or_else(|| {
        let name = host.f_kind().map_or_else(|_| format!("number {number}"), |kind| format!("{kind:?}"));
        TchError::Torch(format!("its type is {name}, which the protocol does not have; convert it in the model"))
    })?;
    // `size` would panic on a nested tensor.
    let sizes = Vec::<i64>::try_from(host.f_internal_shape_as_tensor()?)?;
    let shape: Vec<_> = sizes.into_iter().map(|size| size as usize).collect();
    let bytes = match element_count(&shape).map_err(misfit)? * kind.elt_size_in_bytes() {
        0 => Vec::new(),
        // SAFETY: `host` is dense, contiguous and in host memory, so that many bytes follow its data pointer.
        length => unsafe { slice::from_raw_parts(host.data_ptr().cast::<u8>(), length) }.to_vec(),
    };
    Tensor::from_bytes(datatype, shape, bytes).map_err(misfit)
}
