//! Fills in what a config leaves out.

use larissa_backend::{Need, Signature, TensorSpec};
use larissa_config::{Input, ModelConfig, Output, Problem, Reshape};

use crate::builder::Settings;

/// Reads an empty input or output list from the model. Returns the outputs whose shapes had to be guessed.
pub(super) fn tensors(
    config: &mut ModelConfig,
    signature: Option<&Signature>,
    settings: &Settings,
) -> Result<Vec<String>, Problem> {
    let (no_inputs, no_outputs) = (config.input.is_empty() && config.batch_input.is_empty(), config.output.is_empty());
    if !no_inputs && !no_outputs {
        return Ok(Vec::new());
    }
    let Some(signature) = signature.filter(|_| settings.auto_complete) else {
        let why = if settings.auto_complete {
            "this backend cannot read them from the model"
        } else {
            "auto-complete is off"
        };
        return if no_outputs {
            Err(Problem::new("output", format!("the config lists no outputs, and {why}")))
        } else {
            Ok(Vec::new())
        };
    };

    let listed = signature.inputs.iter().filter(|input| input.need != Need::Unlisted);
    let has_free_rows = |spec: &TensorSpec| spec.shape.as_ref().is_some_and(|shape| shape.first() == Some(&-1));
    match listed.clone().chain(&signature.outputs).find(|spec| !has_free_rows(spec)) {
        None if config.max_batch_size == 0 && !written_whole(config, signature) => {
            config.max_batch_size = settings.default_max_batch_size.into()
        }
        Some(TensorSpec { name, shape, .. }) if config.max_batch_size > 0 => {
            let shape = shape.as_deref().unwrap_or_default();
            let message =
                format!("the model cannot batch: {name:?} has shape {shape:?}, whose first size is not variable");
            return Err(Problem::new("max_batch_size", message).with_help("set max_batch_size to 0"));
        }
        _ => {}
    }
    if config.max_batch_size > 1 && config.sequence_batching.is_none() {
        config.dynamic_batching.get_or_insert_default();
    }

    let batched = config.max_batch_size > 0;
    // In a list that is being filled, these can only be those of `sequence_batching`.
    let hidden = config.with_sequence_tensors();
    if no_inputs {
        let listed = listed.filter(|spec| hidden.input.iter().all(|input| input.name != spec.name));
        config.input.extend(listed.map(|spec| {
            let mut input = Input::new(&spec.name, spec.datatype, []);
            (input.dims, input.reshape) = dims_of(spec, batched);
            input.optional = spec.need == Need::Optional;
            input
        }));
    }
    if !no_outputs {
        return Ok(Vec::new());
    }
    let listed = signature.outputs.iter().filter(|spec| hidden.output.iter().all(|output| output.name != spec.name));
    config.output.extend(listed.map(|spec| {
        let mut output = Output::new(&spec.name, spec.datatype, []);
        (output.dims, output.reshape) = dims_of(spec, batched);
        output
    }));
    Ok(signature.outputs.iter().filter(|spec| spec.shape.is_none()).map(|spec| spec.name.clone()).collect())
}

/// Whether the tensors that the config does list spell out their first dimension, and so are not meant to be batched.
fn written_whole(config: &ModelConfig, signature: &Signature) -> bool {
    let whole = |specs: &[TensorSpec], name: &str, dims: &[i64]| {
        specs.iter().any(|spec| spec.name == name && spec.shape.as_ref().is_some_and(|shape| shape.len() == dims.len()))
    };
    config.input.iter().any(|input| whole(&signature.inputs, &input.name, input.model_dims()))
        || config.output.iter().any(|output| whole(&signature.outputs, &output.name, output.model_dims()))
}

/// Callers see a scalar as one element.
fn dims_of(spec: &TensorSpec, batched: bool) -> (Vec<i64>, Option<Reshape>) {
    let dims: Vec<_> = spec.shape.iter().flatten().copied().skip(batched.into()).collect();
    if dims.is_empty() { (vec![1], Some(Reshape::default())) } else { (dims, None) }
}

/// Spells out the defaults that the config endpoint shows.
pub(super) fn defaults(config: &mut ModelConfig) {
    let policy = config.version_policy.get_or_insert_default();
    if policy.all.is_none() && policy.specific.is_none() && policy.latest.is_none() {
        policy.latest.get_or_insert_default().num_versions = 1;
    }
    if let Some(batching) = &mut config.sequence_batching {
        if batching.max_sequence_idle_microseconds == 0 {
            batching.max_sequence_idle_microseconds = 1_000_000;
        }
        if batching.oldest.is_none() {
            batching.direct.get_or_insert_default();
        }
    }
    config.optimization.get_or_insert_default();
    if let Some(batching) = &mut config.dynamic_batching
        && batching.preferred_batch_size.is_empty()
        && config.max_batch_size > 0
    {
        batching.preferred_batch_size.push(config.max_batch_size);
    }
}
