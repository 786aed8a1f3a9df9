use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;

use bytes::Bytes;
use larissa_tensor::{DataType, Tensor, element_count};
use ort::memory::{Allocator, MemoryInfo};
use ort::session::Session;
use ort::{AsPointer, Error, Result, sys};

use super::call;
use crate::datatype::{from_onnx, to_onnx};

/// Below this size, copying an output is cheaper than keeping the runtime's buffer alive.
const WORTH_SHARING: usize = 4096;

/// An owned `OrtValue`, or null. Its elements may belong to a tensor that lives for `'a`.
#[repr(transparent)]
pub(super) struct Value<'a>(*mut sys::OrtValue, PhantomData<&'a Tensor>);

impl<'a> Value<'a> {
    pub(super) fn null() -> Self {
        Self(ptr::null_mut(), PhantomData)
    }

    pub(super) fn borrowing(tensor: &'a Tensor, memory: &MemoryInfo<'_>) -> Result<Self> {
        let shape: Vec<i64> = tensor.shape().iter().map(|&size| size as i64).collect();
        let (element, bytes) = (to_onnx(tensor.datatype()).into(), tensor.as_bytes());
        let mut value = Self::null();
        let Ok(strings) = tensor.strings() else {
            let data = bytes.as_ptr().cast_mut().cast();
            // SAFETY: a `Tensor`'s bytes match its shape and are aligned for its type, and they outlive the value.
            unsafe {
                call!(CreateTensorWithDataAsOrtValue(
                    memory.ptr(),
                    data,
                    bytes.len(),
                    shape.as_ptr(),
                    shape.len(),
                    element,
                    &mut value.0
                ))?;
            }
            return Ok(value);
        };
        let allocator = Allocator::default();
        // SAFETY: the shape's pointer and length agree, and the default allocator lives as long as the process.
        unsafe {
            call!(CreateTensorAsOrtValue(
                allocator.ptr().cast_mut(),
                shape.as_ptr(),
                shape.len(),
                element,
                &mut value.0
            ))?;
        }
        for (index, string) in strings.enumerate() {
            let mut buffer = ptr::null_mut();
            // SAFETY: the value has one element for each string, and the call makes `buffer` as long as this one.
            unsafe {
                call!(GetResizedStringTensorElementBuffer(value.0, index, string.len(), &mut buffer))?;
                ptr::copy_nonoverlapping(string.as_ptr(), buffer.cast(), string.len());
            }
        }
        Ok(value)
    }
}

impl Value<'static> {
    /// Takes an output of a run. `lent` are that run's inputs, one of which the output may point into.
    pub(super) fn into_tensor<'a>(
        self,
        mut lent: impl Iterator<Item = &'a Bytes>,
        session: &Arc<Session>,
    ) -> Result<Tensor> {
        let (datatype, shape) = self.layout()?;
        let count = element_count(&shape).map_err(Error::wrap)?;
        let Some(size) = datatype.size() else { return self.strings(&shape, count) };
        if count == 0 {
            return Tensor::zeros(datatype, shape).map_err(Error::wrap);
        }
        let mut data = ptr::null_mut();
        // SAFETY: the value is a tensor in host memory with `count` elements, which live as long as it or its input.
        let elements = unsafe {
            call!(GetTensorMutableData(self.0, &mut data))?;
            std::slice::from_raw_parts(data.cast::<u8>(), count * size)
        };
        let bytes = match lent.find(|input| input.as_ptr_range().contains(&elements.as_ptr())) {
            Some(input) => input.slice_ref(elements),
            None if elements.len() < WORTH_SHARING => Bytes::copy_from_slice(elements),
            None => Bytes::from_owner(Output { elements, _value: self, _session: Arc::clone(session) }),
        };
        Tensor::from_bytes(datatype, shape, bytes).map_err(Error::wrap)
    }

    fn layout(&self) -> Result<(DataType, Vec<usize>)> {
        let mut present = 0;
        if !self.0.is_null() {
            // SAFETY: the value is not null.
            unsafe { call!(HasValue(self.0, &mut present))? };
        }
        if present == 0 {
            return Err(Error::new("the model left an optional output empty"));
        }
        let mut info = ShapeInfo(ptr::null_mut());
        let (mut element, mut rank) = (sys::ONNXTensorElementDataType::ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED, 0);
        let mut dims = Vec::new();
        // SAFETY: `info` is valid once the first call succeeds, and `dims` has the length passed with it.
        unsafe {
            call!(GetTensorTypeAndShape(self.0, &mut info.0))?;
            call!(GetTensorElementType(info.0, &mut element))?;
            call!(GetDimensionsCount(info.0, &mut rank))?;
            dims.resize(rank, 0i64);
            call!(GetDimensions(info.0, dims.as_mut_ptr(), rank))?;
        }
        let datatype = from_onnx(element.into()).ok_or_else(|| Error::new(format!("an output is a {element:?}")))?;
        Ok((datatype, dims.into_iter().map(|size| size as usize).collect()))
    }

    fn strings(&self, shape: &[usize], count: usize) -> Result<Tensor> {
        let (mut length, mut text, mut starts) = (0, Vec::<u8>::new(), vec![0; count]);
        // SAFETY: the value is a string tensor with `count` elements, and both buffers have the lengths passed.
        unsafe {
            call!(GetStringTensorDataLength(self.0, &mut length))?;
            text.resize(length, 0);
            call!(GetStringTensorContent(self.0, text.as_mut_ptr().cast(), length, starts.as_mut_ptr(), count))?;
        }
        starts.push(length);
        Tensor::from_strings(shape, starts.windows(2).map(|bounds| &text[bounds[0]..bounds[1]])).map_err(Error::wrap)
    }
}

impl Drop for Value<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the only owner, and releasing null does nothing.
        unsafe { (ort::api().ReleaseValue)(self.0) }
    }
}

struct ShapeInfo(*mut sys::OrtTensorTypeAndShapeInfo);

impl Drop for ShapeInfo {
    fn drop(&mut self) {
        // SAFETY: this is the only owner, and releasing null does nothing.
        unsafe { (ort::api().ReleaseTensorTypeAndShapeInfo)(self.0) }
    }
}

/// Keeps an output's buffer alive while a response points into it. A constant output may be the session's own.
struct Output {
    elements: *const [u8],
    _value: Value<'static>,
    _session: Arc<Session>,
}

// SAFETY: nothing writes to the elements after the run, and the runtime's allocators are thread-safe.
unsafe impl Send for Output {}

impl AsRef<[u8]> for Output {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the value and the session, one of which owns the elements, live as long as `self`.
        unsafe { &*self.elements }
    }
}
