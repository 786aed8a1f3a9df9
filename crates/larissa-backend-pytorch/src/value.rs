//! Arguments for `forward`, before libtorch has them.

use larissa_backend::tensor::{DataType, Element, Tensor};

use crate::forward::Scalar;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    None,
    Tensor(Tensor),
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(String),
    Tensors(Vec<Tensor>),
    Bools(Vec<bool>),
    Ints(Vec<i64>),
    Floats(Vec<f64>),
    Strs(Vec<String>),
    Tuple(Vec<Value>),
    Dict(Vec<(String, Tensor)>),
}

impl Value {
    /// Every element, in row-major order. An error completes the sentence "input NAME ...".
    pub(crate) fn list(scalar: Scalar, tensor: &Tensor) -> Result<Self, String> {
        Ok(match (scalar, tensor.datatype()) {
            (Scalar::Bool, _) => Self::Bools(widen::<bool, _>(tensor)?),
            (Scalar::Int, DataType::Int32) => Self::Ints(widen::<i32, _>(tensor)?),
            (Scalar::Int, _) => Self::Ints(widen::<i64, _>(tensor)?),
            (Scalar::Float, DataType::Fp32) => Self::Floats(widen::<f32, _>(tensor)?),
            (Scalar::Float, _) => Self::Floats(widen::<f64, _>(tensor)?),
            (Scalar::Str, _) => Self::Strs(texts(tensor)?),
        })
    }

    /// The only element. An error completes the sentence "input NAME ...".
    pub(crate) fn single(scalar: Scalar, tensor: &Tensor) -> Result<Self, String> {
        let only = match Self::list(scalar, tensor)? {
            Self::Bools(mut values) => values.pop().map(Self::Bool),
            Self::Ints(mut values) => values.pop().map(Self::Int),
            Self::Floats(mut values) => values.pop().map(Self::Float),
            Self::Strs(mut values) => values.pop().map(Self::Str),
            _ => None,
        };
        let only = only.filter(|_| tensor.len() == 1);
        only.ok_or_else(|| format!("must hold one {scalar}, but has shape {:?}", tensor.shape()))
    }
}

fn widen<T: Element + Into<Wide>, Wide>(tensor: &Tensor) -> Result<Vec<Wide>, String> {
    let elements = tensor.as_slice::<T>().map_err(|error| format!("has the wrong type: {error}"))?;
    Ok(elements.iter().map(|&element| element.into()).collect())
}

/// tch passes strings to libtorch as C strings made from UTF-8.
fn texts(tensor: &Tensor) -> Result<Vec<String>, String> {
    let elements = tensor.strings().map_err(|error| format!("has the wrong type: {error}"))?;
    let text = |(index, bytes)| match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => Ok(text.to_owned()),
        Ok(_) => Err(format!("must be text with no NUL, but element {index} holds one")),
        Err(_) => Err(format!("must be UTF-8 text, but element {index} is not")),
    };
    elements.enumerate().map(text).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scalar_is_exactly_one_element() {
        let numbers = |values: &[i32]| Tensor::from_vec([values.len()], values.to_vec()).unwrap();
        assert_eq!(Value::single(Scalar::Int, &numbers(&[7])), Ok(Value::Int(7)));
        assert_eq!(Value::single(Scalar::Int, &numbers(&[7, 8])).unwrap_err(), "must hold one int, but has shape [2]");
        assert!(Value::single(Scalar::Int, &numbers(&[])).is_err());
    }

    #[test]
    fn strings_that_would_be_altered_are_refused() {
        let list = |second: &[u8]| Value::list(Scalar::Str, &Tensor::from_strings([2], [b"a", second]).unwrap());
        assert_eq!(list("é".as_bytes()), Ok(Value::Strs(vec!["a".into(), "é".into()])));
        assert!(list(b"\xff").unwrap_err().contains("UTF-8 text, but element 1"));
        assert!(list(b"b\0c").unwrap_err().contains("NUL, but element 1"));
    }
}
