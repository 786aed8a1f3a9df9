//! Reads what `sequence_batching` needs from the model's folder.

use std::path::Path;

use larissa_config::{ModelConfig, Problem, State};
use larissa_repository::Routing;
use larissa_tensor::{DataType, Tensor, TensorError, element_count};

use super::files::read_limited;
use crate::contract::Sequencing;

/// The largest first state, counting eight bytes to an element.
const MAX_BYTES: u64 = 8 << 30;

pub(super) fn prepare(config: &ModelConfig, folder: &Path) -> Result<Option<Sequencing>, Problem> {
    let Some(batching) = &config.sequence_batching else { return Ok(None) };
    let batches = config.max_batch_size > 0;
    let initial_states = batching.state.iter().enumerate().map(|(index, state)| {
        initial(state, batches, folder).map_err(|error| {
            let message = format!("the first value of state {:?}: {error}", state.input_name);
            Problem::new(format!("sequence_batching.state[{index}]"), message)
        })
    });
    let controls: Vec<_> = batching.control_input.iter().flat_map(|input| input.control.first().cloned()).collect();
    let keeps_rows = batching.oldest.is_none() && !controls.is_empty();
    Ok(Some(Sequencing { controls, initial_states: initial_states.collect::<Result<_, _>>()?, batches, keeps_rows }))
}

pub(super) fn split_traffic(config: &ModelConfig, routing: &Routing) -> Option<Problem> {
    let is_split = routing.weights.values().filter(|&&weight| weight > 0).count() > 1;
    (is_split && config.sequence_batching.is_some()).then(|| {
        Problem::new("sequence_batching", "the requests of a sequence cannot be shared between versions")
            .with_help("give one version all the traffic, and let callers name the other")
    })
}

/// With no `initial_state` it is zeros, and each free size is 1.
fn initial(state: &State, batches: bool, folder: &Path) -> Result<Tensor, Box<dyn std::error::Error>> {
    let (datatype, first) = (state.data_type.unwrap_or(DataType::Bytes), state.initial_state.first());
    let dims = first.map_or(&state.dims, |first| &first.dims).iter().map(|&size| usize::try_from(size).unwrap_or(1));
    let shape: Vec<_> = batches.then_some(1).into_iter().chain(dims).collect();
    if element_count(&shape)? as u64 > MAX_BYTES / 8 {
        return Err(TensorError::TooLarge { shape }.into());
    }
    Ok(match first.and_then(|first| first.data_file.as_ref()) {
        Some(file) => {
            Tensor::from_bytes(datatype, shape, read_limited(&folder.join("initial_state").join(file), MAX_BYTES)?)?
        }
        None => Tensor::zeros(datatype, shape)?,
    })
}
