//! Owned handles to a module and to values, on tch's C functions.
//!
//! tch's own `CModule` cannot be given to the shim, and never frees the arguments of a call that fails.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

use tch::{Device, IValue, TchError};
use torch_sys::{self as sys, CIValue, CModule_};

use super::shim;
use super::tensor::copy_in;
use crate::value::Value;

pub(super) struct Script(*mut CModule_);

// SAFETY: a module belongs to no thread.
unsafe impl Send for Script {}
// SAFETY: libtorch lets threads run one module at once, and nothing else changes it after loading.
unsafe impl Sync for Script {}

impl Script {
    /// The module is put in evaluation mode.
    pub(super) fn load(file: &Path, device: Device) -> Result<Self, TchError> {
        let file = CString::new(file.as_os_str().as_bytes())?;
        // SAFETY: the path is a C string.
        let script = Self(checked(unsafe { sys::atm_load_on_device(file.as_ptr(), shim::gpu_number(device)) })?);
        // SAFETY: the module is alive, and not yet shared.
        unsafe { sys::atm_eval(script.0) };
        checked(script)
    }

    /// A module with the same weights, whose graphs are compiled apart from this one's.
    pub(super) fn twin(&self) -> Result<Self, larissa_backend::BackendError> {
        // SAFETY: the module is alive.
        unsafe { shim::twin(self.0) }.map(Self)
    }

    pub(super) fn forward(&self, arguments: &[Value], device: Device) -> Result<IValue, TchError> {
        let arguments = Handle::each(arguments, device)?;
        // SAFETY: the module and the arguments are alive, and the call takes over none of them.
        Handle::own(unsafe { sys::atm_forward_(self.0, arguments.as_ptr().cast(), count(&arguments)?) })?.read()
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        // SAFETY: this is the module's only owner.
        unsafe { sys::atm_free(self.0) }
    }
}

/// Transparent, so that a slice of handles is an array of pointers.
#[repr(transparent)]
struct Handle(*mut CIValue);

impl Handle {
    /// Takes over what one of tch's C functions has just returned.
    fn own(value: *mut CIValue) -> Result<Self, TchError> {
        checked(value).map(Self)
    }

    fn each(values: &[Value], device: Device) -> Result<Vec<Self>, TchError> {
        values.iter().map(|value| Self::new(value, device)).collect()
    }

    fn new(value: &Value, device: Device) -> Result<Self, TchError> {
        // SAFETY: each function copies from live values, or from an array that comes with its own length.
        Self::own(unsafe {
            match value {
                Value::None => sys::ati_none(),
                Value::Bool(value) => sys::ati_bool((*value).into()),
                Value::Int(value) => sys::ati_int(*value),
                Value::Float(value) => sys::ati_double(*value),
                Value::Str(text) => sys::ati_string(CString::new(text.as_str())?.as_ptr()),
                Value::Tensor(tensor) => sys::ati_tensor(copy_in(tensor, device)?.as_mut_ptr()),
                Value::Bools(values) => sys::ati_bool_list(values.as_ptr().cast(), count(values)?),
                Value::Ints(values) => sys::ati_int_list(values.as_ptr(), count(values)?),
                Value::Floats(values) => sys::ati_double_list(values.as_ptr(), count(values)?),
                Value::Strs(texts) => {
                    let texts = texts.iter().map(|text| CString::new(text.as_str())).collect::<Result<Vec<_>, _>>()?;
                    let pointers: Vec<_> = texts.iter().map(|text| text.as_ptr()).collect();
                    sys::ati_string_list(pointers.as_ptr(), count(&pointers)?)
                }
                Value::Tensors(tensors) => {
                    let mut tensors = tensors.iter().map(|one| copy_in(one, device)).collect::<Result<Vec<_>, _>>()?;
                    let pointers: Vec<_> = tensors.iter_mut().map(tch::Tensor::as_mut_ptr).collect();
                    sys::ati_tensor_list(pointers.as_ptr(), count(&pointers)?)
                }
                Value::Tuple(members) => sys::ati_tuple(Self::each(members, device)?.as_ptr().cast(), count(members)?),
                Value::Dict(entries) => {
                    let pair =
                        |(key, tensor): &(String, _)| [Value::Str(key.clone()), Value::Tensor(Clone::clone(tensor))];
                    let alternating = Self::each(&entries.iter().flat_map(pair).collect::<Vec<_>>(), device)?;
                    sys::ati_generic_dict(alternating.as_ptr().cast(), count(entries)?)
                }
            }
        })
    }

