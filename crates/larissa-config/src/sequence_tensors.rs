//! The tensors that pass between the server and a sequence model, which callers never see.

use crate::{Control, ControlKind, DataType, Input, ModelConfig, Output};

impl Control {
    /// The type of its input, if that can be told.
    pub fn input_type(&self) -> Option<DataType> {
        match self {
            Self { kind: ControlKind::CorrelationId, data_type, .. } => *data_type,
            _ if !self.int32_false_true.is_empty() => Some(DataType::Int32),
            _ if !self.fp32_false_true.is_empty() => Some(DataType::Fp32),
            _ if !self.bool_false_true.is_empty() => Some(DataType::Bool),
            _ => None,
        }
    }
}

impl ModelConfig {
    /// The config as the model's own files see it: `input` goes on with the controls and then the states of
    /// `sequence_batching`, and `output` with the states that it does not list already.
    pub fn with_sequence_tensors(&self) -> Self {
        let mut config = self.clone();
        let Some(batching) = config.sequence_batching.take() else { return config };
        for input in &batching.control_input {
            let datatype = input.control.first().and_then(Control::input_type);
            config.input.push(Input::new(&input.name, datatype.unwrap_or(DataType::Int32), [1]));
        }
        for state in &batching.state {
            let datatype = state.data_type.unwrap_or(DataType::Bytes);
            config.input.push(Input::new(&state.input_name, datatype, &*state.dims));
            if config.output.iter().all(|output| output.name != state.output_name) {
                config.output.push(Output::new(&state.output_name, datatype, &*state.dims));
            }
        }
        config
    }
}
