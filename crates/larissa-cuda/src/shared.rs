//! GPU memory that is shared between processes.

use cudarc::driver::{result, sys};

use crate::driver::failed;
use crate::{CudaError, Gpu};

/// The length of a `cudaIpcMemHandle_t`.
const HANDLE_BYTES: usize = 64;

/// GPU memory that two processes can read and write.
#[derive(Debug)]
pub struct SharedMemory {
    gpu: Gpu,
    start: sys::CUdeviceptr,
    length: usize,
    handle: [u8; HANDLE_BYTES],
    is_own: bool,
}

impl SharedMemory {
    /// Allocates memory, whose [`handle`](Self::handle) another process can open. It is not cleared.
    pub fn allocate(gpu: &Gpu, length: usize) -> Result<Self, CudaError> {
        gpu.make_current()?;
        // SAFETY: a context is current, and the memory is only ever copied to and from.
        let start = unsafe { result::malloc_sync(length) }.map_err(failed("allocate memory"))?;
        let mut memory = Self { gpu: gpu.clone(), start, length, handle: [0; HANDLE_BYTES], is_own: true };
        let mut handle = sys::CUipcMemHandle { reserved: [0; HANDLE_BYTES] };
        // SAFETY: `start` is the start of an allocation.
        unsafe { sys::cuIpcGetMemHandle(&mut handle, start) }.result().map_err(failed("share memory"))?;
        memory.handle = bytemuck::cast(handle.reserved);
        Ok(memory)
    }

    /// Opens the memory of another process, by the bytes of its `cudaIpcMemHandle_t`.
    ///
    /// That process must not free the memory until this is dropped. A process cannot open its own handle.
    pub fn open(gpu: &Gpu, handle: &[u8]) -> Result<Self, CudaError> {
        let handle = <[u8; HANDLE_BYTES]>::try_from(handle).map_err(|_| CudaError::Handle { bytes: handle.len() })?;
        gpu.make_current()?;
        let (mut start, flags) = (0, sys::CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS as u32);
        // SAFETY: a context is current, and the driver checks the handle.
        unsafe {
            sys::cuIpcOpenMemHandle_v2(&mut start, sys::CUipcMemHandle { reserved: bytemuck::cast(handle) }, flags)
        }
        .result()
        .map_err(failed("open the shared memory"))?;
        let mut memory = Self { gpu: gpu.clone(), start, length: 0, handle, is_own: false };
        let (mut base, mut size) = (0, 0);
        // SAFETY: `start` is in an allocation that has just been mapped.
        unsafe { sys::cuMemGetAddressRange_v2(&mut base, &mut size, start) }.result().map_err(failed("measure it"))?;
        memory.length = size.saturating_sub((start - base) as usize);
        Ok(memory)
    }

    /// What another process opens it by.
    pub fn handle(&self) -> &[u8] {
        &self.handle
    }

    /// Its length, as the driver knows it.
    pub fn byte_count(&self) -> usize {
        self.length
    }

    /// Fills `buffer` with the bytes from `offset` on.
    pub fn read(&self, offset: usize, buffer: &mut [u8]) -> Result<(), CudaError> {
        let source = self.address(offset, buffer.len())?;
        // SAFETY: the range is inside the allocation, and the context is current.
        unsafe { result::memcpy_dtoh_sync(buffer, source) }.map_err(failed("read the shared memory"))
    }

    /// Returns once the bytes are on the GPU, where the other process can see them.
    pub fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), CudaError> {
        let target = self.address(offset, bytes.len())?;
        // SAFETY: as in `read`. A copy from pageable memory may return early, hence the wait on the default stream.
        unsafe {
            result::memcpy_htod_sync(target, bytes).and_then(|()| result::stream::synchronize(result::stream::null()))
        }
        .map_err(failed("write the shared memory"))
    }

    fn address(&self, offset: usize, bytes: usize) -> Result<sys::CUdeviceptr, CudaError> {
        if offset.checked_add(bytes).is_none_or(|end| end > self.length) {
            return Err(CudaError::OutOfRange { offset, bytes, length: self.length });
        }
        self.gpu.make_current().map(|()| self.start + offset as u64)
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        if self.gpu.make_current().is_ok() {
            // SAFETY: it was allocated or opened by this value, and is let go once.
            _ = unsafe {
                if self.is_own { sys::cuMemFree_v2(self.start) } else { sys::cuIpcCloseMemHandle(self.start) }
            };
        }
    }
}
