use half::{bf16, f16};

use crate::{DataType, Tensor, TensorError, element_count};

impl Tensor {
    /// Made-up values that nearly any model accepts, the same for the same `seed`.
    ///
    /// Floats are from 0 to 1, and integers are 0 or 1, because random bits would be NaN or an index past the end of a
    /// table. Strings are single digits.
    pub fn sample(datatype: DataType, shape: impl AsRef<[usize]>, seed: u64) -> Result<Self, TensorError> {
        let shape = shape.as_ref();
        let mut rng = fastrand::Rng::with_seed(seed);
        let values = (0..element_count(shape)?).map(|_| rng.f32());
        match (datatype, datatype.size()) {
            (DataType::Fp16, _) => Self::from_vec(shape, values.map(f16::from_f32).collect()),
            (DataType::Bf16, _) => Self::from_vec(shape, values.map(bf16::from_f32).collect()),
            (DataType::Fp32, _) => Self::from_vec(shape, values.collect()),
            (DataType::Fp64, _) => Self::from_vec(shape, values.map(f64::from).collect()),
            (_, Some(size)) => {
                let bytes = values.flat_map(|value| u64::from(value < 0.5).to_le_bytes().into_iter().take(size));
                Self::from_bytes(datatype, shape, bytes.collect::<Vec<_>>())
            }
            (_, None) => Self::from_strings(shape, values.map(|value| [b'0' + (value * 10.0) as u8])),
        }
    }
}
