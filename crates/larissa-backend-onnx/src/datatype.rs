use larissa_tensor::DataType;
use ort::value::TensorElementType;

const PAIRS: [(DataType, TensorElementType); 14] = [
    (DataType::Fp32, TensorElementType::Float32),
    (DataType::Int64, TensorElementType::Int64),
    (DataType::Int32, TensorElementType::Int32),
    (DataType::Bytes, TensorElementType::String),
    (DataType::Bool, TensorElementType::Bool),
    (DataType::Uint8, TensorElementType::Uint8),
    (DataType::Uint16, TensorElementType::Uint16),
    (DataType::Uint32, TensorElementType::Uint32),
    (DataType::Uint64, TensorElementType::Uint64),
    (DataType::Int8, TensorElementType::Int8),
    (DataType::Int16, TensorElementType::Int16),
    (DataType::Fp16, TensorElementType::Float16),
    (DataType::Bf16, TensorElementType::Bfloat16),
    (DataType::Fp64, TensorElementType::Float64),
];

pub(crate) fn to_onnx(datatype: DataType) -> TensorElementType {
    PAIRS.iter().find(|(ours, _)| *ours == datatype).map_or(TensorElementType::Undefined, |(_, theirs)| *theirs)
}

pub(crate) fn from_onnx(element: TensorElementType) -> Option<DataType> {
    PAIRS.iter().find(|(_, theirs)| *theirs == element).map(|(ours, _)| *ours)
}
