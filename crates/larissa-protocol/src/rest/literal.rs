use larissa_tensor::{DataType, Tensor};

use super::cursor::{Cursor, Result};
use super::data;

/// Reads a tensor that is written as its elements alone, such as `[[1, 2], [3, NaN]]` or `"text"`.
///
/// Its shape is that of the nesting.
pub fn decode_tensor(json: &[u8], datatype: DataType) -> Result<Tensor> {
    let mut cursor = Cursor::new(json);
    // This also bounds the depth.
    cursor.skip_value()?;
    cursor.finish()?;

    let mut cursor = Cursor::new(json);
    let shape = nested_lengths(cursor)?;
    if shape.is_empty() {
        return data::read(&mut Cursor::new(&[b"[", cursor.rest(), b"]"].concat()), datatype, &[]);
    }
    data::read(&mut cursor, datatype, &shape)
}

/// The length of the first list at each depth.
fn nested_lengths(mut cursor: Cursor<'_>) -> Result<Vec<usize>> {
    let mut lengths = Vec::new();
    loop {
        let (mut whole, mut length) = (cursor, 0);
        if !cursor.eat("[") {
            return Ok(lengths);
        }
        whole.list("a list", |cursor| cursor.skip_value().map(|()| length += 1))?;
        lengths.push(length);
    }
}
