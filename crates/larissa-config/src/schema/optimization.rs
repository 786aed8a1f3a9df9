use std::collections::BTreeMap;

use super::Plugin;
use crate::reflect::{choice, message};

message! {
    /// Settings for a runtime's optimisers.
    Optimization {
        /// How far the graph is rewritten.
        graph: Option<GraphOptimization>,
        /// The priority of the model's CUDA streams.
        priority: StreamPriority,
        /// CUDA graphs and streams.
        cuda: Option<CudaOptimization>,
        /// Libraries that take over parts of the graph.
        execution_accelerators: Option<ExecutionAccelerators>,
        /// Whether inputs are staged in pinned memory.
        input_pinned_memory: Option<PinnedMemory>,
        /// Whether outputs are staged in pinned memory.
        output_pinned_memory: Option<PinnedMemory>,
        /// The number of buffers from which a GPU kernel gathers a batch.
        gather_kernel_buffer_threshold: u32,
        /// Whether the next batch is formed while the last still runs.
        eager_batching: bool,
    }

    /// How far the graph is rewritten.
    GraphOptimization {
        /// Each backend has its own scale; 0 is its default.
        level: i32,
    }

    /// CUDA graphs and streams.
    CudaOptimization {
        /// Whether executions are captured as CUDA graphs.
        graphs: bool,
        /// Whether the host spins while it waits for the GPU.
        busy_wait_events: bool,
        /// The shapes to capture.
        graph_spec: Vec<CudaGraphSpec>,
        /// Whether outputs are copied on a stream of their own.
        output_copy_stream: bool,
    }

    /// The shapes of one captured CUDA graph.
    CudaGraphSpec {
        /// Its rows.
        batch_size: i32,
        /// Its shape for each input.
        input: BTreeMap<String, CudaGraphShape>,
        /// The smallest shapes that it also serves.
        graph_lower_bound: Option<CudaGraphLowerBound>,
    }

    /// The shape of one input of a CUDA graph.
    CudaGraphShape {
        /// Without the batch dimension.
        dim: Vec<i64>,
    }

    /// The smallest shapes that a CUDA graph serves.
    CudaGraphLowerBound {
        /// The fewest rows.
        batch_size: i32,
        /// The smallest shape of each input.
        input: BTreeMap<String, CudaGraphShape>,
    }

    /// Libraries that take over parts of the graph, in order of preference.
    ExecutionAccelerators {
        /// For instances on a GPU.
        gpu_execution_accelerator: Vec<Plugin>,
        /// For instances on the CPU.
        cpu_execution_accelerator: Vec<Plugin>,
    }

    /// Whether tensors are staged in pinned memory.
    PinnedMemory {
        /// They are.
        enable: bool,
    }
}

choice! {
    /// The priority of a model's CUDA streams.
    StreamPriority {
        Default = "PRIORITY_DEFAULT",
        Max = "PRIORITY_MAX",
        Min = "PRIORITY_MIN",
    }
}