    /// Whatever no output can hold, such as an object, reads as `None`.
    fn read(&self) -> Result<IValue, TchError> {
        // SAFETY: the value is alive, and its tag says which function may read it.
        unsafe {
            Ok(match checked(sys::ati_tag(self.0)).unwrap_or(0) {
                1 => IValue::Tensor(tch::Tensor::from_ptr(checked(sys::ati_to_tensor(self.0))?)),
                2 => IValue::Double(checked(sys::ati_to_double(self.0))?),
                3 => IValue::Int(checked(sys::ati_to_int(self.0))?),
                4 => IValue::Bool(checked(sys::ati_to_bool(self.0))? != 0),
                5 => IValue::Tuple(self.members(1, sys::ati_to_tuple)?),
                6 => IValue::IntList(self.elements(1, 0, sys::ati_to_int_list)?),
                7 => IValue::DoubleList(self.elements(1, 0.0, sys::ati_to_double_list)?),
                8 => IValue::BoolList(self.elements(1, 0, sys::ati_to_bool_list)?.iter().map(|&on| on != 0).collect()),
                9 => IValue::String(take_text(checked(sys::ati_to_string(self.0))?).unwrap_or_default()),
                10 => {
                    let tensors = self.elements(1, ptr::null_mut(), sys::ati_to_tensor_list)?;
                    IValue::TensorList(tensors.into_iter().map(|tensor| tch::Tensor::from_ptr(tensor)).collect())
                }
                12 => IValue::GenericList(self.members(1, sys::ati_to_generic_list)?),
                13 => {
                    let mut alternating = self.members(2, sys::ati_to_generic_dict)?.into_iter();
                    IValue::GenericDict(std::iter::from_fn(|| alternating.next().zip(alternating.next())).collect())
                }
                _ => IValue::None,
            })
        }
    }

    /// # Safety
    ///
    /// `fill` must write `width` elements for each member of this container.
    unsafe fn elements<T: Clone>(&self, width: usize, blank: T, fill: Fill<T>) -> Result<Vec<T>, TchError> {
        // SAFETY: the value is alive.
        let length = checked(unsafe { sys::ati_length(self.0) })?;
        let mut elements = vec![blank; width * length.unsigned_abs() as usize];
        // SAFETY: by the caller's promise, there is room.
        unsafe { fill(self.0, elements.as_mut_ptr(), length) };
        checked(elements)
    }

    /// # Safety
    ///
    /// As for [`elements`](Self::elements), and each must be a new value.
    unsafe fn members(&self, width: usize, fill: Fill<*mut CIValue>) -> Result<Vec<IValue>, TchError> {
        // SAFETY: the caller's promise.
        let members = unsafe { self.elements(width, ptr::null_mut(), fill) }?;
        members.into_iter().map(Self).collect::<Vec<_>>().iter().map(Self::read).collect()
    }
}

type Fill<T> = unsafe extern "C" fn(*mut CIValue, *mut T, c_int);

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: this is the value's only owner.
        unsafe { sys::ati_free(self.0) }
    }
}

fn count<T>(items: &[T]) -> Result<c_int, TchError> {
    items.len().try_into().map_err(|_| TchError::Torch(format!("a list of {} is too long for libtorch", items.len())))
}

/// tch's C functions catch exceptions, and leave the message for the calling thread.
pub(super) fn checked<T>(returned: T) -> Result<T, TchError> {
    // SAFETY: the message is null or from `strdup`, and fetching it hands it over.
    unsafe { take_text(sys::get_and_reset_last_err()) }.map_or(Ok(returned), |message| Err(TchError::Torch(message)))
}

/// # Safety
///
/// `text` must be null, or come from `strdup` and have no other owner.
pub(super) unsafe fn take_text(text: *mut c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    unsafe {
        let copy = (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned());
        libc::free(text.cast());
        copy
    }
}
