use std::collections::HashSet;

use super::Check;
use crate::{ControlInput, ControlKind, DataType, State};

const ID_TYPES: [DataType; 5] = [DataType::Uint64, DataType::Int64, DataType::Uint32, DataType::Int32, DataType::Bytes];

impl Check<'_> {
    pub(super) fn sequences(&mut self) {
        let config = self.config;
        let Some(batching) = &config.sequence_batching else { return };
        self.exclusive("sequence_batching.", batching);
        let mut taken: HashSet<_> = config.input.iter().map(|input| &input.name).collect();
        let controls = batching.control_input.iter().enumerate().map(|(i, c)| (format!("control_input[{i}]"), &c.name));
        let states = batching.state.iter().enumerate().map(|(i, state)| (format!("state[{i}]"), &state.input_name));
        for (field, name) in controls.chain(states).filter(|(_, name)| name.is_empty() || !taken.insert(name)) {
            let message = format!("the server fills this input, so it needs a name that no other has, not {name:?}");
            self.fail(format!("sequence_batching.{field}"), message);
        }
        for (index, input) in batching.control_input.iter().enumerate() {
            self.control(format!("sequence_batching.control_input[{index}]"), input);
        }
        for (index, state) in batching.state.iter().enumerate() {
            self.state(&format!("sequence_batching.state[{index}]"), state);
        }
        let sizes = batching.oldest.iter().flat_map(|oldest| &oldest.preferred_batch_size);
        for size in sizes.filter(|size| !(1..=config.max_batch_size).contains(size)) {
            let message = format!("preferred_batch_size {size} is not between 1 and max_batch_size");
            self.fail("sequence_batching.oldest.preferred_batch_size", message);
        }
        if batching.direct.as_ref().is_some_and(|direct| !(0.0..=1.0).contains(&direct.minimum_slot_utilization)) {
            self.fail("sequence_batching.direct.minimum_slot_utilization", "minimum_slot_utilization is from 0 to 1");
        }
    }

    fn control(&mut self, field: String, ControlInput { name, control, .. }: &ControlInput) {
        let [control] = &control[..] else {
            return self.fail(field, format!("control input {name:?} needs one control, not {}", control.len()));
        };
        let mut lengths =
            [control.int32_false_true.len(), control.fp32_false_true.len(), control.bool_false_true.len()];
        lengths.sort_unstable();
        let expected = match control.kind {
            ControlKind::CorrelationId if control.data_type.is_some_and(|it| ID_TYPES.contains(&it)) => return,
            ControlKind::CorrelationId => "a data_type of TYPE_STRING, or an integer of 32 or 64 bits",
            _ if lengths == [0, 0, 2] => return,
            _ => "two values in one of int32_false_true, fp32_false_true and bool_false_true",
        };
        self.fail(field, format!("control input {name:?} needs {expected}"));
    }

    fn state(&mut self, field: &str, state: &State) {
        let subject = format!("state {:?}", state.input_name);
        if state.data_type.is_none() || state.output_name.is_empty() {
            self.fail(field, format!("{subject} needs an output_name and a data_type"));
        }
        self.shape(field, &subject, &state.dims, None);
        for (index, initial) in state.initial_state.iter().enumerate() {
            let field = format!("{field}.initial_state[{index}]");
            let fits = |(&first, &any): (&i64, &i64)| first >= 0 && (any == -1 || any == first);
            if index > 0 {
                self.fail(&field, format!("{subject} can have only one initial_state"));
            } else if initial.data_type != state.data_type {
                self.fail(&field, format!("the initial_state of {subject} must have the state's data_type"));
            } else if initial.dims.len() != state.dims.len() || !initial.dims.iter().zip(&state.dims).all(fits) {
                self.fail(&field, format!("the initial_state of {subject} needs real sizes that fit {:?}", state.dims));
            }
            initial.data_file.iter().for_each(|file| self.stays_inside(field.clone(), file));
        }
    }
}
