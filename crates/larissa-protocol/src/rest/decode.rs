use bytes::Bytes;
use larissa_tensor::{DataType, MAX_RANK, Tensor};

use super::cursor::{Cursor, Result};
use super::number::Decimal;
use super::{HEADER_LENGTH, MAX_ENTRIES, data};
use crate::{
    InferRequest, InferResponse, NamedTensor, Parameters, ProtocolError, RequestedOutput, Role, SharedRange,
    SharedTensor, parameters,
};

/// Reads the value of the header [`HEADER_LENGTH`].
pub fn parse_header_length(value: impl AsRef<[u8]>) -> Result<usize> {
    let text = String::from_utf8_lossy(value.as_ref());
    text.parse()
        .map_err(|_| ProtocolError::Message(format!("{HEADER_LENGTH} must be a count of bytes, not {text:.40}")))
}

/// Reads a request. `header_length` is [the value](parse_header_length) of [`HEADER_LENGTH`], if that was sent.
///
/// Binary tensors share `body` where they are aligned in it. Unknown keys are ignored, and `null` counts as absent.
pub fn decode_request(body: Bytes, header_length: Option<usize>) -> Result<InferRequest> {
    let mut request = InferRequest::default();
    let mut inputs = None;
    envelope(&body, header_length, |cursor, key, binary| {
        match key {
            "id" => request.id = cursor.string("a string for `id`")?.into_owned(),
            "parameters" => request.parameters = read_parameters(cursor)?,
            "inputs" => {
                inputs =
                    Some(tensors(cursor, ("a list for `inputs`", Role::Input), binary, &mut request.shared_inputs)?);
            }
            "outputs" => request.outputs = entries(cursor, "a list for `outputs`", requested_output)?,
            _ => cursor.skip_value()?,
        }
        Ok(())
    })?;
    request.inputs = inputs.ok_or_else(|| missing("inputs"))?;
    Ok(request)
}

/// Reads a response, by the same rules as [`decode_request`].
pub fn decode_response(body: Bytes, header_length: Option<usize>) -> Result<InferResponse> {
    let mut response = InferResponse::default();
    let mut outputs = None;
    envelope(&body, header_length, |cursor, key, binary| {
        match key {
            "id" => response.id = cursor.string("a string for `id`")?.into_owned(),
            "model_name" => response.model_name = cursor.string("a string for `model_name`")?.into_owned(),
            "model_version" => response.model_version = cursor.string("a string for `model_version`")?.into_owned(),
            "parameters" => response.parameters = read_parameters(cursor)?,
            "outputs" => {
                outputs = Some(tensors(
                    cursor,
                    ("a list for `outputs`", Role::Output),
                    binary,
                    &mut response.shared_outputs,
                )?);
            }
            _ => cursor.skip_value()?,
        }
        Ok(())
    })?;
    response.outputs = outputs.ok_or_else(|| missing("outputs"))?;
    Ok(response)
}

