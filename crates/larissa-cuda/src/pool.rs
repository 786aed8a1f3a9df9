use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::driver::Pinned;
use crate::{CudaError, Gpu};

const SMALLEST: usize = 64 << 10;

/// Host buffers that are used again and again, because pinning memory takes far longer than filling it.
///
/// It never holds more buffers than were in use at once. Clones share them.
#[derive(Clone)]
pub struct BufferPool {
    pinned_for: Option<Gpu>,
    idle: Arc<Mutex<Vec<Memory>>>,
}

struct Memory {
    capacity: usize,
    kind: Kind,
}

enum Kind {
    Pinned(Pinned),
    Pageable(Vec<u64>),
}

impl BufferPool {
    /// Buffers that GPUs can read directly.
    pub fn pinned(gpu: &Gpu) -> Self {
        Self { pinned_for: Some(gpu.clone()), idle: Arc::default() }
    }

    /// Buffers of ordinary memory, so that code written for a GPU also runs without one.
    pub fn pageable() -> Self {
        Self { pinned_for: None, idle: Arc::default() }
    }

    /// A buffer of at least `bytes`, aligned for any tensor. It holds whatever its last user left in it.
    pub fn take(&self, bytes: usize) -> Result<Buffer, CudaError> {
        let mut idle = self.idle();
        idle.sort_unstable_by_key(|memory| memory.capacity);
        let memory = match idle.iter().position(|memory| memory.capacity >= bytes) {
            Some(index) => idle.remove(index),
            None => {
                let outgrown = idle.pop();
                drop((idle, outgrown));
                self.allocate(bytes)?
            }
        };
        Ok(Buffer { memory: Some(memory), pool: self.clone() })
    }

    fn allocate(&self, bytes: usize) -> Result<Memory, CudaError> {
        let capacity = bytes.max(SMALLEST).checked_next_power_of_two().ok_or(CudaError::TooLarge { bytes })?;
        let Some(gpu) = &self.pinned_for else {
            let (mut words, count) = (Vec::new(), capacity / size_of::<u64>());
            words.try_reserve_exact(count).map_err(|_| CudaError::TooLarge { bytes })?;
            words.resize(count, 0);
            return Ok(Memory { capacity, kind: Kind::Pageable(words) });
        };
        Ok(Memory { capacity, kind: Kind::Pinned(gpu.pin(capacity)?) })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Memory>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for BufferPool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("BufferPool").field("pinned_for", &self.pinned_for).finish_non_exhaustive()
    }
}

/// Bytes on loan from a [`BufferPool`], which gets them back when this is dropped. There may be more than were asked
/// for.
pub struct Buffer {
    memory: Option<Memory>,
    pool: BufferPool,
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self.memory.as_ref().map(|memory| &memory.kind) {
            Some(Kind::Pinned(pinned)) => pinned.bytes(),
            Some(Kind::Pageable(words)) => bytemuck::cast_slice(words),
            None => &[],
        }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        match self.memory.as_mut().map(|memory| &mut memory.kind) {
            Some(Kind::Pinned(pinned)) => pinned.bytes_mut(),
            Some(Kind::Pageable(words)) => bytemuck::cast_slice_mut(words),
            None => &mut [],
        }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Buffer").field("len", &self.len()).field("pool", &self.pool).finish()
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.pool.idle().extend(self.memory.take());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_come_back_and_outgrown_ones_are_freed() {
        let pool = BufferPool::pageable();
        let mut pair = [pool.take(10).unwrap(), pool.take(SMALLEST + 1).unwrap()];
        pair.iter_mut().zip([1, 2]).for_each(|(buffer, mark)| buffer[0] = mark);
        drop(pair);
        assert_eq!([10, SMALLEST + 1].map(|bytes| pool.take(bytes).unwrap()[0]), [1, 2]);
        for power in 18..24 {
            assert_eq!(pool.take(1 << power).unwrap().len(), 1 << power);
        }
        assert_eq!(pool.idle().len(), 2);
        assert_eq!(pool.take(usize::MAX).err(), Some(CudaError::TooLarge { bytes: usize::MAX }));
    }
}
