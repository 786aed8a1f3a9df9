use larissa_tensor::{Tensor, TensorError};

/// A tensor's shape as callers see it and as the model does. Both include any batch dimension, and -1 is any size.
pub(super) struct Layout {
    pub(super) outside: Vec<i64>,
    pub(super) inside: Vec<i64>,
}

impl Layout {
    pub(super) fn new(batched: bool, dims: &[i64], reshape: Option<&[i64]>) -> Self {
        let whole = |dims: &[i64]| batched.then_some(-1).into_iter().chain(dims.iter().copied()).collect();
        Self { outside: whole(dims), inside: whole(reshape.unwrap_or(dims)) }
    }

    /// `tensor` must match [`outside`](Self::outside).
    pub(super) fn to_inside(&self, tensor: Tensor) -> Result<Tensor, TensorError> {
        translate(tensor, &self.outside, &self.inside)
    }

    /// `tensor` must match [`inside`](Self::inside).
    pub(super) fn to_outside(&self, tensor: Tensor) -> Result<Tensor, TensorError> {
        translate(tensor, &self.inside, &self.outside)
    }
}

pub(super) fn matches(shape: &[usize], pattern: &[i64]) -> bool {
    shape.len() == pattern.len() && shape.iter().zip(pattern).all(|(&size, &fixed)| fixed < 0 || size as i64 == fixed)
}

/// The sizes that `shape` has where `pattern` allows any.
pub(super) fn variable_sizes(shape: &[usize], pattern: &[i64]) -> impl Iterator<Item = usize> {
    shape.iter().zip(pattern).filter(|(_, fixed)| **fixed < 0).map(|(&size, _)| size)
}

fn translate(tensor: Tensor, from: &[i64], to: &[i64]) -> Result<Tensor, TensorError> {
    if from == to {
        return Ok(tensor);
    }
    let mut variable = variable_sizes(tensor.shape(), from);
    let shape: Vec<_> = to.iter().filter_map(|&size| usize::try_from(size).ok().or_else(|| variable.next())).collect();
    drop(variable);
    tensor.reshape(shape)
}
