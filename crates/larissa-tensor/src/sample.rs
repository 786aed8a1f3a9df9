use half::{bf16, f16};

use crate::{DataType, Tensor, TensorError, storage};

impl Tensor {
    /// Made-up values that nearly any model accepts. The same `seed` gives the same values, within one release.
    ///
    /// Floats are from 0 to 1, and integers are 0 or 1, because random bits would be NaN or an index past the end of a
    /// table. Strings are single digits.
    pub fn sample(datatype: DataType, shape: impl AsRef<[usize]>, seed: u64) -> Result<Self, TensorError> {
        const ONE_BYTE_STRING: usize = size_of::<u32>() + 1;
        let (shape, size) = (shape.as_ref(), datatype.size().unwrap_or(ONE_BYTE_STRING));
        let (mut data, mut rng) = (storage::zeroed(shape, size)?, fastrand::Rng::with_seed(seed));
        for element in data.chunks_exact_mut(size) {
            let value = rng.f32();
            match datatype {
                DataType::Fp16 => element.copy_from_slice(&f16::from_f32(value).to_le_bytes()),
                DataType::Bf16 => element.copy_from_slice(&bf16::from_f32(value).to_le_bytes()),
                DataType::Fp32 => element.copy_from_slice(&value.to_le_bytes()),
                DataType::Fp64 => element.copy_from_slice(&f64::from(value).to_le_bytes()),
                DataType::Bytes => element.copy_from_slice(&[1, 0, 0, 0, b'0' + (value * 10.0) as u8]),
                _ => element[0] = u8::from(value < 0.5),
            }
        }
        Self::from_bytes(datatype, shape, data)
    }
}
