//! Checks that an ensemble's steps fit together, and numbers its tensors.

use std::collections::HashMap;

use larissa_config::{DataType, EnsembleStep, ModelConfig, Problem, closest, data_type_name};

use crate::Model;

/// One end of a tensor: an input or an output, of a step or of the ensemble.
struct End<'a> {
    /// Such as `input "X" of step 2 ("resnet")`.
    title: String,
    datatype: Option<DataType>,
    dims: &'a [i64],
    batched: bool,
}

pub(super) struct Wiring<'a> {
    numbers: HashMap<&'a str, usize>,
    /// For each tensor, the step that makes it, or `None` for an input of the ensemble.
    sources: Vec<(Option<usize>, End<'a>)>,
    problems: Vec<Problem>,
}

pub(super) fn title(index: usize, step: &EnsembleStep) -> String {
    format!("step {} ({:?})", index + 1, step.model_name)
}

pub(super) fn field(index: usize) -> String {
    format!("ensemble_scheduling.step[{index}]")
}

impl<'a> Wiring<'a> {
    /// The ensemble's inputs come first among the tensors, in order.
    pub(super) fn new(config: &'a ModelConfig, steps: &[(&'a EnsembleStep, &'a Model)]) -> Result<Self, Vec<Problem>> {
        let mut wiring = Self { numbers: HashMap::new(), sources: Vec::new(), problems: Vec::new() };
        for (index, input) in config.input.iter().enumerate() {
            let title = format!("the ensemble's input {:?}", input.name);
            let end = End::new(title, input.data_type, input.model_dims(), config);
            wiring.produce(format!("input[{index}]"), &input.name, None, end);
        }
        for (index, (step, model)) in steps.iter().enumerate() {
            wiring.outputs_of(index, step, model.config());
        }
        // A misspelt output would be reported again at each of its uses.
        if wiring.problems.is_empty() {
            for (index, (step, model)) in steps.iter().enumerate() {
                wiring.inputs_of(index, step, model.config(), config);
            }
            for (index, output) in config.output.iter().enumerate() {
                let title = format!("the ensemble's output {:?}", output.name);
                let end = End::new(title, output.data_type, output.model_dims(), config);
                wiring.consume(format!("output[{index}]"), &output.name, &end);
            }
        }
        if config.output.is_empty() {
            wiring.problems.push(Problem::new("output", "an ensemble's config must list its outputs"));
        }
        if wiring.problems.is_empty() { Ok(wiring) } else { Err(wiring.problems) }
    }

    pub(super) fn number(&self, tensor: &str) -> usize {
        self.numbers[tensor]
    }

    pub(super) fn producers(&self) -> Vec<Option<usize>> {
        self.sources.iter().map(|(step, _)| *step).collect()
    }

    fn outputs_of(&mut self, index: usize, step: &'a EnsembleStep, model: &'a ModelConfig) {
        for (name, tensor) in &step.output_map {
            let field = format!("{}.output_map[{name:?}]", field(index));
            let Some(output) = model.output.iter().find(|output| output.name == *name) else {
                let known = model.output.iter().map(|output| output.name.as_str());
                self.problems.push(unknown(
                    field,
                    format!("{} has no output {name:?}", title(index, step)),
                    name,
                    known,
                ));
                continue;
            };
            let end =
                End::new(format!("output {name:?} of {}", title(index, step)), output.data_type, &output.dims, model);
            self.produce(field, tensor, Some(index), end);
        }
    }

    fn inputs_of(&mut self, index: usize, step: &EnsembleStep, model: &ModelConfig, ensemble: &ModelConfig) {
        let step_title = title(index, step);
        for (name, tensor) in &step.input_map {
            let field = format!("{}.input_map[{name:?}]", field(index));
            let Some(input) = model.input.iter().find(|input| input.name == *name) else {
                let known = model.input.iter().map(|input| input.name.as_str());
                self.problems.push(unknown(field, format!("{step_title} has no input {name:?}"), name, known));
                continue;
            };
            self.consume(
                field,
                tensor,
                &End::new(format!("input {name:?} of {step_title}"), input.data_type, &input.dims, model),
            );
        }
        for input in model.input.iter().filter(|input| !input.optional && !step.input_map.contains_key(&input.name)) {
            let message = format!("{step_title} needs the input {:?}, which its input_map leaves out", input.name);
            self.problems.push(Problem::new(field(index), message));
        }
        let (rows, most) = (ensemble.max_batch_size, model.max_batch_size);
        if (1..rows).contains(&most) {
            let message = format!("the ensemble takes batches of {rows}, but {step_title} takes at most {most}");
            self.problems.push(Problem::new("max_batch_size", message));
        }
    }

    fn produce(&mut self, field: String, tensor: &'a str, step: Option<usize>, end: End<'a>) {
        if let Some(&earlier) = self.numbers.get(tensor) {
            let message = format!("tensor {tensor:?} is both {} and {}", self.sources[earlier].1.title, end.title);
            return self.problems.push(Problem::new(field, message));
        }
        self.numbers.insert(tensor, self.sources.len());
        self.sources.push((step, end));
    }

    fn consume(&mut self, field: String, tensor: &str, end: &End<'_>) {
        let Some((_, source)) = self.numbers.get(tensor).map(|&number| &self.sources[number]) else {
            let message = format!("{} needs the tensor {tensor:?}, which nothing makes", end.title);
            let mut known: Vec<_> = self.numbers.keys().copied().collect();
            known.sort_unstable();
            return self.problems.push(unknown(field, message, tensor, known.into_iter()));
        };
        let differs = |made: &dyn std::fmt::Display, used: &dyn std::fmt::Display| {
            let message = format!("tensor {tensor:?} is {made} as {}, but {used} as {}", source.title, end.title);
            Problem::new(&field, message)
        };
        if source.datatype != end.datatype {
            self.problems.push(differs(&data_type_name(source.datatype), &data_type_name(end.datatype)));
        } else if !source.agrees_with(end) {
            let problem = differs(&format_args!("{:?}", source.shape()), &format_args!("{:?}", end.shape()));
            let help = "where max_batch_size is above 0, a shape is -1 for the batch and then the dims";
            self.problems.push(if source.batched == end.batched { problem } else { problem.with_help(help) });
        }
    }
}

fn unknown<'a>(field: String, message: String, name: &str, known: impl Iterator<Item = &'a str> + Clone) -> Problem {
    let all = || format!("there are {:?}", known.clone().take(20).collect::<Vec<_>>());
    let help = closest(name, known.clone()).map_or_else(all, |near| format!("did you mean {near:?}?"));
    Problem::new(field, message).with_help(help)
}

impl<'a> End<'a> {
    fn new(title: String, datatype: Option<DataType>, dims: &'a [i64], model: &ModelConfig) -> Self {
        Self { title, datatype, dims, batched: model.max_batch_size > 0 }
    }

    fn shape(&self) -> Vec<i64> {
        self.batched.then_some(-1).into_iter().chain(self.dims.iter().copied()).collect()
    }

    /// As in Triton, a model that does not batch may stand for a batch of one.
    fn agrees_with(&self, other: &End<'_>) -> bool {
        let agree = |a: &[i64], b: &[i64]| a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| a == b || a.min(b) < 0);
        agree(&self.shape(), &other.shape()) || agree(self.dims, other.dims)
    }
}
