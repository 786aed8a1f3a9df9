//! Turns a config's `model_warmup` into requests.

use std::path::Path;

use larissa_config::{ModelConfig, Problem, WarmupInput};
use larissa_tensor::{DataType, Tensor, TensorError, bf16, element_count, f16};

use super::labels::read_limited;
use crate::Request;
use crate::contract::{Admitted, Contract};

/// The largest input that is generated or read, counting eight bytes to an element.
const MAX_BYTES: u64 = 8 << 30;

pub(crate) struct Warmup {
    pub(crate) name: String,
    pub(crate) request: Admitted,
    pub(crate) count: u32,
}

pub(super) fn prepare(config: &ModelConfig, contract: &Contract, folder: &Path) -> Result<Vec<Warmup>, Problem> {
    let mut warmups = Vec::new();
    for (index, sample) in config.model_warmup.iter().enumerate() {
        let field = format!("model_warmup[{index}]");
        let problem = |detail: String| Problem::new(&field, format!("warm-up {:?}: {detail}", sample.name));
        let (rows, most) = (sample.batch_size.max(1) as usize, config.max_batch_size.max(1) as usize);
        if rows > most {
            return Err(problem(format!("batch_size is {rows}, but the model takes at most {most}")));
        }
        let rows = (config.max_batch_size > 0).then_some(rows);
        // Triton has warm-ups list these too. Here they are worked out, as for any batch.
        let derived = |name: &String| config.batch_input.iter().any(|input| input.target_name.contains(name));
        let mut request = Request::new();
        for (name, input) in sample.inputs.iter().filter(|(name, _)| !derived(name)) {
            let tensor = make(input, rows, folder).map_err(|reason| problem(format!("input {name:?}: {reason}")))?;
            request = request.input(name, tensor);
        }
        let request = contract.admit(request).map_err(problem)?;
        warmups.push(Warmup { name: sample.name.clone(), request, count: sample.count.max(1) });
    }
    Ok(warmups)
}

fn make(input: &WarmupInput, rows: Option<usize>, folder: &Path) -> Result<Tensor, Box<dyn std::error::Error>> {
    let datatype = input.data_type.unwrap_or(DataType::Bytes);
    let shape: Vec<usize> = rows.map(|_| 1).into_iter().chain(input.dims.iter().map(|&size| size as usize)).collect();
    let copies = rows.unwrap_or(1);
    if element_count(&shape)?.saturating_mul(copies) as u64 > MAX_BYTES / 8 {
        return Err(TensorError::TooLarge { shape }.into());
    }
    let row = match &input.input_data_file {
        Some(file) => Tensor::from_bytes(datatype, shape, read_limited(&folder.join("warmup").join(file), MAX_BYTES)?)?,
        None if input.random_data.is_some() => random(datatype, &shape)?,
        None => Tensor::zeros(datatype, shape)?,
    };
    Ok(Tensor::concatenate(&vec![&row; copies])?)
}

/// Floats from 0 to 1, and integers that are 0 or 1: random bits would be NaN, or an index past the end of a table.
fn random(datatype: DataType, shape: &[usize]) -> Result<Tensor, TensorError> {
    let mut rng = fastrand::Rng::with_seed(0);
    let values = (0..element_count(shape)?).map(|_| rng.f32());
    match (datatype, datatype.size()) {
        (DataType::Fp16, _) => Tensor::from_vec(shape, values.map(f16::from_f32).collect()),
        (DataType::Bf16, _) => Tensor::from_vec(shape, values.map(bf16::from_f32).collect()),
        (DataType::Fp32, _) => Tensor::from_vec(shape, values.collect()),
        (DataType::Fp64, _) => Tensor::from_vec(shape, values.map(f64::from).collect()),
        (_, Some(size)) => {
            let bytes = values.flat_map(|value| u64::from(value < 0.5).to_le_bytes().into_iter().take(size));
            Tensor::from_bytes(datatype, shape, bytes.collect::<Vec<_>>())
        }
        (_, None) => Tensor::zeros(datatype, shape),
    }
}
