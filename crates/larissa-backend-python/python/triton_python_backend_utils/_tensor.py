from __future__ import annotations

from typing import Any

import numpy as np
import numpy.typing as npt

from ._errors import TritonModelException
from ._types import NAMES, NUMBERS, NUMPY, Array, deserialize_bytes_tensor, name_of, serialize_byte_tensor


class Tensor:
    """A named array in host memory. As in Triton, only text and arrays that are not contiguous are copied."""

    __slots__ = ("_array", "_datatype", "_name")

    def __init__(self, name: str, numpy_array: npt.ArrayLike) -> None:
        if not isinstance(name, str) or not name:
            raise TritonModelException(f"a tensor's name must be a string that is not empty, not {name!r}")
        self._name = name
        self._array: Array = np.asarray(numpy_array)
        self._datatype = NAMES.get(self._array.dtype) or name_of(self._array.dtype)
        if self._datatype == "BYTES" or not self._array.flags.c_contiguous:
            self._array = self._array.copy()

    def name(self) -> str:
        return self._name

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def triton_dtype(self) -> int:
        return NUMBERS[self._datatype]

    def is_cpu(self) -> bool:
        return True

    def as_numpy(self) -> Array:
        """The array itself. An input's may be changed and kept; its BYTES elements are `bytes`."""
        if self._datatype == "BF16":
            raise TritonModelException(f"tensor {self._name!r} is BF16, which NumPy lacks; use to_dlpack()")
        return self._array

    def to_dlpack(self) -> Any:
        from . import _dlpack

        if self._datatype == "BYTES":
            raise TritonModelException(f"tensor {self._name!r} is BYTES, which DLPack lacks; use as_numpy()")
        return _dlpack.export(self._array, self._datatype == "BF16")

    @staticmethod
    def from_dlpack(name: str, dlpack: Any) -> Tensor:
        """From a capsule, or any object with `__dlpack__`. What is on a GPU is copied to the host."""
        from . import _dlpack

        array, is_bf16 = _dlpack.take(dlpack)
        tensor = Tensor(name, array)
        if is_bf16:
            tensor._datatype = "BF16"
        return tensor

    def __dlpack__(self, stream: Any = None, **_: Any) -> Any:
        return self.to_dlpack()

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0

    def __repr__(self) -> str:
        return f"Tensor({self._name!r}, {self._datatype}, {self.shape()})"


def encode(tensor: Tensor) -> bytes | memoryview:
    if tensor._datatype == "BYTES":
        return serialize_byte_tensor(tensor._array)
    array = np.ascontiguousarray(tensor._array, NUMPY[tensor._datatype])
    return array.data.cast("B") if array.size else b""


def decode(name: str, datatype: str, shape: list[int], data: memoryview) -> Tensor:
    """Copies the data, whose place the server will use again."""
    tensor = Tensor.__new__(Tensor)
    tensor._name, tensor._datatype = name, datatype
    if datatype == "BYTES":
        tensor._array = deserialize_bytes_tensor(data.tobytes()).reshape(shape)
    else:
        tensor._array = np.ndarray(shape, NUMPY[datatype], data).copy()
    return tensor


def checked(tensors: Any, what: str) -> list[Tensor]:
    listed = list(tensors)
    for tensor in listed:
        if not isinstance(tensor, Tensor):
            raise TritonModelException(f"{what} must hold Tensor objects, not {type(tensor).__name__}")
    return listed
