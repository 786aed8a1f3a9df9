//! A dense layer. Candle's adds its bias on the pool that [`elementwise`](super::elementwise) avoids.

use candle_core::{D, Module, Result, Tensor};
use candle_nn::VarBuilder;

use super::elementwise::add_rows;

pub(super) struct Linear {
    /// Outputs by inputs, as PyTorch stores it.
    pub(super) weight: Tensor,
    pub(super) bias: Option<Tensor>,
}

impl Linear {
    pub(super) fn load(inputs: usize, outputs: usize, weights: VarBuilder) -> Result<Self> {
        Ok(Self { weight: weights.get((outputs, inputs), "weight")?, bias: Some(weights.get(outputs, "bias")?) })
    }
}

impl Module for Linear {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let rows = input.reshape(((), input.dim(D::Minus1)?))?;
        let shape = [&input.dims()[..input.rank() - 1], &[self.weight.dim(0)?]].concat();
        let product = rows.contiguous()?.matmul(&self.weight.t()?)?.reshape(shape)?;
        match &self.bias {
            Some(bias) => add_rows(product, bias),
            None => Ok(product),
        }
    }
}
