//! Tensors into and out of regions.

use std::sync::Arc;

use larissa_protocol::{NamedTensor, SharedRange, SharedTensor, Tensor};

use super::{Region, brief};
use crate::{Api, ApiError};

/// A region may be far larger than memory, since its pages need not exist.
const MOST_INPUT_BYTES: u64 = 4 << 30;

/// Where one output goes.
pub(crate) struct Destination {
    pub(crate) output: String,
    range: SharedRange,
    region: Arc<Region>,
}

impl Api {
    pub(crate) fn read_shared(&self, model: &str, inputs: Vec<SharedTensor>) -> Result<Vec<NamedTensor>, ApiError> {
        let total = inputs.iter().fold(0, |total: u64, input| total.saturating_add(input.range.byte_size));
        if total > MOST_INPUT_BYTES {
            let why = format!("its shared inputs have {total} bytes, and the limit is {MOST_INPUT_BYTES}");
            return Err(ApiError::invalid(model, why));
        }
        let read = |input: SharedTensor| {
            let tensor = copy_out(&*self.region(&input.range.region)?, &input);
            let blame = |why| ApiError::invalid(model, format_args!("input {:?}: {why}", brief(&input.name)));
            Ok(NamedTensor::new(&input.name, tensor.map_err(blame)?))
        };
        inputs.into_iter().map(read).collect()
    }

    pub(crate) fn destination(&self, model: &str, output: &str, range: SharedRange) -> Result<Destination, ApiError> {
        let region = self.region(&range.region)?;
        region
            .check(&range)
            .map_err(|why| ApiError::invalid(model, format_args!("output {:?}: {why}", brief(output))))?;
        Ok(Destination { output: output.to_owned(), range, region })
    }
}

fn copy_out(region: &Region, SharedTensor { datatype, shape, range, .. }: &SharedTensor) -> Result<Tensor, String> {
    region.check(range)?;
    let needed = datatype.size().map(|size| shape.iter().fold(size as u64, |bytes, &n| bytes.saturating_mul(n as u64)));
    if let Some(needed) = needed.filter(|&needed| needed != range.byte_size) {
        return Err(format!("{datatype} of shape {shape:?} needs {needed} bytes, not {}", range.byte_size));
    }
    let mut bytes = vec![0; range.byte_size as usize];
    region.read(range.offset, &mut bytes)?;
    Tensor::from_bytes(*datatype, shape, bytes).map_err(|error| error.to_string())
}

impl Destination {
    pub(crate) fn write(&self, model: &str, tensor: &Tensor) -> Result<SharedTensor, ApiError> {
        let (Self { output, range, region }, bytes) = (self, tensor.as_bytes());
        let written = match bytes.len() as u64 <= range.byte_size {
            true => region.write(range.offset, bytes),
            false => {
                Err(format!("it has {} bytes, but its shared_memory_byte_size is {}", bytes.len(), range.byte_size))
            }
        };
        written.map_err(|why| ApiError::invalid(model, format_args!("output {output:?}: {why}")))?;
        let range = SharedRange::new(&range.region, range.offset, bytes.len() as u64);
        Ok(SharedTensor::new(output, tensor.datatype(), tensor.shape(), range))
    }
}