fn envelope(
    body: &Bytes,
    header_length: Option<usize>,
    mut member: impl FnMut(&mut Cursor<'_>, &str, &mut Bytes) -> Result<()>,
) -> Result<()> {
    let length = header_length.unwrap_or(body.len());
    let Some(json) = body.get(..length) else {
        return Err(ProtocolError::Message(format!(
            "{HEADER_LENGTH} is {length}, but the body has {} bytes",
            body.len()
        )));
    };
    let (mut cursor, mut binary) = (Cursor::new(json), body.slice(length..));
    cursor.object(
        "an object",
        |cursor, key| if cursor.eat("null") { Ok(()) } else { member(cursor, key, &mut binary) },
    )?;
    cursor.finish()?;
    match binary.len() {
        0 => Ok(()),
        spare => Err(ProtocolError::Message(format!("the last {spare} bytes are in no tensor's binary_data_size"))),
    }
}

fn missing(key: &str) -> ProtocolError {
    ProtocolError::Message(format!("`{key}` is missing"))
}

fn entries<'a, T>(
    cursor: &mut Cursor<'a>,
    what: &str,
    mut read: impl FnMut(&mut Cursor<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut entries = Vec::new();
    cursor.list(what, |cursor| {
        check_room(cursor, entries.len())?;
        read(cursor).map(|entry| entries.push(entry))
    })?;
    Ok(entries)
}

pub(super) fn check_room(cursor: &mut Cursor<'_>, taken: usize) -> Result<()> {
    if taken < MAX_ENTRIES { Ok(()) } else { Err(cursor.expected(format!("at most {MAX_ENTRIES} entries"))) }
}

pub(super) fn read_parameters(cursor: &mut Cursor<'_>) -> Result<Parameters> {
    let mut parameters = Parameters::new();
    cursor.object("an object for `parameters`", |cursor, name| {
        check_room(cursor, parameters.len())?;
        if cursor.eat("null") {
            return Ok(());
        }
        let wrong = |cursor: &mut Cursor<'_>| cursor.expected("a string, a number or a boolean");
        let value = cursor.scalar()?.ok_or_else(|| ProtocolError::parameter(name, wrong(cursor)))?;
        parameters.insert(name.to_owned(), value);
        Ok(())
    })?;
    Ok(parameters)
}

fn requested_output(cursor: &mut Cursor<'_>) -> Result<RequestedOutput> {
    let (mut name, mut parameters) = (None, Parameters::new());
    cursor.object("an object for each output", |cursor, key| match key {
        _ if cursor.eat("null") => Ok(()),
        "name" => cursor.string("a string for `name`").map(|text| name = Some(text.into_owned())),
        "parameters" => read_parameters(cursor).map(|read| parameters = read),
        _ => cursor.skip_value(),
    })?;
    Ok(RequestedOutput {
        name: name.ok_or_else(|| ProtocolError::Message("an output has no `name`".into()))?,
        parameters,
    })
}

fn tensors(
    cursor: &mut Cursor<'_>,
    (what, role): (&str, Role),
    binary: &mut Bytes,
    shared: &mut Vec<SharedTensor>,
) -> Result<Vec<NamedTensor>> {
    let mut inline = Vec::new();
    cursor.list(what, |cursor| {
        check_room(cursor, inline.len() + shared.len())?;
        match tensor(cursor, role, binary)? {
            (name, Contents::Inline(tensor, parameters)) => inline.push(NamedTensor { name, tensor, parameters }),
            (name, Contents::Shared(datatype, shape, range)) => {
                shared.push(SharedTensor { name, datatype, shape, range })
            }
        }
        Ok(())
    })?;
    Ok(inline)
}

enum Contents {
    Inline(Tensor, Parameters),
    Shared(DataType, Vec<usize>, SharedRange),
}

fn tensor(cursor: &mut Cursor<'_>, role: Role, binary: &mut Bytes) -> Result<(String, Contents)> {
    let start = *cursor;
    let mut fields = TensorFields::default();
    let read = cursor.object("an object for each tensor", |cursor, key| fields.read(cursor, key));
    let name = fields.name.take();
    match (read.and_then(|()| fields.finish(binary)), name) {
        (Ok(contents), Some(name)) => Ok((name, contents)),
        (Ok(_), None) => Err(ProtocolError::Message(format!("an {role} has no `name`"))),
        (Err(error), name) => match name.or_else(|| find_name(start)) {
            Some(name) => Err(ProtocolError::tensor(role, &name, error)),
            None => Err(error),
        },
    }
}

/// Looks past a fault for the name to blame it on.
fn find_name(mut cursor: Cursor<'_>) -> Option<String> {
    let mut name = None;
    _ = cursor.object("", |cursor, key| match key {
        "name" => cursor.string("").map(|text| name = Some(text.into_owned())),
        _ => cursor.skip_value(),
    });
    name
}

#[derive(Default)]
struct TensorFields<'a> {
    name: Option<String>,
    datatype: Option<DataType>,
    shape: Option<Vec<usize>>,
    parameters: Parameters,
    data: Option<Data<'a>>,
}

