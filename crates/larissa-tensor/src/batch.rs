//! Joining and splitting along the first dimension.

use smallvec::SmallVec;

use crate::{DataType, Strings, Tensor, TensorError, element_count, storage};

/// Tensors that are known to join along their first dimension, and have not been copied yet.
///
/// This lets whoever needs the result gather it straight into a buffer of its own, such as pinned or shared memory.
#[derive(Clone, Debug)]
pub struct Concatenation {
    shape: SmallVec<[usize; 4]>,
    /// Never empty.
    parts: SmallVec<[Tensor; 1]>,
}

impl Concatenation {
    /// Checks that the parts differ only in their first dimension.
    pub fn new(parts: impl IntoIterator<Item = Tensor>) -> Result<Self, TensorError> {
        let parts: SmallVec<[Tensor; 1]> = parts.into_iter().collect();
        let (first, others) = parts.split_first().ok_or(TensorError::NothingToConcatenate)?;
        let mut shape = first.shape.clone();
        for other in others {
            other.expect(first.datatype)?;
            match (shape.split_first_mut(), other.shape.split_first()) {
                (Some((rows, row)), Some((more, other_row))) if row == other_row => *rows = rows.saturating_add(*more),
                _ => {
                    let (first, other) = (first.shape.to_vec(), other.shape.to_vec());
                    return Err(TensorError::CannotConcatenate { first, other });
                }
            }
        }
        element_count(&shape)?;
        Ok(Self { shape, parts })
    }

    /// The type of the elements.
    pub fn datatype(&self) -> DataType {
        self.parts[0].datatype
    }

    /// The shape of the result.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The bytes of the result, in pieces.
    pub fn chunks(&self) -> impl Iterator<Item = &[u8]> + Clone {
        self.parts.iter().map(|part| &part.data[..])
    }

    /// The size of the result in bytes.
    pub fn byte_count(&self) -> usize {
        self.chunks().map(<[u8]>::len).sum()
    }

    /// Copies the result to the start of `buffer`, and returns the part of it that is now filled, or `None` if it is
    /// too short.
    pub fn gather_into<'a>(&self, buffer: &'a mut [u8]) -> Option<&'a mut [u8]> {
        let filled = buffer.get_mut(..self.byte_count())?;
        self.chunks().fold(0, |start, chunk| {
            filled[start..start + chunk.len()].copy_from_slice(chunk);
            start + chunk.len()
        });
        Some(filled)
    }

    /// The result. A single part is not copied.
    pub fn to_tensor(&self) -> Tensor {
        match &self.parts[..] {
            [only] => only.clone(),
            _ => Tensor { datatype: self.datatype(), shape: self.shape.clone(), data: storage::join(self.chunks()) },
        }
    }
}

impl From<Tensor> for Concatenation {
    fn from(tensor: Tensor) -> Self {
        Self { shape: tensor.shape.clone(), parts: [tensor].into() }
    }
}

impl Tensor {
    /// Joins tensors along their first dimension. A single tensor is not copied.
    pub fn concatenate(parts: &[&Tensor]) -> Result<Self, TensorError> {
        Ok(Concatenation::new(parts.iter().copied().cloned())?.to_tensor())
    }

    /// Cuts the first dimension into pieces of `rows` rows each, which share this tensor's bytes.
    pub fn split(&self, rows: &[usize]) -> Result<Vec<Self>, TensorError> {
        let total = rows.iter().fold(0usize, |sum, &count| sum.saturating_add(count));
        if self.shape.first() != Some(&total) {
            return Err(TensorError::CannotSplit { shape: self.shape.to_vec(), rows: total });
        }
        let elements_per_row: usize = self.shape[1..].iter().product();
        let mut rest = self.data.clone();
        let pieces = rows.iter().map(|&count| {
            let elements = count * elements_per_row;
            let length = self.datatype.size().map_or_else(|| encoded_length(&rest, elements), |size| elements * size);
            let mut shape = self.shape.clone();
            shape[0] = count;
            Self { datatype: self.datatype, shape, data: rest.split_to(length) }
        });
        Ok(pieces.collect())
    }
}

fn encoded_length(encoded: &[u8], elements: usize) -> usize {
    let mut strings = Strings::new(encoded);
    strings.by_ref().take(elements).for_each(drop);
    encoded.len() - strings.unread_bytes()
}
