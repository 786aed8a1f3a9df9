//! Addition and activations, in place and on the instance's own threads.
//!
//! On a CPU, Candle runs its own versions on a global pool that ignores the CPU budget, spins, and takes one caller at
//! a time.

use candle_core::op::{Gelu, GeluErf, Relu, Silu, UnaryOpT};
use candle_core::{CpuStorage, D, InplaceOp1, InplaceOp2, Layout, Result, Tensor, bail};
use rayon::prelude::*;

/// Less than this is not worth handing to another thread.
const ELEMENTS_PER_TASK: usize = 16 * 1024;

/// Adds each row of `rows` to an equal, consecutive share of the rows of `target`, which nothing else may be using.
pub(super) fn add_rows(target: Tensor, rows: &Tensor) -> Result<Tensor> {
    if target.device().is_cpu() {
        target.inplace_op2(rows, &AddRows)?;
        return Ok(target);
    }
    add_rows_with_candle(&target, rows)
}

fn add_rows_with_candle(target: &Tensor, rows: &Tensor) -> Result<Tensor> {
    let rows = rows.reshape(((), 1, rows.dim(D::Minus1)?))?;
    target.reshape((rows.dim(0)?, (), rows.dim(2)?))?.broadcast_add(&rows)?.reshape(target.shape())
}

struct AddRows;

impl InplaceOp2 for AddRows {
    fn name(&self) -> &'static str {
        "add-rows"
    }

    fn cpu_fwd(&self, target: &mut CpuStorage, layout: &Layout, rows: &CpuStorage, rows_layout: &Layout) -> Result<()> {
        let width = rows_layout.dim(D::Minus1)?;
        let (target, rows) = (values_mut(target, layout)?, &rows.as_slice::<f32>()?[span(rows_layout)?]);
        if target.is_empty() || !target.len().is_multiple_of(rows.len()) {
            bail!("cannot add rows of shape {:?} to {:?}", rows_layout.dims(), layout.dims());
        }
        let share = target.len() / rows.len();
        let target_rows = target.par_chunks_mut(width).with_min_len(ELEMENTS_PER_TASK.div_ceil(width));
        target_rows.enumerate().for_each(|(index, row)| {
            row.iter_mut().zip(&rows[index / share * width..]).for_each(|(sum, value)| *sum += value);
        });
        Ok(())
    }
}

/// The variants are named as in `config.json`.
#[derive(Clone, Copy, Debug, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Activation {
    Gelu,
    #[serde(alias = "gelu_fast", alias = "gelu_pytorch_tanh")]
    GeluNew,
    Relu,
    #[serde(alias = "swish")]
    Silu,
    Tanh,
}

impl Activation {
    /// Nothing else may be using `target`.
    pub(super) fn apply(self, target: Tensor) -> Result<Tensor> {
        if target.device().is_cpu() { target.inplace_op1(&self).map(|()| target) } else { self.with_candle(&target) }
    }

    fn with_candle(self, target: &Tensor) -> Result<Tensor> {
        match self {
            Self::Gelu => target.gelu_erf(),
            Self::GeluNew => target.gelu(),
            Self::Relu => target.relu(),
            Self::Silu => target.silu(),
            Self::Tanh => target.tanh(),
        }
    }
}

impl InplaceOp1 for Activation {
    fn name(&self) -> &'static str {
        "activation"
    }

    fn cpu_fwd(&self, target: &mut CpuStorage, layout: &Layout) -> Result<()> {
        let function = match self {
            Self::Gelu => GeluErf::f32,
            Self::GeluNew => Gelu::f32,
            Self::Relu => Relu::f32,
            Self::Silu => Silu::f32,
            Self::Tanh => f32::tanh,
        };
        let tasks = values_mut(target, layout)?.par_chunks_mut(ELEMENTS_PER_TASK);
        tasks.for_each(|values| values.iter_mut().for_each(|value| *value = function(*value)));
        Ok(())
    }
}

fn values_mut<'a>(storage: &'a mut CpuStorage, layout: &Layout) -> Result<&'a mut [f32]> {
    let CpuStorage::F32(values) = storage else { bail!("expected an F32 tensor") };
    Ok(&mut values[span(layout)?])
}

fn span(layout: &Layout) -> Result<std::ops::Range<usize>> {
    let Some((start, end)) = layout.contiguous_offsets() else { bail!("expected a contiguous tensor, not {layout:?}") };
    Ok(start..end)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random(shape: &[usize]) -> Tensor {
        Tensor::randn(0f32, 2.0, shape, &candle_core::Device::Cpu).unwrap()
    }

    fn contents(tensor: Result<Tensor>) -> Vec<Vec<Vec<f32>>> {
        tensor.unwrap().to_vec3().unwrap()
    }

    #[test]
    fn the_cpu_and_gpu_paths_agree() {
        let large = || random(&[3, 50, 256]);
        for shape in [&[256][..], &[3, 256], &[3, 50, 256], &[50 * 256]] {
            let (target, rows) = (large(), random(shape));
            assert!(contents(add_rows_with_candle(&target, &rows)) == contents(add_rows(target, &rows)), "{shape:?}");
        }
        for activation in [Activation::Gelu, Activation::GeluNew, Activation::Relu, Activation::Silu, Activation::Tanh]
        {
            let target = large();
            assert!(contents(activation.with_candle(&target)) == contents(activation.apply(target)), "{activation:?}");
        }
    }
}
