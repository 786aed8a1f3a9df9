from __future__ import annotations

import abc
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Union

from ._errors import TritonError, TritonModelException
from ._tensor import Tensor, checked

TRITONSERVER_RESPONSE_COMPLETE_FINAL = 1

Parameter = Union[bool, int, float, str]


def checked_parameters(parameters: Mapping[str, Parameter] | None) -> dict[str, Parameter]:
    if not parameters:
        return {}
    for key, value in parameters.items():
        is_number = isinstance(value, (int, float)) and abs(value) < 1e300 and math.isfinite(value)
        if not isinstance(key, str) or not (is_number or isinstance(value, str)):
            raise TritonModelException(f"parameter {key!r} must be a bool, a finite number or a str, not {value!r}")
    return dict(parameters)


class InferenceResponse:
    """The outputs for one request, or its error."""

    __slots__ = ("_error", "_parameters", "_tensors")

    def __init__(
        self,
        output_tensors: Iterable[Tensor] = (),
        error: TritonError | None = None,
        parameters: Mapping[str, Parameter] | None = None,
    ) -> None:
        if error is not None and not isinstance(error, TritonError):
            raise TritonModelException(f"a response's error must be a TritonError, not {error!r}")
        self._tensors = checked(output_tensors, "output_tensors")
        self._error, self._parameters = error, checked_parameters(parameters)

    def output_tensors(self) -> list[Tensor]:
        return list(self._tensors)

    def has_error(self) -> bool:
        return self._error is not None

    def error(self) -> TritonError | None:
        return self._error

    def parameters(self) -> str:
        """As JSON."""
        return json.dumps(self._parameters)


def get_output_tensor_by_name(inference_response: InferenceResponse, name: str) -> Tensor | None:
    return next((tensor for tensor in inference_response.output_tensors() if tensor.name() == name), None)


class InferenceResponseSender(abc.ABC):
    """Answers one request, from any thread."""

    _is_closed = False

    def send(self, response: InferenceResponse | None = None, flags: int = 0) -> None:
        """The last call has `TRITONSERVER_RESPONSE_COMPLETE_FINAL`. It waits if the caller is far behind."""
        is_last = bool(flags & TRITONSERVER_RESPONSE_COMPLETE_FINAL)
        if self._is_closed:
            raise TritonModelException("this request's final response has been sent already")
        if not isinstance(response, InferenceResponse) and not (response is None and is_last):
            raise TritonModelException(f"send() needs an InferenceResponse or the final flag, but got {response!r}")
        self._deliver(response, is_last)
        self._is_closed = is_last

    @abc.abstractmethod
    def is_cancelled(self) -> bool:
        """Whether the caller has left."""

    @abc.abstractmethod
    def _deliver(self, response: InferenceResponse | None, is_last: bool) -> None:
        """Does nothing once the request has ended, as an error makes it do."""


class ResponseIterator(Iterator[InferenceResponse]):
    """The responses of a decoupled model. The last is empty if the model ended with no response."""

    @abc.abstractmethod
    def cancel(self) -> None:
        """Tells the model to stop."""
