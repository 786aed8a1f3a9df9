//! Converts arguments and results to and from libtorch's values.

use larissa_backend::BackendError;
use larissa_backend::tensor::{Tensor, TensorError};
use tch::{Device, IValue, TchError};

use super::explain;
use super::tensor::{copy_in, copy_out};
use crate::outputs::Returned;
use crate::value::Value;

pub(super) fn argument(value: &Value, device: Device) -> Result<IValue, TchError> {
    let tensor = |tensor| copy_in(tensor, device);
    Ok(match value {
        Value::None => IValue::None,
        Value::Tensor(value) => IValue::Tensor(tensor(value)?),
        Value::Bool(value) => IValue::Bool(*value),
        Value::Int(value) => IValue::Int(*value),
        Value::Float(value) => IValue::Double(*value),
        Value::Str(value) => IValue::String(value.clone()),
        Value::Tensors(values) => IValue::TensorList(values.iter().map(tensor).collect::<Result<_, _>>()?),
        Value::Bools(values) => IValue::BoolList(values.clone()),
        Value::Ints(values) => IValue::IntList(values.clone()),
        Value::Floats(values) => IValue::DoubleList(values.clone()),
        Value::Strs(values) => IValue::StringList(values.clone()),
        Value::Tuple(values) => {
            IValue::Tuple(values.iter().map(|value| argument(value, device)).collect::<Result<_, _>>()?)
        }
        Value::Dict(entries) => {
            let entries = entries.iter().map(|(key, value)| Ok((key.as_str().into(), tensor(value)?.into())));
            IValue::GenericDict(entries.collect::<Result<_, TchError>>()?)
        }
    })
}

/// Lays a result's containers end to end. A list of numbers or strings stays whole.
pub(super) fn flatten(value: IValue, key: Option<String>, returned: &mut Vec<Returned<IValue>>) {
    match value {
        IValue::GenericList(members) if members.iter().all(|member| matches!(member, IValue::String(_))) => {
            let texts = members.into_iter().filter_map(|member| member.try_into().ok());
            returned.push(Returned { key, value: IValue::StringList(texts.collect()) });
        }
        IValue::TensorList(members) => {
            flatten(IValue::Tuple(members.into_iter().map(IValue::Tensor).collect()), key, returned);
        }
        IValue::Tuple(members) | IValue::GenericList(members) => {
            for (index, member) in members.into_iter().enumerate() {
                flatten(member, key.as_ref().map(|key| format!("{key}[{index}]")), returned);
            }
        }
        IValue::GenericDict(entries) => {
            for (inner, member) in entries {
                let inner = match inner {
                    IValue::String(text) => text,
                    IValue::Int(number) => number.to_string(),
                    other => format!("{other:?}"),
                };
                let path = key.as_ref().map(|key| format!("{key}[{inner}]"));
                flatten(member, path.or(Some(inner)), returned);
            }
        }
        value => returned.push(Returned { key, value }),
    }
}

/// A list gets one dimension, and a number or a string none.
pub(super) fn output(name: &str, value: &IValue) -> Result<Tensor, BackendError> {
    let refuse =
        |why: &dyn std::fmt::Display| BackendError::internal(format_args!("output {name:?} cannot be sent: {why}"));
    let tensor: Result<_, TensorError> = match value {
        IValue::Tensor(tensor) => return copy_out(tensor).map_err(|error| refuse(&explain(error))),
        IValue::Bool(value) => Tensor::from_vec([], vec![*value]),
        IValue::Int(value) => Tensor::from_vec([], vec![*value]),
        IValue::Double(value) => Tensor::from_vec([], vec![*value]),
        IValue::String(value) => Tensor::from_strings([], [value]),
        IValue::BoolList(values) => Tensor::from_vec([values.len()], values.clone()),
        IValue::IntList(values) => Tensor::from_vec([values.len()], values.clone()),
        IValue::DoubleList(values) => Tensor::from_vec([values.len()], values.clone()),
        IValue::StringList(values) => Tensor::from_strings([values.len()], values),
        IValue::None => return Err(refuse(&"the model returned None for it")),
        _ => return Err(refuse(&"it is an object, not a tensor, a number, a string or a list of those")),
    };
    tensor.map_err(|error| refuse(&error))
}

/// When a call fails, tch never frees its handles to the arguments. Emptying the tensors returns their memory.
pub(super) fn release(value: &mut IValue) {
    match value {
        IValue::Tensor(tensor) => _ = tensor.f_set_(),
        IValue::TensorList(tensors) => tensors.iter_mut().for_each(|tensor| _ = tensor.f_set_()),
        IValue::Tuple(members) => members.iter_mut().for_each(release),
        IValue::GenericDict(entries) => entries.iter_mut().for_each(|(_, member)| release(member)),
        _ => {}
    }
}
