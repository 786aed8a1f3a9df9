//! Triton's naming rules, which say where among `forward`'s arguments each input goes.

use larissa_backend::config::{ModelConfig, Problem, closest};
use larissa_backend::tensor::DataType;

use crate::forward::{Forward, Type};

/// An input of the config, and its place: `x`, `pair[0]` or `features[age]`.
#[derive(Clone, Debug)]
pub(super) struct Placed {
    pub(super) name: String,
    pub(super) place: String,
    pub(super) datatype: Option<DataType>,
    pub(super) optional: bool,
    /// Where the config declares it.
    pub(super) field: String,
}

/// The N of `name__N`. As in Triton, it is all that follows the first `__`.
pub(crate) fn index_in(name: &str) -> Option<usize> {
    let (_, digits) = name.split_once("__")?;
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().ok())?
}

/// Also says whether the order of the config had to decide.
pub(super) fn place(config: &ModelConfig, forward: &Forward) -> Result<(Vec<Placed>, bool), Problem> {
    let mut inputs = declared(config);
    let names_argument = |input: &Placed| {
        let name = input.name.split_once('[').map_or(input.name.as_str(), |(name, _)| name);
        forward.arguments.iter().any(|argument| argument.name == name)
    };
    if let Some(dictionary) = forward.lone_dictionary() {
        inputs.iter_mut().for_each(|input| input.place = format!("{}[{}]", dictionary.name, input.name));
        return Ok((inputs, false));
    }
    if inputs.iter().all(names_argument) {
        return Ok((inputs, false));
    }

    let indices: Option<Vec<_>> = inputs.iter().map(|input| index_in(&input.name)).collect();
    let by_order = indices.is_none();
    let mut places = Vec::new();
    for argument in &forward.arguments {
        positions(&argument.kind, argument.name.clone(), inputs.len(), &mut places);
    }
    for (order, input) in inputs.iter_mut().enumerate() {
        let position = indices.as_ref().map_or(order, |indices| indices[order]);
        input.place = places.get(position).cloned().ok_or_else(|| {
            let message = format!("input {:?} is at position {position}, but the model has {forward}", input.name);
            let names = forward.arguments.iter().map(|argument| argument.name.as_str());
            let help = closest(&input.name, names)
                .map_or_else(|| "positions count from 0".to_owned(), |near| format!("did you mean {near:?}?"));
            Problem::new(format!("{}.name", input.field), message).with_help(help)
        })?;
    }
    Ok((inputs, by_order))
}

/// Each input's place is its own name, to begin with.
fn declared(config: &ModelConfig) -> Vec<Placed> {
    let placed = |field, name: &String, datatype, optional| {
        let (name, place) = (name.clone(), name.clone());
        Placed { name, place, datatype, optional, field }
    };
    let sent = config.input.iter().enumerate();
    let sent =
        sent.map(|(index, input)| placed(format!("input[{index}]"), &input.name, input.data_type, input.optional));
    let made = config.batch_input.iter().enumerate().flat_map(|(index, input)| {
        input.target_name.iter().map(move |name| placed(format!("batch_input[{index}]"), name, input.data_type, false))
    });
    sent.chain(made).collect()
}

/// A tuple counts once for each member, and a list of tensors takes every position that is left.
fn positions(kind: &Type, place: String, input_count: usize, places: &mut Vec<String>) {
    match kind.when_present() {
        Type::Tuple(members) => {
            for (index, member) in members.iter().enumerate() {
                positions(member, format!("{place}[{index}]"), input_count, places);
            }
        }
        Type::TensorList => {
            let left = input_count.saturating_sub(places.len());
            places.extend((0..left).map(|index| format!("{place}[{index}]")));
        }
        _ => places.push(place),
    }
}
