use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;

use bytes::Bytes;
use larissa_tensor::{DataType, Tensor, element_count};
use ort::memory::{Allocator, MemoryInfo};
use ort::{AsPointer, Error, Result, sys};

use super::call;
use crate::datatype::{from_onnx, to_onnx};
use crate::session::Loaded;

/// Below this size, copying an output is cheaper than keeping the runtime's buffer alive.
const WORTH_SHARING: usize = 4096;

/// An owned `OrtValue`, or null. Its elements may be in a buffer that lives for `'a`.
#[repr(transparent)]
pub(super) struct Value<'a>(*mut sys::OrtValue, PhantomData<&'a [u8]>);

impl<'a> Value<'a> {
    pub(super) fn null() -> Self {
        Self(ptr::null_mut(), PhantomData)
    }

    pub(super) fn as_ptr(&self) -> *const sys::OrtValue {
        self.0
    }

    /// `bytes` must be aligned for `datatype`, which must not be `BYTES`. The runtime checks their length.
    pub(super) fn over(datatype: DataType, shape: &[usize], bytes: &'a [u8], memory: &MemoryInfo<'_>) -> Result<Self> {
        let (shape, mut value) = (signed(shape), Self::null());
        // SAFETY: each pointer has the length passed with it, and the bytes outlive the value.
        unsafe {
            call!(CreateTensorWithDataAsOrtValue(
                memory.ptr(),
                bytes.as_ptr().cast_mut().cast(),
                bytes.len(),
                shape.as_ptr(),
                shape.len(),
                to_onnx(datatype).into(),
                &mut value.0
            ))?;
        }
        Ok(value)
    }

    /// Strings are copied, and anything else is borrowed.
    pub(super) fn borrowing(tensor: &'a Tensor, memory: &MemoryInfo<'_>) -> Result<Self> {
        let Ok(strings) = tensor.strings() else {
            return Self::over(tensor.datatype(), tensor.shape(), tensor.as_bytes(), memory);
        };
        let (shape, element, mut value) = (signed(tensor.shape()), to_onnx(DataType::Bytes).into(), Self::null());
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
    /// # Safety
    ///
    /// The caller owns `value`, and gives it up.
    pub(super) unsafe fn from_raw(value: *mut sys::OrtValue) -> Self {
        Self(value, PhantomData)
    }

    /// Takes an output of a run. An output can be one of the run's inputs, whose buffer the value does not own:
    /// `within_an_input` must recognise such elements, and return bytes that do own them.
    pub(super) fn into_tensor(
        self,
        within_an_input: impl Fn(&[u8]) -> Option<Bytes>,
        loaded: &Arc<Loaded>,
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
        let bytes = match within_an_input(elements) {
            Some(bytes) => bytes,
            None if elements.len() < WORTH_SHARING => Bytes::copy_from_slice(elements),
            None => Bytes::from_owner(Output { elements, _value: self, _session: Arc::clone(loaded) }),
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

fn signed(shape: &[usize]) -> Vec<i64> {
    shape.iter().map(|&size| size as i64).collect()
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
    _session: Arc<Loaded>,
}

// SAFETY: nothing writes to the elements after the run, and the runtime's allocators are thread-safe.
unsafe impl Send for Output {}

impl AsRef<[u8]> for Output {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the value and the session, one of which owns the elements, live as long as `self`.
        unsafe { &*self.elements }
    }
}
