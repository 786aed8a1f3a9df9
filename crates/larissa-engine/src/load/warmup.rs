//! Turns a config's `model_warmup` into requests.

use std::path::Path;

use larissa_config::{ModelConfig, Problem, WarmupInput};
use larissa_tensor::{DataType, Tensor, TensorError, element_count};

use super::files::read_limited;
use crate::contract::{Admitted, Contract, Sequencing};

/// The largest input that is generated or read, counting eight bytes to an element.
const MAX_BYTES: u64 = 8 << 30;

pub(crate) struct Warmup {
    pub(crate) name: String,
    pub(crate) request: Admitted,
    pub(crate) count: u32,
}

pub(super) fn prepare(
    config: &ModelConfig,
    contract: &Contract,
    sequencing: Option<&Sequencing>,
    folder: &Path,
) -> Result<Vec<Warmup>, Problem> {
    let mut warmups = Vec::new();
    for (index, sample) in config.model_warmup.iter().enumerate().filter(|(_, sample)| sample.batch_size > 0) {
        let field = format!("model_warmup[{index}]");
        let problem = |detail: String| Problem::new(&field, format!("warm-up {:?}: {detail}", sample.name));
        let (rows, most) = (sample.batch_size as usize, config.max_batch_size.max(1) as usize);
        if rows > most {
            return Err(problem(format!("batch_size is {rows}, but the model takes at most {most}")));
        }
        let rows = (config.max_batch_size > 0).then_some(rows);
        // Triton has warm-ups list these too. Here they are worked out, as for any batch.
        let derived = |name: &String| {
            config.batch_input.iter().any(|input| input.target_name.contains(name)) || contract.is_hidden(name)
        };
        let mut inputs = Vec::new();
        for (name, input) in sample.inputs.iter().filter(|(name, _)| !derived(name)) {
            let tensor = make(input, rows, folder).map_err(|reason| problem(format!("input {name:?}: {reason}")))?;
            inputs.push((name.clone(), tensor));
        }
        let mut request = contract.admit(inputs, Vec::new()).map_err(problem)?;
        if let Some(sequencing) = sequencing {
            sequencing.supply_for_warmup(&mut request).map_err(|error| problem(error.to_string()))?;
        }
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
        Some(file) => {
            let mut bytes = read_limited(&folder.join("warmup").join(file), MAX_BYTES)?;
            // Triton reads one row and repeats it, however long the file is.
            bytes.truncate(datatype.size().map_or(usize::MAX, |size| size * shape.iter().product::<usize>()));
            Tensor::from_bytes(datatype, shape, bytes)?
        }
        None if input.random_data.is_some() => Tensor::sample(datatype, shape, 0)?,
        None => Tensor::zeros(datatype, shape)?,
    };
    Ok(Tensor::concatenate(&vec![&row; copies])?)
}
