"""DLPack, by way of NumPy. Only BF16, which NumPy lacks, and GPU memory need more."""

from __future__ import annotations

import ctypes
import sys
from typing import Any

import numpy as np

from ._errors import TritonModelException
from ._types import Array

CPU, _PINNED = 1, 3
_UINT, _BFLOAT = 1, 4


class _Header(ctypes.Structure):
    """The start of a DLManagedTensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("type_code", ctypes.c_uint8),
    )


class _Holder:
    """NumPy takes an object that makes a capsule, and not a capsule."""

    def __init__(self, capsule: Any) -> None:
        self._capsule = capsule

    def __dlpack__(self, **_: Any) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU, 0


_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _header(capsule: Any) -> _Header:
    try:
        return _Header.from_address(_pointer_of(capsule, b"dltensor"))
    except ValueError:
        raise TritonModelException(f"expected a DLPack capsule that has not been used, but got {capsule!r}") from None


def export(array: Array, is_bf16: bool) -> Any:
    capsule = (array if array.flags.writeable else array.copy()).__dlpack__()
    if is_bf16:
        _header(capsule).type_code = _BFLOAT
    return capsule


def take(source: Any) -> tuple[Array, bool]:
    """The array in host memory, and whether its integers are the bits of BF16."""
    if isinstance(source, np.ndarray):
        return source, False
    capsule = source.__dlpack__() if hasattr(source, "__dlpack__") else source
    header = _header(capsule)
    if header.device_type not in (CPU, _PINNED):
        return take(_to_host(capsule))
    is_bf16 = header.type_code == _BFLOAT
    if is_bf16:
        header.type_code = _UINT
    holder: Any = _Holder(capsule)
    return np.from_dlpack(holder), is_bf16


def _to_host(capsule: Any) -> Any:
    if "torch" in sys.modules:
        return sys.modules["torch"].from_dlpack(capsule).cpu()
    if "cupy" in sys.modules:
        return sys.modules["cupy"].from_dlpack(capsule).get()
    raise TritonModelException("this tensor is on a GPU; copy it to host memory first")
