//! Safe calls into `shim.cpp`.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};
use std::ptr;

use larissa_backend::BackendError;
use tch::Device;
use torch_sys::CModule_;

use super::jit::take_text;
use crate::message::trim;
use crate::settings::Switches;

unsafe extern "C" {
    safe fn larissa_torch_enter(switches: &Switches, optimise: bool, gpu: c_int, scope: &mut *mut c_void) -> Failure;
    fn larissa_torch_leave(scope: *mut c_void);
    fn larissa_torch_twin(module: *const CModule_, twin: &mut *mut CModule_) -> Failure;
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
        // SAFETY: this consumes the message's only owner.
        unsafe { take_text(self.0) }.map_or(Ok(()), |message| Err(BackendError::internal(trim(&message))))
    }
}

/// Applies a model's settings to the calling thread until it is dropped. The raw pointer keeps it on that thread.
pub(super) struct Scope(*mut c_void);

impl Scope {
    pub(super) fn enter(switches: &Switches, optimise: bool, device: Device) -> Result<Self, BackendError> {
        let mut scope = ptr::null_mut();
        larissa_torch_enter(switches, optimise, gpu_number(device), &mut scope).check()?;
        Ok(Self(scope))
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        // SAFETY: the pointer came from `larissa_torch_enter` on this thread, and is given back once.
        unsafe { larissa_torch_leave(self.0) }
    }
}

/// The shim and tch both write -1 for the CPU.
pub(super) fn gpu_number(device: Device) -> c_int {
    if let Device::Cuda(ordinal) = device { ordinal as c_int } else { -1 }
}

/// # Safety
///
/// `module` must be alive.
pub(super) unsafe fn twin(module: *const CModule_) -> Result<*mut CModule_, BackendError> {
    let mut twin = ptr::null_mut();
    // SAFETY: the caller's promise.
    unsafe { larissa_torch_twin(module, &mut twin) }.check().map(|()| twin)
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
