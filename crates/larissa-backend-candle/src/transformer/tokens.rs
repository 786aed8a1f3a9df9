//! Checks a text model's inputs. This is done on the host, where a bad index is an error and not a fault in a kernel.

use larissa_backend::Batch;
use larissa_backend::tensor::Tensor;

use crate::network::missing;
use crate::{Error, Result};

pub(super) const IDS: &str = "input_ids";
pub(super) const MASK: &str = "attention_mask";
pub(super) const TYPES: &str = "token_type_ids";

pub(super) struct Limits {
    pub(super) vocabulary: usize,
    pub(super) length: usize,
    /// `None` if the model has no token types.
    pub(super) types: Option<usize>,
}

/// Each list is `rows` by `length`.
pub(super) struct Tokens {
    pub(super) rows: usize,
    pub(super) length: usize,
    pub(super) ids: Vec<u32>,
    pub(super) mask: Option<Vec<u32>>,
    pub(super) types: Option<Vec<u32>>,
}

impl Tokens {
    pub(super) fn read(batch: &Batch, limits: &Limits) -> Result<Self> {
        let inputs = batch.inputs();
        let ids = inputs.get(IDS).ok_or_else(|| missing(IDS))?;
        let shape = ids.shape();
        let &[rows @ (1..), length] = shape else {
            return Err(invalid(IDS, format_args!("has shape {shape:?}, but must be one or more rows of tokens")));
        };
        if !(1..=limits.length).contains(&length) {
            return Err(invalid(IDS, format_args!("has {length} tokens, but the model takes 1 to {}", limits.length)));
        }
        let optional = |name, limit| inputs.get(name).map(|tensor| indices(name, tensor, shape, limit)).transpose();
        Ok(Self {
            rows,
            length,
            ids: indices(IDS, ids, shape, limits.vocabulary)?,
            mask: optional(MASK, 2)?,
            types: limits.types.map_or(Ok(None), |count| optional(TYPES, count))?,
        })
    }
}

fn indices(name: &str, tensor: &Tensor, shape: &[usize], count: usize) -> Result<Vec<u32>> {
    if tensor.shape() != shape {
        return Err(invalid(name, format_args!("has shape {:?}, but {IDS:?} has {shape:?}", tensor.shape())));
    }
    let wrong_type = |_| invalid(name, format_args!("is {}, but must be INT64", tensor.datatype()));
    let check = |(offset, &value): (usize, &i64)| {
        u32::try_from(value).ok().filter(|&index| (index as usize) < count).ok_or_else(|| {
            let (token, last) = (offset % shape[1], count - 1);
            invalid(name, format_args!("holds {value} at token {token}, but the model takes 0 to {last}"))
        })
    };
    tensor.as_slice::<i64>().map_err(wrong_type)?.iter().enumerate().map(check).collect()
}

fn invalid(name: &str, fault: std::fmt::Arguments) -> Error {
    Error::invalid_input(format_args!("input {name:?} {fault}"))
}
