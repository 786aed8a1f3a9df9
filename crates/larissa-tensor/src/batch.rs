//! Joining and splitting along the first dimension.

use crate::{Strings, Tensor, TensorError, element_count, storage};

impl Tensor {
    /// Joins tensors along their first dimension. A single tensor is not copied.
    pub fn concatenate(parts: &[&Tensor]) -> Result<Self, TensorError> {
        let (&first, others) = parts.split_first().ok_or(TensorError::NothingToConcatenate)?;
        if others.is_empty() {
            return Ok(first.clone());
        }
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
        Ok(Self { datatype: first.datatype, shape, data: storage::join(parts.iter().map(|part| &part.data[..])) })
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
