use crate::{DataType, Tensor, TensorError};

const PREFIX: usize = size_of::<u32>();

/// The elements of a `BYTES` tensor, in row-major order.
#[derive(Clone, Debug)]
pub struct Strings<'a> {
    rest: &'a [u8],
}

impl<'a> Strings<'a> {
    pub(crate) fn new(encoded: &'a [u8]) -> Self {
        Self { rest: encoded }
    }

    pub(crate) fn unread_bytes(&self) -> usize {
        self.rest.len()
    }
}

impl<'a> Iterator for Strings<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<Self::Item> {
        let (length, rest) = self.rest.split_first_chunk::<PREFIX>()?;
        let (element, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        self.rest = rest;
        Some(element)
    }
}

/// Makes a `BYTES` tensor one element at a time.
#[derive(Clone, Debug, Default)]
pub struct StringsBuilder {
    encoded: Vec<u8>,
}

impl StringsBuilder {
    /// Starts with no elements.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends an element, which must be under 4 GiB.
    pub fn push(&mut self, element: impl AsRef<[u8]>) -> Result<(), TensorError> {
        let element = element.as_ref();
        let length = u32::try_from(element.len()).map_err(|_| TensorError::StringTooLong { length: element.len() })?;
        self.encoded.extend_from_slice(&length.to_le_bytes());
        self.encoded.extend_from_slice(element);
        Ok(())
    }

    /// Gives the elements their shape.
    pub fn finish(self, shape: impl AsRef<[usize]>) -> Result<Tensor, TensorError> {
        Tensor::from_bytes(DataType::Bytes, shape, self.encoded)
    }
}

/// Counts the elements of `encoded`, which must end where its last element does.
pub(crate) fn count(encoded: &[u8]) -> Result<usize, TensorError> {
    let mut strings = Strings::new(encoded);
    let count = strings.by_ref().count();
    if strings.rest.is_empty() { Ok(count) } else { Err(TensorError::StringCutShort { index: count }) }
}
