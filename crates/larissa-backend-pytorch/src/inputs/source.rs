//! How one argument, or one member of a tuple, is made out of inputs.

use larissa_backend::BackendError;
use larissa_backend::config::{Problem, data_type_name};
use larissa_backend::tensor::{DataType, Tensor, TensorMap};

use super::places::Placed;
use crate::forward::{Scalar, Type};
use crate::value::Value;

#[derive(Clone, Debug)]
pub(super) enum Source {
    /// The config has no input for it.
    Nothing,
    Tensor(String),
    Scalar(Scalar, String),
    ScalarList(Scalar, String),
    TensorList(Vec<String>),
    /// Keys and inputs.
    TensorDict(Vec<(String, String)>),
    Tuple(Vec<Source>),
    Optional(Box<Source>),
}

impl Source {
    /// Takes the inputs that belong at `place` out of `inputs`. `needed` says that `forward` cannot run without it.
    pub(super) fn take(kind: &Type, place: &str, needed: bool, inputs: &mut Vec<Placed>) -> Result<Self, Problem> {
        let inside = format!("{place}[");
        let is_listed = inputs.iter().any(|input| input.place == place || input.place.starts_with(&inside));
        let whole = inputs.iter().position(|input| input.place == place);
        match kind {
            Type::Optional(inner) => Ok(Self::Optional(Box::new(Self::take(inner, place, false, inputs)?))),
            _ if !is_listed && !needed => Ok(Self::Nothing),
            Type::Other(_) => Err(Problem::new("input", format!("{place} has type {kind}, which no input can fill"))
                .with_help("wrap the model in a module whose forward takes tensors")),
            _ if !is_listed => Err(unlisted(place, kind)),
            Type::Tensor | Type::Scalar(_) | Type::ScalarList(_) => {
                let input = inputs.remove(whole.ok_or_else(|| unlisted(place, kind))?);
                if input.optional && needed {
                    let message = format!("input {:?} is optional, but {place} has no default", input.name);
                    return Err(Problem::new(format!("{}.optional", input.field), message));
                }
                let name = checked(input, kind)?;
                Ok(match *kind {
                    Type::Scalar(scalar) => Self::Scalar(scalar, name),
                    Type::ScalarList(scalar) => Self::ScalarList(scalar, name),
                    _ => Self::Tensor(name),
                })
            }
            _ if whole.is_some() => {
                let part = if *kind == Type::TensorDict { "KEY" } else { "0" };
                Err(Problem::new("input", format!("{place} has type {kind}, so it needs an input for each member"))
                    .with_help(format!("name them after forward's arguments, as in \"{place}[{part}]\"")))
            }
            Type::Tuple(members) => {
                let member = |(index, kind)| Self::take(kind, &format!("{place}[{index}]"), needed, inputs);
                members.iter().enumerate().map(member).collect::<Result<_, _>>().map(Self::Tuple)
            }
            Type::TensorList => {
                let mut names = Vec::new();
                while let Some(at) = inputs.iter().position(|input| input.place == format!("{inside}{}]", names.len()))
                {
                    names.push(checked(inputs.remove(at), &Type::Tensor)?);
                }
                Ok(Self::TensorList(names))
            }
            Type::TensorDict => {
                let key_of = |input: &Placed| Some(input.place.strip_prefix(&inside)?.strip_suffix(']')?.to_owned());
                let members = inputs.extract_if(.., |input| key_of(input).is_some());
                let entry = |input: Placed| Ok((key_of(&input).unwrap_or_default(), checked(input, &Type::Tensor)?));
                members.map(entry).collect::<Result<_, _>>().map(Self::TensorDict)
            }
        }
    }

    /// Whether the config has any input for it.
    pub(super) fn is_listed(&self) -> bool {
        match self {
            Self::Nothing => false,
            Self::Optional(inner) => inner.is_listed(),
            _ => true,
        }
    }

