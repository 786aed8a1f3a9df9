//! Checks a config against the tensors that the model's own files declare.

use larissa_backend::{Need, Signature, TensorSpec};
use larissa_config::{ModelConfig, Problem, closest, data_type_name};
use larissa_tensor::DataType;

/// One tensor as the config has the model see it.
struct Claim<'a> {
    field: String,
    role: &'static str,
    name: &'a str,
    datatype: Option<DataType>,
    /// Without the batch dimension, or `None` where the config does not decide the shape.
    dims: Option<&'a [i64]>,
    batched: bool,
}

pub(super) fn disagreements(config: &ModelConfig, signature: &Signature) -> Vec<Problem> {
    let batched = config.max_batch_size > 0;
    let (mut inputs, mut problems) = (Vec::new(), Vec::new());
    for (index, input) in config.input.iter().enumerate() {
        let (field, name) = (format!("input[{index}]"), &input.name);
        if input.optional && signature.inputs.iter().any(|spec| spec.name == *name && spec.need == Need::Required) {
            let message = format!("input {name:?} is optional in the config, but the model cannot run without it");
            problems.push(Problem::new(format!("{field}.optional"), message));
        }
        let (dims, batched) =
            if input.allow_ragged_batch && batched { (&[-1][..], false) } else { (input.model_dims(), batched) };
        inputs.push(Claim { field, role: "input", name, datatype: input.data_type, dims: Some(dims), batched });
    }
    for (index, input) in config.batch_input.iter().enumerate() {
        inputs.extend(input.target_name.iter().map(|name| Claim {
            field: format!("batch_input[{index}]"),
            role: "input",
            name,
            datatype: input.data_type,
            dims: None,
            batched,
        }));
    }
    problems.extend(inputs.iter().filter_map(|claim| claim.check(&signature.inputs).err()));
    for (index, output) in config.output.iter().enumerate() {
        let (field, name) = (format!("output[{index}]"), &output.name);
        let scattered = config.batch_output.iter().any(|rule| rule.target_name.contains(name));
        let dims = (!scattered).then(|| output.model_dims());
        let claim = Claim { field, role: "output", name, datatype: output.data_type, dims, batched };
        problems.extend(claim.check(&signature.outputs).err());
    }
    let unlisted = signature
        .inputs
        .iter()
        .filter(|spec| spec.need == Need::Required && inputs.iter().all(|c| c.name != spec.name));
    problems.extend(unlisted.map(|TensorSpec { name, datatype, shape, .. }| {
        let (datatype, shape) = (data_type_name(*datatype), shape.as_deref().unwrap_or_default());
        Problem::new(
            "input",
            format!("the model needs an input {name:?} ({datatype}, {shape:?}) that the config does not list"),
        )
    }));
    problems
}

impl Claim<'_> {
    fn check(&self, specs: &[TensorSpec]) -> Result<(), Problem> {
        let Self { field, role, name, .. } = self;
        let spec = specs.iter().find(|spec| spec.name == *name).ok_or_else(|| {
            let known: Vec<_> = specs.iter().map(|spec| spec.name.as_str()).collect();
            let help = closest(name, known.iter().copied())
                .map_or_else(|| format!("its {role}s are {known:?}"), |near| format!("did you mean {near:?}?"));
            Problem::new(format!("{field}.name"), format!("the model has no {role} {name:?}")).with_help(help)
        })?;
        if self.datatype != Some(spec.datatype) {
            let (written, real) = (data_type_name(self.datatype), data_type_name(spec.datatype));
            let message = format!("{role} {name:?} is {written} in the config, but {real} in the model");
            return Err(Problem::new(format!("{field}.data_type"), message));
        }
        self.dims.zip(spec.shape.as_deref()).map_or(Ok(()), |(dims, real)| self.check_shape(dims, real))
    }

    fn check_shape(&self, dims: &[i64], real: &[i64]) -> Result<(), Problem> {
        let Self { field, role, name, batched, .. } = self;
        let claimed: Vec<_> = batched.then_some(-1).into_iter().chain(dims.iter().copied()).collect();
        // A config may narrow what the model takes, and widen what it gives, but a batch needs a free first size.
        let fits = |(axis, (&claimed, &real)): (usize, (&i64, &i64))| {
            real == -1 || real == claimed || (claimed == -1 && *role == "output" && !(*batched && axis == 0))
        };
        if claimed.len() == real.len() && claimed.iter().zip(real).enumerate().all(fits) {
            return Ok(());
        }
        let help = match real.split_first() {
            Some((-1, rest)) if *batched => {
                format!("max_batch_size is above 0, so the batch dimension is left out: write dims: {rest:?}")
            }
            _ if *batched => format!("the model cannot batch: set max_batch_size to 0, and write dims: {real:?}"),
            _ => format!("write dims: {real:?}"),
        };
        let message = format!("{role} {name:?} has shape {claimed:?} in the config, but {real:?} in the model");
        Err(Problem::new(format!("{field}.dims"), message).with_help(help))
    }
}
