//! What a config promises about tensors, in the form that requests and batches are handled with.

mod admit;
mod classify;
mod merge;
mod names;
mod open;
mod padding;
mod sequence;
mod shape;
mod single;
mod split;

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use larissa_config::{BatchInputKind, ModelConfig, Reshape};
use larissa_tensor::{DataType, Tensor};
use smallvec::SmallVec;

pub use self::admit::ShapeGroup;
use self::names::Names;
use self::padding::Padding;
pub(crate) use self::padding::padding_fields;
pub(crate) use self::sequence::Sequencing;
use self::shape::Layout;

pub(crate) struct Contract {
    /// 0 where tensors have no batch dimension.
    max_rows: usize,
    inputs: Vec<InputPort>,
    outputs: Vec<OutputPort>,
    batch_inputs: Vec<BatchInputPort>,
    /// Callers see only this many inputs and outputs. The rest belong to `sequence_batching`.
    visible_inputs: usize,
    visible_outputs: usize,
    input_names: Names,
    output_names: Names,
    /// The output that replaces each state.
    state_outputs: Vec<usize>,
    padding: Option<Padding>,
    /// It lists no tensors, and lets any through.
    pub(crate) is_open: bool,
}

struct InputPort {
    name: Arc<str>,
    datatype: DataType,
    layout: Layout,
    optional: bool,
    ragged: bool,
}

struct OutputPort {
    name: Arc<str>,
    datatype: DataType,
    layout: Layout,
    sharing: Sharing,
    labels: Arc<[String]>,
}

/// How an output is divided between the requests of a batch.
#[derive(Clone, Copy)]
enum Sharing {
    Rows,
    /// By the shapes of the input with this index.
    LikeInput(usize),
    /// Not at all: its shape is unknown, which rules out batching.
    Whole,
}

struct BatchInputPort {
    kind: BatchInputKind,
    targets: Vec<Arc<str>>,
    datatype: DataType,
    source: usize,
}

/// A request that fits the contract.
#[derive(Clone)]
pub(crate) struct Admitted {
    /// In the order of the contract's inputs, and in the model's shapes.
    inputs: SmallVec<[Option<Tensor>; 3]>,
    wanted: SmallVec<[Wanted; 3]>,
    /// In place of the two above, under an open contract.
    unlisted: Option<Box<open::Unlisted>>,
    /// 1 where tensors have no batch dimension.
    pub(crate) rows: usize,
}

impl Admitted {
    /// In the order of the config's inputs.
    pub(crate) fn inputs(&self) -> &[Option<Tensor>] {
        &self.inputs
    }

    /// The places in the config of the outputs asked for.
    pub(crate) fn wanted(&self) -> impl Iterator<Item = usize> {
        self.wanted.iter().map(|wanted| wanted.output)
    }
}

/// Covers all that decides the answer.
impl Hash for Admitted {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (&self.wanted, &self.unlisted).hash(hasher);
        self.inputs.iter().for_each(|input| input.as_ref().map(|it| (it.shape(), it.as_bytes())).hash(hasher));
    }
}

#[derive(Clone, Copy, Hash)]
struct Wanted {
    output: usize,
    top_classes: Option<usize>,
}

impl Contract {
    /// `config` must be complete and valid, with `labels` for each of its outputs. `shapeless` names the outputs whose
    /// `dims` are only a guess.
    pub(crate) fn new(written: &ModelConfig, labels: Vec<Vec<String>>, shapeless: &[String]) -> Self {
        let config = &written.with_sequence_tensors();
        let labels = labels.into_iter().chain(std::iter::repeat(Vec::new()));
        let max_rows = usize::try_from(config.max_batch_size).unwrap_or(0);
        let layout = |dims: &[i64], reshape: &Option<Reshape>| {
            Layout::new(max_rows > 0, dims, reshape.as_ref().map(|reshape| reshape.shape.as_slice()))
        };
        let source = |names: &[String]| config.input.iter().position(|input| names.contains(&input.name)).unwrap_or(0);
        let sharing = |name: &String| match config.batch_output.iter().find(|rule| rule.target_name.contains(name)) {
            Some(rule) => Sharing::LikeInput(source(&rule.source_input)),
            None if shapeless.contains(name) => Sharing::Whole,
            None => Sharing::Rows,
        };
        let inputs = config.input.iter().map(|input| InputPort {
            name: input.name.as_str().into(),
            datatype: input.data_type.unwrap_or(DataType::Bytes),
            layout: layout(&input.dims, &input.reshape),
            optional: input.optional,
            ragged: input.allow_ragged_batch && max_rows > 0,
        });
        let outputs = config.output.iter().zip(labels).map(|(output, labels)| OutputPort {
            name: output.name.as_str().into(),
            datatype: output.data_type.unwrap_or(DataType::Bytes),
            layout: layout(&output.dims, &output.reshape),
            sharing: sharing(&output.name),
            labels: labels.into(),
        });
        let batch_inputs = config.batch_input.iter().map(|input| BatchInputPort {
            kind: input.kind,
            targets: input.target_name.iter().map(|name| name.as_str().into()).collect(),
            datatype: input.data_type.unwrap_or(DataType::Int32),
            source: source(&input.source_input),
        });
        let states = written.sequence_batching.iter().flat_map(|batching| &batching.state);
        let state_outputs = states.filter_map(|state| config.output.iter().position(|it| it.name == state.output_name));
        Self {
            max_rows,
            inputs: inputs.collect(),
            outputs: outputs.collect(),
            batch_inputs: batch_inputs.collect(),
            visible_inputs: written.input.len(),
            visible_outputs: written.output.len(),
            input_names: Names::new(written.input.iter().map(|input| &input.name)),
            output_names: Names::new(written.output.iter().map(|output| &output.name)),
            state_outputs: state_outputs.collect(),
            padding: None,
            is_open: config.output.is_empty(),
        }
    }

    /// An output's place in the config, and its own labels.
    pub(crate) fn labels(&self, output: &str) -> Option<(usize, &Arc<[String]>)> {
        self.outputs
            .iter()
            .enumerate()
            .find_map(|(place, port)| (*port.name == *output).then_some((place, &port.labels)))
    }

    /// Whether a request's rows say how large it is.
    pub(crate) fn has_fixed_shapes(&self) -> bool {
        let is_fixed = |port: &InputPort| {
            port.datatype != DataType::Bytes
                && !port.optional
                && port.layout.inside.iter().skip(self.batches().into()).all(|&size| size >= 0)
        };
        !self.is_open && self.inputs.iter().all(is_fixed)
    }

    fn batches(&self) -> bool {
        self.max_rows > 0
    }
}
