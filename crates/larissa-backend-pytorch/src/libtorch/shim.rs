//! Safe calls into `shim.cpp`.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::{mem, ptr};

use larissa_backend::BackendError;
use tch::{CModule, Device};

use crate::message::trim;
use crate::settings::Switches;

unsafe extern "C" {
    safe fn larissa_torch_enter(switches: &Switches, optimise: bool, gpu: c_int, scope: &mut *mut c_void) -> Failure;
    fn larissa_torch_leave(scope: *mut c_void);
    fn larissa_torch_twin(module: *const c_void, twin: &mut *mut c_void) -> Failure;
    safe fn larissa_torch_set_intra_op_threads(count: c_int) -> Failure;
    safe fn larissa_torch_set_inter_op_threads(count: c_int) -> Failure;
    safe fn larissa_torch_count_gpus(count: &mut c_int) -> Failure;
    safe fn larissa_torch_empty_gpu_cache() -> Failure;
    pub(super) safe fn larissa_torch_address_in_library() -> *const c_void;
}

/// Null, or a message from `strdup` that nothing else owns. Only the shim makes one.
#[repr(transparent)]
#[must_use]
struct Failure(*mut c_char);

impl Failure {
    fn check(self) -> Result<(), BackendError> {
        if self.0.is_null() {
            return Ok(());
        }
        // SAFETY: `strdup` made it, so it ends in NUL.
        let message = trim(&unsafe { CStr::from_ptr(self.0) }.to_string_lossy());
        // SAFETY: it came from `malloc`, and this consumes its only owner.
        unsafe { libc::free(self.0.cast()) };
        Err(BackendError::internal(message))
    }
}

/// Applies a model's settings to the calling thread until it is dropped. The raw pointer keeps it on that thread.
pub(super) struct Scope(*mut c_void);

impl Scope {
    pub(super) fn enter(switches: &Switches, optimise: bool, device: Device) -> Result<Self, BackendError> {
        let gpu = if let Device::Cuda(ordinal) = device { ordinal as c_int } else { -1 };
        let mut scope = ptr::null_mut();
        larissa_torch_enter(switches, optimise, gpu, &mut scope).check()?;
        Ok(Self(scope))
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        // SAFETY: the pointer came from `larissa_torch_enter` on this thread, and is given back once.
        unsafe { larissa_torch_leave(self.0) }
    }
}

/// A module with the same weights, whose graphs are compiled apart from the original's.
pub(super) fn twin(module: &CModule) -> Result<CModule, BackendError> {
    let mut twin = ptr::null_mut();
    // SAFETY: in the pinned version of tch, a `CModule` is nothing but a pointer to a `torch::jit::Module`, which it
    // frees with `delete`. `transmute` checks the size. The shim only reads the original, and makes the twin with `new`.
    unsafe {
        larissa_torch_twin(mem::transmute_copy::<CModule, *const c_void>(module), &mut twin).check()?;
        Ok(mem::transmute::<*mut c_void, CModule>(twin))
    }
}

/// For the calling thread.
pub(super) fn set_intra_op_threads(count: u16) -> Result<(), BackendError> {
    larissa_torch_set_intra_op_threads(count.into()).check()
}

/// For the process, which can be given only one count.
pub(super) fn set_inter_op_threads(count: u16) -> Result<(), BackendError> {
    larissa_torch_set_inter_op_threads(count.into()).check()
}

pub(super) fn count_gpus() -> Result<u32, BackendError> {
    let mut count = 0;
    larissa_torch_count_gpus(&mut count).check()?;
    Ok(count.try_into().unwrap_or(0))
}

pub(super) fn empty_gpu_cache() -> Result<(), BackendError> {
    larissa_torch_empty_gpu_cache().check()
}
