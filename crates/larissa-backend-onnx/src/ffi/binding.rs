//! A run through I/O binding, with the batch gathered straight into one pooled buffer.
//!
//! For a GPU that buffer is pinned. Binding an input copies it, by DMA, to wherever the node that reads it runs.

use std::ffi::CStr;
use std::ptr;

use bytes::Bytes;
use larissa_cuda::BufferPool;
use larissa_tensor::{Concatenation, DataType, Tensor};
use ort::memory::Allocator;
use ort::session::IoBinding;
use ort::{AsPointer, Error, Result};

use super::value::Value;
use super::{Runner, call};

const ALIGNMENT: usize = 256;

impl Runner {
    pub(crate) fn run_bound<'a>(
        &self,
        names: &[&CStr],
        inputs: impl Iterator<Item = &'a Concatenation> + Clone,
        wanted: &[&CStr],
        pool: &BufferPool,
    ) -> Result<Vec<Tensor>> {
        // Binding copies with whichever GPU is current on this thread, and the runtime does not always set that.
        self.stream().map_or(Ok(()), |stream| stream.gpu().make_current()).map_err(Error::wrap)?;
        // The runtime keeps strings in its own form, on the CPU.
        let is_text = |input: &Concatenation| input.datatype() == DataType::Bytes;
        let room =
            |input: &Concatenation| if is_text(input) { 0 } else { input.byte_count().next_multiple_of(ALIGNMENT) };
        let texts: Vec<_> = inputs.clone().map(|input| is_text(input).then(|| input.to_tensor())).collect();
        let mut buffer = pool.take(inputs.clone().map(room).sum()).map_err(Error::wrap)?;
        let mut free = &mut *buffer;
        let staged = free.as_ptr_range();

        let mut values = Vec::new();
        for (input, text) in inputs.zip(&texts) {
            let slot = free.split_off_mut(..room(input)).and_then(|slot| input.gather_into(slot));
            values.push(match (text, slot) {
                (Some(text), _) => Value::borrowing(text, &self.host_memory)?,
                (None, Some(bytes)) => Value::over(input.datatype(), input.shape(), bytes, &self.host_memory)?,
                (None, None) => return Err(Error::new("the staging buffer is too small")),
            });
        }
        let mut binding = self.loaded.session.create_binding()?;
        // SAFETY: the names end in NUL, and the values and their buffer outlive the binding, which is declared later.
        unsafe {
            for (name, value) in names.iter().zip(&values) {
                call!(BindInput(binding.ptr_mut(), name.as_ptr(), value.as_ptr()))?;
            }
            for name in wanted {
                call!(BindOutputToDevice(binding.ptr_mut(), name.as_ptr(), self.host_memory.ptr()))?;
            }
            call!(RunWithBinding(self.loaded.session.ptr().cast_mut(), self.options.ptr(), binding.ptr()))?;
        }
        // The buffer goes back to the pool, so an output that is also an input cannot keep pointing into it.
        let within_an_input =
            |elements: &[u8]| staged.contains(&elements.as_ptr()).then(|| Bytes::copy_from_slice(elements));
        bound_outputs(&binding)?.into_iter().map(|output| output.into_tensor(within_an_input, &self.loaded)).collect()
    }
}

/// In the order they were bound.
fn bound_outputs(binding: &IoBinding) -> Result<Vec<Value<'static>>> {
    let allocator = Allocator::default();
    let (mut array, mut count) = (ptr::null_mut(), 0);
    // SAFETY: the call makes an array of `count` values with this allocator, and the caller owns it and each value.
    unsafe {
        call!(GetBoundOutputValues(binding.ptr(), allocator.ptr().cast_mut(), &mut array, &mut count))?;
        let values = (0..count).map(|index| Value::from_raw(*array.add(index))).collect();
        call!(AllocatorFree(allocator.ptr().cast_mut(), array.cast()))?;
        Ok(values)
    }
}
