//! Adds CUDA to libtorch at run time, so that one binary serves with it and without.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, c_char};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use larissa_backend::{BackendError, Device, ErrorKind};

use super::jit::checked;
use super::shim;

pub(super) fn gpus() -> Result<u32, BackendError> {
    add_to_libtorch().clone().map_err(BackendError::internal)?;
    match shim::count_gpus()? {
        0 => {
            Err(BackendError::internal("libtorch finds no GPU: the NVIDIA driver is missing or too old, or shows none"))
        }
        count => Ok(count),
    }
}

/// libtorch's name for a device, if that device is there.
pub(super) fn find(device: Device) -> Result<tch::Device, BackendError> {
    // Even for the CPU: libtorch decides once whether it has CUDA, and a later model may need it.
    add_to_libtorch();
    match device {
        Device::Cpu => Ok(tch::Device::Cpu),
        Device::Cuda(ordinal) if ordinal < gpus()? => Ok(tch::Device::Cuda(ordinal as usize)),
        _ => Err(BackendError::internal(format_args!("libtorch has no device {device}"))),
    }
}

/// A fault in a kernel, such as an index out of range, leaves the GPU unusable to this process.
pub(super) fn note_if_lost(error: BackendError, device: tch::Device) -> BackendError {
    let tch::Device::Cuda(ordinal) = device else { return error };
    // SAFETY: it takes only a number, and leaves any exception for `checked`. tch's own wrapper would panic on one.
    unsafe { torch_sys::cuda::atc_synchronize(ordinal as i64) };
    if checked(()).is_ok() {
        return error;
    }
    BackendError::new(ErrorKind::Crashed, format_args!("the GPU is lost until this process restarts: {error}"))
}

fn add_to_libtorch() -> &'static Result<(), String> {
    static OUTCOME: OnceLock<Result<(), String>> = OnceLock::new();
    OUTCOME.get_or_init(|| {
        let path = loaded_libtorch().ok_or("cannot tell where libtorch was loaded from")?;
        let path = path.with_file_name("libtorch_cuda.so");
        if !path.exists() {
            return Err("this libtorch has no CUDA: run `larissa install torch-cuda`".to_owned());
        }
        open(&path).map_err(|reason| format!("libtorch's CUDA library did not load: {reason}"))
    })
}

fn loaded_libtorch() -> Option<PathBuf> {
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` only compares the address, and has filled `info` if it returns anything but 0.
    let info = unsafe {
        (libc::dladdr(shim::larissa_torch_address_in_library(), info.as_mut_ptr()) != 0).then(|| info.assume_init())?
    };
    // SAFETY: the name lives as long as the library, which is linked and so never unloaded.
    Some(OsStr::from_bytes(unsafe { bytes_at(info.dli_fname) }?).into())
}

/// The library registers its operators as it loads, and is never closed.
fn open(path: &Path) -> Result<(), String> {
    let path = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
    // SAFETY: the path ends in NUL, and the library belongs with the libtorch that is already running.
    if !unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) }.is_null() {
        return Ok(());
    }
    // SAFETY: the message is this thread's, and is copied before the next call to the loader.
    Err(String::from_utf8_lossy(unsafe { bytes_at(libc::dlerror()) }.unwrap_or_default()).into_owned())
}

/// # Safety
///
/// `text` must be null, or a C string that lives for `'a`.
unsafe fn bytes_at<'a>(text: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes())
}
