//! Byte buffers that are aligned for their elements.

use bytes::Bytes;

use crate::{Element, TensorError, element_count};

/// The size of the widest element.
const ALIGNMENT: usize = 8;

struct Elements<T>(Vec<T>);

impl<T: Element> AsRef<[u8]> for Elements<T> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

pub(crate) fn share<T: Element>(values: Vec<T>) -> Bytes {
    Bytes::from_owner(Elements(values))
}

/// Zeros for a tensor of this shape whose elements have `size` bytes, or an error where there is no room for them.
pub(crate) fn zeroed(shape: &[usize], size: usize) -> Result<Vec<u8>, TensorError> {
    let (length, mut data) = (element_count(shape)? * size, Vec::new());
    data.try_reserve_exact(length).map_err(|_| TensorError::TooLarge { shape: shape.to_vec() })?;
    data.resize(length, 0);
    Ok(data)
}

/// Copies `parts`, end to end, into a buffer that is aligned for any element.
pub(crate) fn join<'a>(parts: impl Iterator<Item = &'a [u8]> + Clone) -> Bytes {
    let length: usize = parts.clone().map(<[u8]>::len).sum();
    let mut buffer = Vec::<u8>::with_capacity(length + ALIGNMENT - 1);
    let padding = buffer.as_ptr().addr().wrapping_neg() % ALIGNMENT;
    buffer.resize(padding, 0);
    parts.for_each(|part| buffer.extend_from_slice(part));
    Bytes::from(buffer).slice(padding..)
}

/// `bytes` itself where it starts on a multiple of `alignment`, else a copy that does.
pub(crate) fn aligned(bytes: Bytes, alignment: usize) -> Bytes {
    if bytes.as_ptr().addr().is_multiple_of(alignment) { bytes } else { join([&bytes[..]].into_iter()) }
}
