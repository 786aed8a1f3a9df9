//! Reads the types and shapes of tensors from a pickle that libtorch wrote. Nothing in it is run.

use std::collections::HashMap;

use larissa_backend::tensor::DataType;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Object {
    Tensor(DataType, Vec<i64>),
    /// A tuple or a list.
    Sequence(Vec<Object>),
    Dict(Vec<(String, Object)>),
    Text(String),
    Int(i64),
    /// The name of a class or a function, without its module.
    Global(String),
    Other,
}

/// The module and name of the class that the pickle starts with.
pub(super) fn first_global(bytes: &[u8]) -> Option<(&str, &str)> {
    let [0x80, _protocol, b'c', rest @ ..] = bytes else { return None };
    let mut reader = Reader(rest);
    Some((reader.line()?, reader.line()?))
}

/// `None` if it is damaged, or uses an instruction that example inputs do not need.
pub(super) fn load(bytes: &[u8]) -> Option<Object> {
    let (mut reader, mut stack, mut marks, mut memo) = (Reader(bytes), Vec::new(), Vec::new(), HashMap::new());
    let above = |stack: &mut Vec<Object>, start: usize| (start <= stack.len()).then(|| stack.split_off(start));
    loop {
        let instruction = *reader.take(1)?.first()?;
        let memo_width = if matches!(instruction, b'q' | b'h') { 1 } else { 4 };
        match instruction {
            0x80 => _ = reader.take(1)?,
            b'.' => return stack.pop(),
            b'(' => marks.push(stack.len()),
            b'q' | b'r' => _ = memo.insert(reader.unsigned(memo_width)?, stack.last()?.clone()),
            b'h' | b'j' => stack.push(memo.get(&reader.unsigned(memo_width)?)?.clone()),
            b'N' | 0x88 | 0x89 => stack.push(Object::Other),
            b'K' => stack.push(Object::Int(reader.unsigned(1)?)),
            b'M' => stack.push(Object::Int(reader.unsigned(2)?)),
            b'J' => stack.push(Object::Int(reader.unsigned(4)?)),
            b'X' => {
                let length = reader.unsigned(4)?.try_into().ok()?;
                stack.push(Object::Text(String::from_utf8_lossy(reader.take(length)?).into_owned()));
            }
            b'c' => stack.push(Object::Global(reader.line().and(reader.line())?.to_owned())),
            b')' | b']' => stack.push(Object::Sequence(Vec::new())),
            b'}' => stack.push(Object::Dict(Vec::new())),
            b't' | 0x85..=0x87 => {
                let count = usize::from(instruction.saturating_sub(0x84));
                let start = if instruction == b't' { marks.pop()? } else { stack.len().checked_sub(count)? };
                let members = above(&mut stack, start)?;
                stack.push(Object::Sequence(members));
            }
            b'e' | b'u' => {
                let added = above(&mut stack, marks.pop()?)?;
                extend(stack.last_mut()?, added)?;
            }
            // A reference to a storage, whose description is all that we need.
            b'Q' => {}
            b'R' => {
                let (arguments, function) = (stack.pop()?, stack.pop()?);
                stack.push(call(function, arguments).unwrap_or(Object::Other));
            }
            _ => return None,
        }
    }
}

fn extend(container: &mut Object, added: Vec<Object>) -> Option<()> {
    match container {
        Object::Sequence(members) => members.extend(added),
        Object::Dict(entries) => {
            for entry in added.chunks(2) {
                let [Object::Text(key), value] = entry else { return None };
                entries.push((key.clone(), value.clone()));
            }
        }
        _ => return None,
    }
    Some(())
}

fn call(function: Object, arguments: Object) -> Option<Object> {
    let (Object::Global(function), Object::Sequence(arguments)) = (function, arguments) else { return None };
    match (function.as_str(), arguments.as_slice()) {
        ("restore_type_tag" | "build_tensorlist", [container, ..]) => Some(container.clone()),
        ("_rebuild_tensor_v2", [Object::Sequence(storage), _offset, Object::Sequence(sizes), ..]) => {
            let [_, Object::Global(class), ..] = storage.as_slice() else { return None };
            let size = |size: &Object| if let Object::Int(size) = size { Some(*size) } else { None };
            Some(Object::Tensor(datatype_of(class)?, sizes.iter().map(size).collect::<Option<_>>()?))
        }
        _ => None,
    }
}

fn datatype_of(storage_class: &str) -> Option<DataType> {
    Some(match storage_class.strip_suffix("Storage")? {
        "Bool" => DataType::Bool,
        "Byte" => DataType::Uint8,
        "UInt16" => DataType::Uint16,
        "UInt32" => DataType::Uint32,
        "UInt64" => DataType::Uint64,
        "Char" => DataType::Int8,
        "Short" => DataType::Int16,
        "Int" => DataType::Int32,
        "Long" => DataType::Int64,
        "Half" => DataType::Fp16,
        "BFloat16" => DataType::Bf16,
        "Float" => DataType::Fp32,
        "Double" => DataType::Fp64,
        _ => return None,
    })
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    fn unsigned(&mut self, width: usize) -> Option<i64> {
        Some(self.take(width)?.iter().rfold(0, |number, &byte| number << 8 | i64::from(byte)))
    }

    fn line(&mut self) -> Option<&'a str> {
        let length = self.0.iter().position(|&byte| byte == b'\n')?;
        str::from_utf8(self.take(length + 1)?).ok().map(str::trim_end)
    }
}