enum Data<'a> {
    Read(Tensor),
    /// It came before its datatype or its shape, and is read once those are known.
    Postponed(Cursor<'a>),
}

impl<'a> TensorFields<'a> {
    fn read(&mut self, cursor: &mut Cursor<'a>, key: &str) -> Result<()> {
        let repeated = match key {
            _ if cursor.eat("null") => return Ok(()),
            "name" => self.name.replace(cursor.string("a string for `name`")?.into_owned()).is_some(),
            "datatype" => {
                let datatype = cursor.string("a string for `datatype`")?.parse::<DataType>();
                self.datatype.replace(datatype.map_err(|error| ProtocolError::Message(error.to_string()))?).is_some()
            }
            "shape" => self.shape.replace(read_shape(cursor)?).is_some(),
            "parameters" => return read_parameters(cursor).map(|parameters| self.parameters = parameters),
            "data" => {
                let start = *cursor;
                let data = match (self.datatype, &self.shape) {
                    (Some(datatype), Some(shape)) => Data::Read(data::read(cursor, datatype, shape)?),
                    _ => cursor.skip_value().map(|()| Data::Postponed(start))?,
                };
                self.data.replace(data).is_some()
            }
            _ => return cursor.skip_value(),
        };
        if repeated { Err(ProtocolError::Message(format!("`{key}` is given twice"))) } else { Ok(()) }
    }

    fn finish(mut self, binary: &mut Bytes) -> Result<Contents> {
        let datatype = self.datatype.ok_or_else(|| missing("datatype"))?;
        let shape = self.shape.ok_or_else(|| missing("shape"))?;
        let binary_size = parameters::count(&self.parameters, "binary_data_size")?;
        self.parameters.remove("binary_data_size");
        if let Some(range) = SharedRange::from_parameters(&self.parameters)? {
            return match (self.data, binary_size) {
                (None, None) => Ok(Contents::Shared(datatype, shape, range)),
                _ => Err(ProtocolError::Message("it is in shared memory, and has data too".to_owned())),
            };
        }
        let tensor = match (self.data, binary_size) {
            (Some(Data::Read(tensor)), None) => Ok(tensor),
            (Some(Data::Postponed(mut cursor)), None) => Ok(data::read(&mut cursor, datatype, &shape)?),
            (Some(_), Some(_)) => Err("it has both `data` and binary_data_size".to_owned()),
            (None, None) => Err("it has neither `data` nor binary_data_size".to_owned()),
            (None, Some(size)) => match usize::try_from(size).ok().filter(|&size| size <= binary.len()) {
                Some(size) => Tensor::from_bytes(datatype, shape, binary.split_to(size)).map_err(|e| e.to_string()),
                None => Err(format!("binary_data_size is {size}, but {} bytes are left after the JSON", binary.len())),
            },
        };
        Ok(Contents::Inline(tensor.map_err(ProtocolError::Message)?, self.parameters))
    }
}

fn read_shape(cursor: &mut Cursor<'_>) -> Result<Vec<usize>> {
    let mut shape = Vec::new();
    cursor.list("a list for `shape`", |cursor| {
        if shape.len() == MAX_RANK {
            return Err(cursor.expected(format!("at most {MAX_RANK} dimensions in `shape`")));
        }
        let size = Decimal::scan(cursor.rest()).and_then(|number| Some((number.to_integer()?, number.len())));
        let (size, length) = size
            .ok_or_else(|| cursor.expected(format!("a size of 0 or more for dimension {} of `shape`", shape.len())))?;
        cursor.advance(length);
        shape.push(size);
        Ok(())
    })?;
    Ok(shape)
}