    /// `None` if the batch has none of its inputs.
    pub(super) fn value(&self, inputs: &TensorMap) -> Result<Option<Value>, BackendError> {
        let convert = |name: &str, convert: &dyn Fn(&Tensor) -> Result<Value, String>| {
            let blame = |problem| BackendError::invalid_input(format_args!("input {name:?} {problem}"));
            inputs.get(name).map(convert).transpose().map_err(blame)
        };
        match self {
            Self::Nothing => Ok(None),
            Self::Optional(inner) => inner.value(inputs),
            Self::Tensor(name) => convert(name, &|tensor| match tensor.datatype() {
                DataType::Bytes => Err("is BYTES, but the model takes a tensor".into()),
                _ => Ok(Value::Tensor(tensor.clone())),
            }),
            Self::Scalar(scalar, name) => convert(name, &|tensor| Value::single(*scalar, tensor)),
            Self::ScalarList(scalar, name) => convert(name, &|tensor| Value::list(*scalar, tensor)),
            Self::TensorList(names) => {
                let tensors: Vec<_> = names.iter().filter_map(|name| inputs.get(name).cloned()).collect();
                Ok((!tensors.is_empty()).then_some(Value::Tensors(tensors)))
            }
            Self::TensorDict(names) => {
                let entry = |(key, name): &(String, String)| Some((key.clone(), inputs.get(name)?.clone()));
                let entries: Vec<_> = names.iter().filter_map(entry).collect();
                Ok((!entries.is_empty()).then_some(Value::Dict(entries)))
            }
            Self::Tuple(members) => {
                let values = members.iter().map(|member| member.value(inputs)).collect::<Result<Vec<_>, _>>()?;
                if values.iter().all(Option::is_none) {
                    return Ok(None);
                }
                let filled = |(value, member): (Option<_>, &Self)| value.map_or_else(|| member.when_absent(), Ok);
                Ok(Some(Value::Tuple(values.into_iter().zip(members).map(filled).collect::<Result<_, _>>()?)))
            }
        }
    }

    /// What stands in where the batch has none of its inputs and there is no default.
    pub(super) fn when_absent(&self) -> Result<Value, BackendError> {
        match self {
            Self::Optional(_) => Ok(Value::None),
            Self::TensorList(_) => Ok(Value::Tensors(Vec::new())),
            Self::TensorDict(_) => Ok(Value::Dict(Vec::new())),
            Self::Tuple(members) => members.iter().map(Self::when_absent).collect::<Result<_, _>>().map(Value::Tuple),
            Self::Nothing => Err(BackendError::internal("the config has no input for one member of a tuple")),
            Self::Tensor(name) | Self::Scalar(_, name) | Self::ScalarList(_, name) => {
                Err(BackendError::invalid_input(format_args!("the model needs input {name:?}, which is missing")))
            }
        }
    }
}

fn unlisted(place: &str, kind: &Type) -> Problem {
    Problem::new("input", format!("the model needs an input for {place}: {kind}, which the config does not list"))
}

/// The input's name, if its data type can become a `kind`.
fn checked(input: Placed, kind: &Type) -> Result<String, Problem> {
    let Placed { name, place, datatype, field, .. } = input;
    let help = match (kind, datatype) {
        (Type::Tensor, Some(DataType::Bytes)) => "a tensor cannot hold strings: declare it as List[str]".to_owned(),
        (Type::Scalar(scalar) | Type::ScalarList(scalar), Some(found)) if !scalar.datatypes().contains(&found) => {
            let names: Vec<_> = scalar.datatypes().iter().map(|&wanted| data_type_name(wanted).to_string()).collect();
            format!("write {}", names.join(" or "))
        }
        _ => return Ok(name),
    };
    let message = format!("input {name:?} is {}, but {place} has type {kind}", data_type_name(datatype));
    Err(Problem::new(format!("{field}.data_type"), message).with_help(help))
}
