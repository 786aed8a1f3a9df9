//! KServe's V1 protocol, which is TensorFlow Serving's: nested lists, with no names or types but the model's own.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use larissa_tensor::DataType;

use super::cursor::{Cursor, Result};
use super::data::{self, close, write_json};
use super::literal::{nested_lengths, read_tensor};
use crate::{InferRequest, InferResponse, NamedTensor, ProtocolError, Tensor, TensorMetadata};

/// How a V1 request was written, which is how it is answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// As this many `instances`, which get as many `predictions`.
    Rows(usize),
    /// As one of the `instances`, for a model whose tensors have no dimension for them.
    Single,
    /// As whole `inputs`, which get whole `outputs`.
    Columns,
}

/// Reads a request for a model with these inputs. A `BYTES` element may be `{"b64": "..."}`.
///
/// Instances are stacked along a new first dimension. Each is the value of the only input, or an object with a value
/// for each. Sizes of 1 at the end of an input's shape may be left out. A `signature_name` becomes a parameter.
pub fn decode_v1(body: &[u8], inputs: &[TensorMetadata]) -> Result<(InferRequest, Layout)> {
    let (mut cursor, mut found) = (Cursor::new(body), None);
    let (mut request, mut signature) = (InferRequest::default(), String::new());
    cursor.object("an object", |cursor, key| {
        let read = match key {
            _ if cursor.eat("null") => return Ok(()),
            "instances" => read_rows(cursor, inputs)?,
            "inputs" => (read_named(cursor, inputs)?, Layout::Columns),
            "parameters" => return super::decode::read_parameters(cursor).map(|read| request.parameters = read),
            "signature_name" => return cursor.string("a string").map(|name| signature = name.into_owned()),
            _ => return cursor.skip_value(),
        };
        found.replace(read).map_or(Ok(()), |_| Err(message("give either `instances` or `inputs`, once")))
    })?;
    cursor.finish()?;
    let (tensors, layout) = found.ok_or_else(|| message("`instances` is missing"))?;
    if !signature.is_empty() {
        request.parameters.insert("signature_name".into(), signature.into());
    }
    request.inputs = tensors.into_iter().map(|(input, it)| NamedTensor::new(&input.name, pad(it, input))).collect();
    Ok((request, layout))
}

type Read<'a> = Vec<(&'a TensorMetadata, Tensor)>;

fn read_rows<'a>(cursor: &mut Cursor<'_>, inputs: &'a [TensorMetadata]) -> Result<(Read<'a>, Layout)> {
    let mut first = *cursor;
    if !first.eat("[") || first.eat("]") {
        return Err(cursor.expected("a list with at least one element for `instances`"));
    }
    if !names_inputs(first) {
        let read = read_named(cursor, inputs)?;
        let rows = read.first().and_then(|(_, tensor)| tensor.shape().first().copied());
        return Ok((read, Layout::Rows(rows.unwrap_or(0))));
    }
    // Each input's elements go end to end, so that an instance takes no more memory than its values.
    let (mut columns, mut rows) = (Vec::<(&TensorMetadata, Vec<usize>, Vec<u8>)>::new(), 0);
    cursor.list("a list", |cursor| {
        let row = read_named(cursor, inputs)?;
        if rows == 0 {
            columns = row.iter().map(|(input, tensor)| (*input, tensor.shape().to_vec(), Vec::new())).collect();
        }
        for (input, shape, bytes) in &mut columns {
            let tensor = row.iter().find(|(given, tensor)| given.name == input.name && tensor.shape() == shape);
            let differs = format_args!("instance {rows} needs a value of shape {shape:?}, as instance 0 has");
            bytes.extend_from_slice(tensor.ok_or_else(|| blame(input, differs))?.1.as_bytes());
        }
        rows += 1;
        if row.len() == columns.len() { Ok(()) } else { Err(message("every instance must have the same inputs")) }
    })?;
    let stack = |(input, shape, bytes): (&'a TensorMetadata, Vec<usize>, Vec<u8>)| {
        let tensor = Tensor::from_bytes(input.datatype, [&[rows], &shape[..]].concat(), bytes::Bytes::from(bytes));
        Ok((input, tensor.map_err(|error| blame(input, error))?))
    };
    Ok((columns.into_iter().map(stack).collect::<Result<_>>()?, Layout::Rows(rows)))
}

fn names_inputs(mut cursor: Cursor<'_>) -> bool {
    cursor.eat("{") && !cursor.eat("\"b64\"")
}

fn read_named<'a>(cursor: &mut Cursor<'_>, inputs: &'a [TensorMetadata]) -> Result<Read<'a>> {
    let names = || inputs.iter().map(|input| &input.name).collect::<Vec<_>>();
    if !names_inputs(*cursor) {
        let [input] = inputs else { return Err(cursor.expected(format!("an object with the inputs {:?}", names()))) };
        return Ok(vec![(input, read_value(cursor, input)?)]);
    }
    let mut read = Read::new();
    cursor.object("an object", |cursor, key| {
        let input = inputs.iter().find(|input| input.name == key);
        let input =
            input.ok_or_else(|| message(format!("there is no input {key:.200?}; the inputs are {:?}", names())))?;
        if read.iter().any(|(earlier, _)| earlier.name == key) {
            return Err(blame(input, "it is given twice"));
        }
        read.push((input, read_value(cursor, input)?));
        Ok(())
    })?;
    Ok(read)
}

