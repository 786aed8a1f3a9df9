//! The rules that a config must keep, whatever model it is for.

mod sequences;

use std::collections::HashSet;
use std::path::{Component, Path};

use crate::reflect::Message;
use crate::{ConfigError, DataType, DynamicBatching, InstanceKind, ModelConfig, Problem, Reshape};

impl ModelConfig {
    /// Fails with all of its [`problems`](Self::problems), if it has any.
    pub fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::gather(self.problems().into_iter().map(Into::into).collect()).map_or(Ok(()), Err)
    }

    /// Every broken rule that can be seen without the model's files.
    pub fn problems(&self) -> Vec<Problem> {
        let mut check = Check { config: self, problems: Vec::new() };
        check.model();
        check.tensors();
        check.batch_tensors();
        self.dynamic_batching.iter().for_each(|batching| check.dynamic_batching(batching));
        check.sequences();
        check.instances();
        check.warmups();
        check.problems
    }
}

struct Check<'a> {
    config: &'a ModelConfig,
    problems: Vec<Problem>,
}

impl Check<'_> {
    fn fail(&mut self, field: impl Into<String>, message: impl Into<String>) {
        self.problems.push(Problem::new(field, message));
    }

    fn model(&mut self) {
        let config = self.config;
        if config.max_batch_size < 0 {
            self.fail("max_batch_size", format!("max_batch_size must be 0 or more, not {}", config.max_batch_size));
        }
        self.exclusive("", config);
        config.version_policy.iter().for_each(|policy| self.exclusive("version_policy.", policy));
        self.stays_inside("default_model_filename".into(), &config.default_model_filename);
    }

    /// The parsers refuse two fields of a `oneof`, but a program can set them.
    fn exclusive(&mut self, prefix: &str, message: &dyn Message) {
        let mut set = message.names().iter().zip(message.fields()).filter(|(_, field)| field.is_set());
        if let Some((name, rival)) = set.find_map(|(name, _)| Some((name, message.rival_of(name)?))) {
            self.fail(format!("{prefix}{name}"), format!("`{name}` cannot be set together with `{rival}`"));
        }
    }

    fn stays_inside(&mut self, field: String, file: &str) {
        if !Path::new(file).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            let message = format!("{file:?} must be a relative path that stays inside the model's folder");
            self.problems.push(Problem::new(field, message).with_help("to share a file, link to it from there"));
        }
    }

    fn tensors(&mut self) {
        let config = self.config;
        let inputs = config.input.iter().map(|t| (&t.name, t.data_type, &t.dims, &t.reshape));
        let outputs = config.output.iter().map(|t| (&t.name, t.data_type, &t.dims, &t.reshape));
        for (list, tensors) in [("input", inputs.collect::<Vec<_>>()), ("output", outputs.collect())] {
            let mut names = HashSet::new();
            for (index, (name, data_type, dims, reshape)) in tensors.into_iter().enumerate() {
                let (field, tensor) = (format!("{list}[{index}]"), format!("{list} {name:?}"));
                if name.is_empty() {
                    self.fail(&field, format!("an {list} needs a name"));
                } else if !names.insert(name) {
                    self.fail(format!("{field}.name"), format!("{tensor} is listed twice"));
                }
                if data_type.is_none() {
                    self.fail(format!("{field}.data_type"), format!("{tensor} needs a data_type"));
                }
                self.shape(&field, &tensor, dims, reshape.as_ref());
            }
        }
        for (index, output) in config.output.iter().enumerate() {
            self.stays_inside(format!("output[{index}].label_filename"), &output.label_filename);
        }
    }

    fn shape(&mut self, field: &str, tensor: &str, dims: &[i64], reshape: Option<&Reshape>) {
        let shape = reshape.map(|reshape| reshape.shape.as_slice());
        for (name, sizes) in [("dims", dims), ("reshape", shape.unwrap_or_default())] {
            if let Some(size) = sizes.iter().find(|&&size| size < 1 && size != -1) {
                let message = format!("{tensor} has {size} in its {name}; a size is 1 or more, or -1 for any");
                return self.fail(format!("{field}.{name}"), message);
            }
        }
        // Variable dimensions pair up in order, so the fixed ones must multiply to the same number.
        let volume = |sizes: &[i64]| {
            let fixed = sizes.iter().filter(|&&size| size > 0).fold(1i64, |volume, &size| volume.saturating_mul(size));
            (fixed, sizes.iter().filter(|&&size| size < 0).count())
        };
        if let Some(shape) = shape.filter(|shape| volume(shape) != volume(dims)) {
            let message =
                format!("{tensor} has dims {dims:?} and reshape {shape:?}, which hold different numbers of elements");
            self.fail(format!("{field}.reshape"), message);
        }
    }

    fn batch_tensors(&mut self) {
        let config = self.config;
        let inputs: HashSet<_> = config.input.iter().map(|input| &input.name).collect();
        let outputs: HashSet<_> = config.output.iter().map(|output| &output.name).collect();
        let source_problem = |field: &str, sources: &[String]| {
            let message = format!("source_input must name exactly one of the model's inputs, not {sources:?}");
            let valid = matches!(sources, [source] if inputs.contains(source));
            (!valid).then(|| Problem::new(format!("{field}.source_input"), message))
        };
        let mut taken = inputs.clone();
        for (index, batch_input) in config.batch_input.iter().enumerate() {
            let field = format!("batch_input[{index}]");
            self.problems.extend(source_problem(&field, &batch_input.source_input));
            if !matches!(batch_input.data_type, Some(DataType::Int32 | DataType::Int64 | DataType::Fp32)) {
                self.fail(format!("{field}.data_type"), "a batch_input is TYPE_INT32, TYPE_INT64 or TYPE_FP32");
            }
            for target in batch_input.target_name.iter().filter(|target| !taken.insert(target)) {
                self.fail(format!("{field}.target_name"), format!("the model already has an input {target:?}"));
            }
        }
        for (index, batch_output) in config.batch_output.iter().enumerate() {
            let field = format!("batch_output[{index}]");
            self.problems.extend(source_problem(&field, &batch_output.source_input));
            for target in batch_output.target_name.iter().filter(|target| !outputs.contains(target)) {
                self.fail(format!("{field}.target_name"), format!("the model has no output {target:?}"));
            }
        }
    }

    fn dynamic_batching(&mut self, batching: &DynamicBatching) {
        let max = self.config.max_batch_size;
        if let Some(size) = batching.preferred_batch_size.iter().find(|size| !(1..=max).contains(size)) {
            let message = format!("preferred_batch_size {size} is not between 1 and max_batch_size, which is {max}");
            self.fail("dynamic_batching.preferred_batch_size", message);
        }
        let levels = batching.priority_levels;
        if levels == 0 {
            return;
        }
        let default = ("default_priority_level", &batching.default_priority_level);
        let with_policies = batching.priority_queue_policy.keys().map(|level| ("priority_queue_policy", level));
        for (field, level) in [default].into_iter().chain(with_policies) {
            if !(1..=levels).contains(level) {
                let message = format!("{field} names level {level}, but priority_levels allows 1 to {levels}");
                self.fail(format!("dynamic_batching.{field}"), message);
            }
        }
    }

    fn instances(&mut self) {
        for (index, group) in self.config.instance_group.iter().enumerate() {
            if group.count < 0 {
                self.fail(format!("instance_group[{index}].count"), format!("count cannot be {}", group.count));
            }
            if matches!(group.kind, InstanceKind::Cpu | InstanceKind::Model) && !group.gpus.is_empty() {
                self.fail(format!("instance_group[{index}].gpus"), format!("a {} group cannot list gpus", group.kind));
            }
        }
    }

    fn warmups(&mut self) {
        for (index, warmup) in self.config.model_warmup.iter().enumerate() {
            for (name, input) in &warmup.inputs {
                let field = format!("model_warmup[{index}].inputs[{name:?}]");
                let subject = format!("input {name:?} of warm-up {:?}", warmup.name);
                if input.data_type.is_none() {
                    self.fail(&field, format!("{subject} needs a data_type"));
                }
                if input.dims.iter().any(|&size| size < 0) {
                    self.fail(&field, format!("{subject} needs real sizes in its dims, not {:?}", input.dims));
                }
                match &input.input_data_file {
                    Some(file) => self.stays_inside(field, file),
                    None if input.zero_data.or(input.random_data).is_some() => {}
                    None => self.fail(field, format!("{subject} needs zero_data, random_data or input_data_file")),
                }
            }
        }
    }
}
