//! Inputs, from the example that a module was traced with.

use larissa_backend::BackendError;
use larissa_backend::config::Input;

use super::starter::starter;
use crate::archive::{Archive, Object};
use crate::forward::Forward;

/// They keep the example's sizes, since a trace may have built those into the graph. Only a batch is taken as free.
pub(crate) fn traced_inputs(archive: &Archive, batched: bool) -> Result<Vec<Input>, BackendError> {
    let Archive { forward, example } = archive;
    if forward.arguments.is_empty() {
        return Ok(Vec::new());
    }
    example.as_deref().and_then(|example| read(forward, example, batched)).ok_or_else(|| {
        BackendError::internal(format_args!(
            "the config lists no inputs, and the file does not record their types. The model has {forward}. \
             Put this in config.pbtxt, with the right types and sizes:\n{}",
            starter(forward)
        ))
    })
}

fn read(forward: &Forward, example: &[Object], batched: bool) -> Option<Vec<Input>> {
    let mut inputs = Vec::new();
    let mut add = |name: &str, object| collect(name.to_owned(), object, batched, &mut inputs);
    match example {
        [Object::Dict(entries)] if forward.lone_dictionary().is_some() => {
            entries.iter().try_for_each(|(key, object)| add(key, object))?;
        }
        _ if example.len() != forward.arguments.len() => return None,
        _ => forward.arguments.iter().zip(example).try_for_each(|(argument, object)| add(&argument.name, object))?,
    }
    Some(inputs)
}

fn collect(name: String, object: &Object, batched: bool, inputs: &mut Vec<Input>) -> Option<()> {
    match object {
        Object::Tensor(datatype, shape) => inputs.push(Input::new(name, *datatype, shape.get(batched.into()..)?)),
        Object::Sequence(members) => {
            for (index, member) in members.iter().enumerate() {
                collect(format!("{name}[{index}]"), member, batched, inputs)?;
            }
        }
        Object::Dict(entries) => {
            for (key, member) in entries {
                collect(format!("{name}[{key}]"), member, batched, inputs)?;
            }
        }
        _ => return None,
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use larissa_backend::tensor::DataType;

    use super::*;

    #[test]
    fn members_are_named_by_their_place() {
        let tensor = Object::Tensor(DataType::Int32, vec![2, 3]);
        let dictionary = Object::Dict(vec![("k".into(), tensor.clone())]);
        let inputs = |arguments: &str, example, batched| {
            let forward = Forward::declared(&format!("{arguments}) -> Tensor"));
            traced_inputs(&Archive { forward, example: Some(example) }, batched).unwrap()
        };
        let both = vec![Object::Sequence(vec![tensor]), dictionary.clone()];
        let expected = ["a[0]", "b[k]"].map(|name| Input::new(name, DataType::Int32, [2, 3]));
        assert_eq!(inputs("a: List[Tensor], b: Dict[str, Tensor]", both, false), expected);
        assert_eq!(inputs("b: Dict[str, Tensor]", vec![dictionary], true), [Input::new("k", DataType::Int32, [3])]);
    }
}