fn read_value(cursor: &mut Cursor<'_>, input: &TensorMetadata) -> Result<Tensor> {
    let tensor = match input.datatype {
        DataType::Bytes => read_strings(cursor),
        datatype => read_tensor(cursor, datatype),
    };
    tensor.map_err(|error| blame(input, error))
}

fn read_strings(cursor: &mut Cursor<'_>) -> Result<Tensor> {
    // This also bounds the depth.
    { *cursor }.skip_value()?;
    match nested_lengths(*cursor)? {
        shape if shape.is_empty() => Tensor::from_strings(shape, [read_bytes(cursor)?]).map_err(message),
        shape => data::read_strings(cursor, &shape, read_bytes),
    }
}

fn read_bytes(cursor: &mut Cursor<'_>) -> Result<Vec<u8>> {
    const WHAT: &str = r#"a string or {"b64": "..."}"#;
    if !cursor.eat("{") {
        return Ok(cursor.string(WHAT)?.into_owned().into_bytes());
    }
    let text =
        if cursor.eat("\"b64\"") && cursor.eat(":") { cursor.string(WHAT)? } else { Err(cursor.expected(WHAT))? };
    // Many encoders break their lines, and TensorFlow's use the alphabet for URLs.
    let usual = |byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    };
    let plain: Vec<_> = text.bytes().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=').map(usual).collect();
    let bytes = base64::prelude::BASE64_STANDARD_NO_PAD.decode(plain);
    let bytes = bytes.map_err(|error| message(format!("`b64` is not base64: {error}")))?;
    if cursor.eat("}") { Ok(bytes) } else { Err(cursor.expected("`}`")) }
}

fn pad(tensor: Tensor, input: &TensorMetadata) -> Tensor {
    let missing = input.shape.get(tensor.shape().len().max(1)..).filter(|rest| rest.iter().all(|&size| size == 1));
    let shape = [tensor.shape(), &vec![1; missing.map_or(0, <[_]>::len)]].concat();
    tensor.clone().reshape(shape).unwrap_or(tensor)
}

fn blame(input: &TensorMetadata, problem: impl std::fmt::Display) -> ProtocolError {
    ProtocolError::input(&input.name, problem)
}

fn message(text: impl ToString) -> ProtocolError {
    ProtocolError::Message(text.to_string())
}

/// Writes the answer to a request that was run in one or more parts, each with its own layout.
///
/// With several outputs, each prediction is an object. A `BYTES` element is in base64 if it is not UTF-8, or if its
/// output's name ends in `_bytes`.
pub fn encode_v1(parts: &[(InferResponse, Layout)]) -> Result<Vec<u8>> {
    if let [(response, Layout::Columns)] = parts {
        let mut out = b"{\"outputs\":".to_vec();
        let whole = response.outputs.iter().map(|output| Writer::new(output, output.tensor.shape()));
        write_each(&mut out, &mut whole.collect::<Vec<_>>());
        out.push(b'}');
        return Ok(out);
    }
    let mut out = b"{\"predictions\":[".to_vec();
    for (response, layout) in parts {
        let rows = if let Layout::Rows(rows) = *layout { rows } else { 1 };
        let mut writers = Vec::new();
        for output in &response.outputs {
            writers.push(match output.tensor.shape() {
                [first, row @ ..] if *first == rows && *layout != Layout::Single => Writer::new(output, row),
                whole if rows == 1 => Writer::new(output, whole),
                shape => {
                    let why =
                        format_args!("its shape {shape:?} has no row for each of {rows} instances; send `inputs`");
                    return Err(ProtocolError::output(&output.name, why));
                }
            });
        }
        for _ in 0..rows {
            write_each(&mut out, &mut writers);
            out.push(b',');
        }
    }
    close(&mut out, b']');
    out.push(b'}');
    Ok(out)
}

/// Writes one output's elements, a piece of `shape` at a time.
struct Writer<'a> {
    name: &'a str,
    shape: &'a [usize],
    next_element: data::ElementWriter<'a>,
}

impl<'a> Writer<'a> {
    fn new(NamedTensor { name, tensor, .. }: &'a NamedTensor, shape: &'a [usize]) -> Self {
        let mut strings = tensor.strings().into_iter().flatten();
        let next_string = move |out: &mut Vec<u8>| {
            let bytes = strings.next().unwrap_or_default();
            match str::from_utf8(bytes) {
                Ok(text) if !name.ends_with("_bytes") => write_json(out, text),
                _ => out.extend(format!(r#"{{"b64":"{}"}}"#, BASE64_STANDARD.encode(bytes)).bytes()),
            }
        };
        Self { name, shape, next_element: data::number_writer(tensor).unwrap_or_else(|| Box::new(next_string)) }
    }

    fn write(&mut self, out: &mut Vec<u8>, shape: &[usize]) {
        let Some((&length, inner)) = shape.split_first() else { return (self.next_element)(out) };
        out.push(b'[');
        for _ in 0..length {
            self.write(out, inner);
            out.push(b',');
        }
        close(out, b']');
    }
}

fn write_each(out: &mut Vec<u8>, writers: &mut [Writer<'_>]) {
    if let [only] = writers {
        return only.write(out, only.shape);
    }
    out.push(b'{');
    for writer in writers {
        write_json(out, writer.name);
        out.push(b':');
        writer.write(out, writer.shape);
        out.push(b',');
    }
    close(out, b'}');
}
