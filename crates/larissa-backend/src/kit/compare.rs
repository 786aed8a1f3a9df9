use larissa_tensor::{DataType, Element, Tensor, bf16, f16};

/// Floats may differ by `tolerance`, since the order of a sum can depend on the batch. Anything else must be equal.
pub(super) fn same(name: &str, found: &Tensor, expected: &Tensor, tolerance: f64) -> Result<(), String> {
    let near =
        |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * a.abs().max(b.abs()).max(1.0) || a.total_cmp(b).is_eq();
    let agree = match (floats(found), floats(expected)) {
        (Some(a), Some(b)) => found.shape() == expected.shape() && a.iter().zip(&b).all(near),
        _ => found == expected,
    };
    if agree { Ok(()) } else { Err(format!("output {name:?} was {expected:?}, and is now {found:?}")) }
}

fn floats(tensor: &Tensor) -> Option<Vec<f64>> {
    fn widen<T: Element + Into<f64>>(tensor: &Tensor) -> Option<Vec<f64>> {
        Some(tensor.as_slice::<T>().ok()?.iter().map(|&value| value.into()).collect())
    }
    match tensor.datatype() {
        DataType::Fp16 => widen::<f16>(tensor),
        DataType::Bf16 => widen::<bf16>(tensor),
        DataType::Fp32 => widen::<f32>(tensor),
        _ => widen::<f64>(tensor),
    }
}
