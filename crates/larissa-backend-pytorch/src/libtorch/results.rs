//! From what `forward` returns to tensors.

use larissa_backend::BackendError;
use larissa_backend::tensor::{Tensor, TensorError};
use tch::IValue;

use super::explain;
use super::tensor::copy_out;
use crate::outputs::Returned;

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
        _ => return Err(refuse(&"the model returned None or an object for it")),
    };
    tensor.map_err(|error| refuse(&error))
}
