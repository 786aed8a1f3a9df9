"""Element types, and the form in which BYTES tensors travel."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np
import numpy.typing as npt

from ._errors import TritonModelException

Array = npt.NDArray[Any]

# In the order of Triton's type numbers, which start at 1. NumPy has no BF16, so its bits are kept as integers.
NUMPY: dict[str, Any] = {
    "BOOL": np.bool_,
    "UINT8": np.uint8,
    "UINT16": np.uint16,
    "UINT32": np.uint32,
    "UINT64": np.uint64,
    "INT8": np.int8,
    "INT16": np.int16,
    "INT32": np.int32,
    "INT64": np.int64,
    "FP16": np.float16,
    "FP32": np.float32,
    "FP64": np.float64,
    "BYTES": np.object_,
    "BF16": np.uint16,
}
NUMBERS = {name: number for number, name in enumerate(NUMPY, 1)}
NAMES = {np.dtype(kind): name for name, kind in NUMPY.items() if name != "BF16"}

TRITON_STRING_TO_NUMPY: dict[str, Any] = {
    **{f"TYPE_{name}": NUMPY[name] for name in NAMES.values() if name != "BYTES"},
    "TYPE_BOOL": bool,
    "TYPE_STRING": np.object_,
}

_LENGTH = struct.Struct("<I")


def name_of(dtype: np.dtype[Any]) -> str:
    name = "BYTES" if dtype.kind in "SUT" else NAMES.get(dtype.newbyteorder("="))
    if name is None:
        raise TritonModelException(f"a tensor cannot hold NumPy's {dtype}; convert it with astype()")
    return name


def triton_string_to_numpy(triton_type_string: str) -> Any:
    """The NumPy type for a config's `data_type`, such as "TYPE_FP32"."""
    return TRITON_STRING_TO_NUMPY[triton_type_string]


def triton_to_numpy_type(data_type: int) -> Any:
    """The NumPy type for a number from `Tensor.triton_dtype`, or None."""
    return next((NUMPY[name] for name in NAMES.values() if NUMBERS[name] == data_type), None)


def numpy_to_triton_type(data_type: npt.DTypeLike) -> int | None:
    """The reverse of `triton_to_numpy_type`."""
    try:
        return NUMBERS[name_of(np.dtype(data_type))]
    except TritonModelException:
        return None


def serialize_byte_tensor(input_tensor: Array) -> bytes:
    """Each element's length in four bytes, then the element. What is not bytes is written as UTF-8 text."""
    parts: list[bytes | bytearray] = []
    for element in input_tensor.ravel().tolist():
        data = element if isinstance(element, (bytes, bytearray)) else str(element).encode(errors="replace")
        parts += (_LENGTH.pack(len(data)), data)
    return b"".join(parts)


def deserialize_bytes_tensor(encoded_tensor: bytes) -> Array:
    """The reverse of `serialize_byte_tensor`, as a vector of bytes objects."""
    data, elements, end = bytes(encoded_tensor), [], 0
    while end < len(data):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(data, end)[0]
        elements.append(data[start:end])
    return np.array(elements, np.object_)
