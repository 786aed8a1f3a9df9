//! The generate extension: one flat object, whose keys are tensors and parameters.

use super::cursor::{Cursor, Result};
use super::data::{self, close, write_json};
use super::decode::{check_room, read_parameters};
use super::literal::read_tensor;
use crate::{InferRequest, InferResponse, NamedTensor, ProtocolError, Tensor, TensorMetadata};

/// Reads a request for a model with these inputs. Any other key but `id` is a parameter.
///
/// A scalar or a flat list fills the input's shape: the last free size takes what the fixed ones leave, and other free
/// sizes are 1. Nested lists give their own shape, with ones put in front.
pub fn decode_generate(body: &[u8], inputs: &[TensorMetadata]) -> Result<InferRequest> {
    let (mut cursor, mut request) = (Cursor::new(body), InferRequest::default());
    cursor.object("an object", |cursor, key| {
        check_room(cursor, request.inputs.len().max(request.parameters.len()))?;
        match (key, inputs.iter().find(|input| input.name == key)) {
            _ if cursor.eat("null") => {}
            (_, Some(input)) => {
                let tensor = read_tensor(cursor, input.datatype).and_then(|tensor| fit(tensor, &input.shape));
                request.inputs.push(NamedTensor::new(key, tensor.map_err(|it| ProtocolError::input(key, it))?));
            }
            ("id", _) => request.id = cursor.string("a string for `id`")?.into_owned(),
            ("parameters", _) => request.parameters.extend(read_parameters(cursor)?),
            _ => {
                let why = "the model has no such input, and a parameter is a string, a number or a boolean";
                let value = cursor.scalar()?.ok_or_else(|| ProtocolError::parameter(key, why))?;
                request.parameters.insert(key.to_owned(), value);
            }
        }
        Ok(())
    })?;
    cursor.finish().map(|()| request)
}

fn fit(tensor: Tensor, pattern: &[i64]) -> Result<Tensor> {
    let mut shape: Vec<_> = pattern.iter().map(|&size| usize::try_from(size).unwrap_or(1)).collect();
    if tensor.shape().len() > 1 {
        shape = [&vec![1; pattern.len().saturating_sub(tensor.shape().len())], tensor.shape()].concat();
    } else if let Some(free) = pattern.iter().rposition(|&size| size < 0) {
        let fixed = shape.iter().fold(1usize, |product, &size| product.saturating_mul(size));
        shape[free] = tensor.len().checked_div(fixed).unwrap_or(0);
    }
    let count = tensor.len();
    tensor
        .reshape(shape)
        .map_err(|_| ProtocolError::Message(format!("{count} elements do not fill the shape {pattern:?}")))
}

/// Writes a response on one line. An output is flat, and a scalar if it has one element.
pub fn encode_generate(response: &InferResponse) -> Result<Vec<u8>> {
    let mut out = vec![b'{'];
    let key = |out: &mut Vec<u8>, name: &str| {
        write_json(out, name);
        out.push(b':');
    };
    let head = [("id", &response.id), ("model_name", &response.model_name), ("model_version", &response.model_version)];
    let is_free = |name: &str| response.outputs.iter().all(|output| output.name != name);
    for (name, text) in head.into_iter().filter(|(name, text)| !text.is_empty() && is_free(name)) {
        key(&mut out, name);
        write_json(&mut out, text);
        out.push(b',');
    }
    for (name, value) in
        response.parameters.iter().filter(|(name, _)| is_free(name) && head.iter().all(|it| it.0 != *name))
    {
        key(&mut out, name);
        data::write_parameter(&mut out, value);
        out.push(b',');
    }
    for NamedTensor { name, tensor, .. } in &response.outputs {
        key(&mut out, name);
        let start = out.len();
        data::write(&mut out, tensor).map_err(|index| {
            ProtocolError::output(name, format_args!("element {index} is not UTF-8, which JSON cannot carry"))
        })?;
        if tensor.len() == 1 {
            out.pop();
            out.remove(start);
        }
        out.push(b',');
    }
    close(&mut out, b'}');
    Ok(out)
}
