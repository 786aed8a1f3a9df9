//! The calls into the driver. cudarc panics where there is none, so each way in checks for it first.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::{Arc, LazyLock};

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};

use crate::CudaError;

/// The newest CUDA that the driver can run, as 1000 times the major version plus 10 times the minor.
pub fn driver_version() -> Result<u32, CudaError> {
    require_driver()?;
    let mut version = 0;
    // SAFETY: the driver is present, and this call needs no initialisation.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result().map_err(failed("report its version"))?;
    Ok(version.unsigned_abs())
}

/// How many GPUs `CUDA_VISIBLE_DEVICES` shows. There is at least one, or else an error that says why not.
pub fn device_count() -> Result<u32, CudaError> {
    require_driver()?;
    match CudaContext::device_count() {
        Ok(count @ 1..) => Ok(count.unsigned_abs()),
        Ok(_) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => Err(CudaError::NoDevice),
        Err(error) => Err(failed("start")(error)),
    }
}

/// The ids of the visible GPUs as `nvidia-smi` prints them, found without making a context, which costs GPU memory.
///
/// A MIG instance gives the id of its card, so several may give the same one.
pub(crate) fn device_uuids() -> Result<Vec<String>, CudaError> {
    let uuid = |ordinal: u32| {
        let uuid =
            result::device::get(ordinal as i32).and_then(result::device::get_uuid).map_err(failed("name a GPU"))?;
        let hex = format!("{:032x}", u128::from_be_bytes(bytemuck::cast(uuid.bytes)));
        Ok(format!("GPU-{}-{}-{}-{}-{}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]))
    };
    (0..device_count()?).map(uuid).collect()
}

fn require_driver() -> Result<(), CudaError> {
    // SAFETY: this loads NVIDIA's own library, whose initialisers are safe to run at any time.
    static PRESENT: LazyLock<bool> = LazyLock::new(|| unsafe { sys::is_culib_present() });
    if *PRESENT { Ok(()) } else { Err(CudaError::NoDriver) }
}

pub(crate) fn failed(action: &'static str) -> impl Fn(DriverError) -> CudaError {
    move |error| match error.0 {
        CUresult::CUDA_ERROR_STUB_LIBRARY => CudaError::NoDriver,
        _ => CudaError::Driver { action, reason: describe(error) },
    }
}

/// Asks the driver, since a newer one has codes that cudarc's enum has no name for.
fn describe(error: DriverError) -> String {
    match (error.error_string(), error.error_name()) {
        (Ok(text), Ok(name)) => format!("{} ({})", text.to_string_lossy(), name.to_string_lossy()),
        _ => format!("error {}", error.0 as u32),
    }
}

/// One GPU, through the primary context that every CUDA library in the process shares.
#[derive(Clone, Debug)]
pub struct Gpu {
    context: Arc<CudaContext>,
}

impl Gpu {
    /// The GPU with this number among the visible ones. It is made [current](Self::make_current) on this thread.
    pub fn open(ordinal: u32) -> Result<Self, CudaError> {
        device_count()?;
        Ok(Self { context: CudaContext::new(ordinal as usize).map_err(failed("open the GPU"))? })
    }

    /// Its product name.
    pub fn name(&self) -> Result<String, CudaError> {
        self.context.name().map_err(failed("name a GPU"))
    }

    /// A new stream, which does not wait for the default one.
    pub fn stream(&self) -> Result<Stream, CudaError> {
        Ok(Stream { stream: self.context.new_stream().map_err(failed("make a stream"))?, gpu: self.clone() })
    }

    /// Makes this the GPU that CUDA libraries use on the calling thread. Until then they use GPU 0.
    pub fn make_current(&self) -> Result<(), CudaError> {
        self.context.bind_to_thread().map_err(failed("use the GPU on this thread"))
    }

    pub(crate) fn pin(&self, length: usize) -> Result<Pinned, CudaError> {
        self.make_current()?;
        // SAFETY: a context is current. The memory is written before anything reads it.
        let start =
            unsafe { result::malloc_host(length, sys::CU_MEMHOSTALLOC_PORTABLE) }.map_err(failed("pin memory"))?;
        let start = NonNull::new(start.cast::<u8>()).ok_or(CudaError::TooLarge { bytes: length })?;
        // SAFETY: the allocation is `length` bytes long.
        unsafe { start.write_bytes(0, length) };
        Ok(Pinned { start, length, gpu: self.clone() })
    }
}

/// A queue of work on one GPU.
#[derive(Debug)]
pub struct Stream {
    stream: Arc<CudaStream>,
    gpu: Gpu,
}

impl Stream {
    /// The GPU that it works on.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// The `CUstream`, or `cudaStream_t`, for a runtime to work on. It is valid while `self` lives.
    pub fn as_raw(&self) -> *mut c_void {
        self.stream.cu_stream().cast()
    }

    /// Waits for the work queued so far.
    ///
    /// After a fault in a kernel, such as an illegal address, this fails until the process ends, as does all other work
    /// on that GPU.
    pub fn synchronize(&self) -> Result<(), CudaError> {
        self.stream.synchronize().map_err(failed("finish a stream's work"))
    }
}

/// Host memory that a GPU can read directly.
pub(crate) struct Pinned {
    start: NonNull<u8>,
    length: usize,
    gpu: Gpu,
}

// SAFETY: it is plain memory with one owner, and was pinned for every context.
unsafe impl Send for Pinned {}
// SAFETY: a shared reference can only read it.
unsafe impl Sync for Pinned {}

impl Pinned {
    pub(crate) fn bytes(&self) -> &[u8] {
        // SAFETY: the allocation is this long and initialised, and `self` is its only owner.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.length) }
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the allocation is this long and initialised, and `self` is its only owner.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.length) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: the pointer came from `malloc_host`, and is freed once.
        _ = self.gpu.context.bind_to_thread().and_then(|()| unsafe { result::free_host(self.start.as_ptr().cast()) });
    }
}
