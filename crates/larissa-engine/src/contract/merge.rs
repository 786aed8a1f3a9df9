//! From requests to the one batch that a backend sees.

use std::sync::Arc;

use larissa_backend::Batch;
use larissa_config::BatchInputKind;
use larissa_tensor::{Concatenation, DataType, Tensor, TensorError};

use super::{Admitted, BatchInputPort, Contract};

impl Contract {
    /// The requests must be of one [`ShapeGroup`](super::ShapeGroup).
    pub(crate) fn merge(&self, requests: &[&Admitted]) -> Result<Batch, TensorError> {
        let parts_of = |index: usize| requests.iter().filter_map(|r| r.inputs[index].as_ref()).collect::<Vec<_>>();
        let mut inputs = Vec::with_capacity(self.inputs.len());
        for (index, port) in self.inputs.iter().enumerate() {
            let parts = parts_of(index);
            if !parts.is_empty() {
                let merged =
                    if port.ragged { end_to_end(&parts) } else { Concatenation::new(parts.into_iter().cloned()) };
                inputs.push((Arc::clone(&port.name), merged?));
            }
        }
        for port in &self.batch_inputs {
            let description = self.describe(port, &parts_of(port.source))?;
            inputs.extend(port.targets.iter().map(|target| (Arc::clone(target), description.clone().into())));
        }
        let mut wanted = vec![false; self.outputs.len()];
        requests.iter().flat_map(|request| &request.wanted).for_each(|asked| wanted[asked.output] = true);
        self.state_outputs.iter().for_each(|&output| wanted[output] = true);
        let wanted = self.outputs.iter().zip(wanted).filter(|(_, wanted)| *wanted);
        Ok(Batch::new(inputs, wanted.map(|(port, _)| Arc::clone(&port.name))))
    }

    fn describe(&self, port: &BatchInputPort, parts: &[&Tensor]) -> Result<Tensor, TensorError> {
        let counts = parts.iter().map(|part| part.len());
        let ends = counts.clone().scan(0, |end, count| {
            *end += count;
            Some(*end)
        });
        let row_shapes = parts.iter().flat_map(|part| match part.shape().split_first().filter(|_| self.batches()) {
            Some((&rows, row)) => std::iter::repeat_n(row, rows),
            None => std::iter::repeat_n(part.shape(), 1),
        });
        let values: Vec<usize> = match port.kind {
            BatchInputKind::ElementCount => counts.collect(),
            BatchInputKind::AccumulatedElementCount => ends.collect(),
            BatchInputKind::AccumulatedElementCountWithZero => [0].into_iter().chain(ends).collect(),
            BatchInputKind::MaxElementCountAsShape => vec![0; counts.max().unwrap_or(0)],
            _ => row_shapes.clone().flatten().copied().collect(),
        };
        let shape = match (port.kind, row_shapes.count()) {
            (BatchInputKind::ItemShape, rows) => vec![rows, values.len().checked_div(rows).unwrap_or(0)],
            _ => vec![values.len()],
        };
        let too_large = || TensorError::TooLarge { shape: shape.clone() };
        match port.datatype {
            DataType::Fp32 => Tensor::from_vec(&shape, values.iter().map(|&value| value as f32).collect()),
            DataType::Int64 => Tensor::from_vec(&shape, values.iter().map(|&value| value as i64).collect()),
            _ => {
                let narrow = values.iter().map(|&value| i32::try_from(value).map_err(|_| too_large()));
                Tensor::from_vec(&shape, narrow.collect::<Result<_, _>>()?)
            }
        }
    }
}

fn end_to_end(parts: &[&Tensor]) -> Result<Concatenation, TensorError> {
    let flat = parts.iter().map(|&part| part.clone().reshape([part.len()])).collect::<Result<Vec<_>, _>>()?;
    Concatenation::new(flat)
}
