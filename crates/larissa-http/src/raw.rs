use bytes::Bytes;
use larissa_api::ApiError;
use larissa_engine::{Model, Tensor};
use larissa_protocol::{InferRequest, NamedTensor};

/// Makes a request out of a body that is nothing but the bytes of a model's only input, in a batch of one.
///
/// One variable dimension is worked out from the length. For a `BYTES` input, the body is the single element.
pub(crate) fn request(model: &Model, body: Bytes) -> Result<InferRequest, ApiError> {
    let config = model.config();
    let refuse = |detail: &dyn std::fmt::Display| ApiError::invalid(model.name(), format_args!("a raw body {detail}"));
    let ([input], Some(datatype)) = (&config.input[..], config.input.first().and_then(|input| input.data_type)) else {
        return Err(refuse(&format_args!("needs a model with one input, not {}", config.input.len())));
    };
    let (name, dims) = (&input.name, &input.dims);
    if body.is_empty() {
        return Err(refuse(&format_args!("for input {name:?} cannot be empty")));
    }
    if dims.iter().filter(|&&size| size < 0).count() > 1 {
        return Err(refuse(&format_args!("does not say which shape input {name:?} has, since its dims are {dims:?}")));
    }
    let fixed = dims.iter().filter_map(|&size| usize::try_from(size).ok()).fold(1, usize::saturating_mul);
    let variable = datatype.size().and_then(|size| body.len().checked_div(size.saturating_mul(fixed))).unwrap_or(1);
    let sizes = dims.iter().map(|&size| usize::try_from(size).unwrap_or(variable));
    let shape: Vec<_> = (config.max_batch_size > 0).then_some(1).into_iter().chain(sizes).collect();
    let tensor = match datatype.size() {
        Some(_) => Tensor::from_bytes(datatype, shape, body),
        None => Tensor::from_strings(shape, [body]),
    };
    let tensor = tensor.map_err(|error| refuse(&format_args!("does not fit input {name:?}: {error}")))?;
    Ok(InferRequest::new([NamedTensor::new(name, tensor)]))
}
