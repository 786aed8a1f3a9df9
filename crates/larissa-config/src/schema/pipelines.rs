use std::collections::BTreeMap;

use crate::DataType;
use crate::reflect::{choice, message};

message! {
    /// A graph of models.
    Ensemble {
        /// Its nodes, in any order.
        step: Vec<EnsembleStep>,
        /// How many requests a step may have unanswered; 0 means any number.
        max_inflight_requests: u32,
    }

    /// One model in an [`Ensemble`].
    EnsembleStep {
        /// The model.
        model_name: String,
        /// Its version; -1 means the newest.
        model_version: i64,
        /// From the model's input names to the ensemble's tensors.
        input_map: BTreeMap<String, String>,
        /// From the model's output names to the ensemble's tensors.
        output_map: BTreeMap<String, String>,
        /// The repository to look in, where names repeat.
        model_namespace: String,
    }

    /// Routes the requests of one sequence to one instance, in order.
    SequenceBatching oneof(direct, oldest) {
        /// Each sequence keeps one row of one instance.
        direct: Option<DirectStrategy>,
        /// Each sequence keeps one instance, and the oldest requests are batched.
        oldest: Option<OldestStrategy>,
        /// How long a sequence may be silent before it is ended.
        max_sequence_idle_microseconds: u64,
        /// Inputs through which the model learns of starts and ends.
        control_input: Vec<ControlInput>,
        /// Tensors that the server carries from each request to the next.
        state: Vec<State>,
        /// Whether a request may be queued again by the model itself.
        iterative_sequence: bool,
    }

    /// Gives each sequence one row of one instance.
    DirectStrategy {
        /// How long a batch may wait for more rows.
        max_queue_delay_microseconds: u64,
        /// The share of rows that ends the wait.
        minimum_slot_utilization: f32,
    }

    /// Batches the oldest requests of an instance's sequences.
    OldestStrategy {
        /// How many sequences an instance has at once.
        max_candidate_sequences: i32,
        /// Sizes at which a batch leaves without waiting.
        preferred_batch_size: Vec<i32>,
        /// How long a request may be held for others to join it.
        max_queue_delay_microseconds: u64,
        /// Whether responses leave in the order their requests came.
        preserve_ordering: bool,
    }

    /// An input that the server fills with facts about the sequence.
    ControlInput {
        /// Its name in the model.
        name: String,
        /// What it carries.
        control: Vec<Control>,
    }

    /// One fact about a sequence, and how it is written.
    Control {
        /// The fact.
        kind: ControlKind,
        /// The values for no and yes, if they are integers.
        int32_false_true: Vec<i32>,
        /// The values for no and yes, if they are floats.
        fp32_false_true: Vec<f32>,
        /// The values for no and yes, if they are booleans.
        bool_false_true: Vec<bool>,
        /// The type of a sequence's id.
        data_type: Option<DataType>,
    }

    /// A tensor that the server carries from each request of a sequence to the next.
    State {
        /// The input that receives it.
        input_name: String,
        /// The output that replaces it.
        output_name: String,
        /// The element type.
        data_type: Option<DataType>,
        /// The shape, without the batch dimension.
        dims: Vec<i64>,
        /// Its value at the start.
        initial_state: Vec<InitialState>,
        /// Whether it is updated in place.
        use_same_buffer_for_input_output: bool,
        /// Whether it lives in GPU memory that can grow.
        use_growable_memory: bool,
    }

    /// The value of a [`State`] at the start of a sequence.
    InitialState oneof(zero_data, data_file) {
        /// The element type.
        data_type: Option<DataType>,
        /// The shape, without the batch dimension.
        dims: Vec<i64>,
        /// If present, with either value, the state is zeros.
        zero_data: Option<bool>,
        /// A file of raw bytes in the model's `initial_state` folder.
        data_file: Option<String>,
        /// A name for messages.
        name: String,
    }
}

choice! {
    /// A fact about a sequence.
    ControlKind {
        Start = "CONTROL_SEQUENCE_START",
        /// The row holds a request.
        Ready = "CONTROL_SEQUENCE_READY",
        End = "CONTROL_SEQUENCE_END",
        /// The sequence's id.
        CorrelationId = "CONTROL_SEQUENCE_CORRID",
    }
}
