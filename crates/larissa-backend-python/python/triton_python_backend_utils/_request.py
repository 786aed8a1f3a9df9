from __future__ import annotations

import json
from collections.abc import Awaitable, Iterable, Mapping
from typing import Any, Literal, overload

from . import _host
from ._errors import TritonModelException
from ._response import InferenceResponse, InferenceResponseSender, Parameter, ResponseIterator, checked_parameters
from ._tensor import Tensor, checked

TRITONSERVER_REQUEST_FLAG_SEQUENCE_START, TRITONSERVER_REQUEST_FLAG_SEQUENCE_END = 1, 2
TRITONSERVER_REQUEST_RELEASE_ALL, TRITONSERVER_REQUEST_RELEASE_RESCHEDULE = 1, 2
TRITONSERVER_MEMORY_GPU, TRITONSERVER_MEMORY_CPU = 0, 1


class PreferredMemory:
    """A wish for where a call's outputs lie. They are always in host memory, as `Tensor.is_cpu` tells."""

    def __init__(self, preferred_memory_type: int, preferred_device_id: int = 0) -> None:
        self.memory_type, self.device_id = preferred_memory_type, preferred_device_id


class InferenceTrace:
    def get_context(self) -> str | None:
        """The OpenTelemetry context, of which there is none."""
        return None


class InferenceRequest:
    """A request that a model is given, or one that it makes of another model."""

    _sender: InferenceResponseSender | None = None
    _model, _version, _timeout = "", -1, 0

    def __init__(
        self,
        request_id: str = "",
        correlation_id: int | str = 0,
        inputs: Iterable[Tensor] = (),
        requested_output_names: Iterable[str] = (),
        model_name: str = "",
        model_version: int = -1,
        flags: int = 0,
        timeout: int = 0,
        preferred_memory: PreferredMemory | None = None,
        trace: InferenceTrace | None = None,
        parameters: Mapping[str, Parameter] | None = None,
    ) -> None:
        """`timeout` is in microseconds. A version of -1 is the one that callers get when they name none."""
        self._id, self._model, self._version = str(request_id), str(model_name), int(model_version)
        self._sequence = (
            correlation_id if isinstance(correlation_id, str) else _unsigned(correlation_id, "correlation_id")
        )
        self._inputs = checked(inputs, "inputs")
        self._wanted = [str(name) for name in dict.fromkeys(requested_output_names)]
        self._flags, self._timeout = int(flags), _unsigned(timeout, "timeout")
        self._parameters = checked_parameters(parameters)

    def inputs(self) -> list[Tensor]:
        return list(self._inputs)

    def requested_output_names(self) -> set[str]:
        return set(self._wanted)

    def request_id(self) -> str:
        return self._id

    def correlation_id(self) -> int | str:
        return self._sequence

    def flags(self) -> int:
        return self._flags

    def set_flags(self, flags: int) -> None:
        self._flags = int(flags)

    def timeout(self) -> int:
        return self._timeout

    def parameters(self) -> str:
        """As JSON."""
        return json.dumps(self._parameters)

    def trace(self) -> InferenceTrace:
        return InferenceTrace()

    def is_cancelled(self) -> bool:
        return self._sender is not None and self._sender.is_cancelled()

    def get_response_sender(self) -> InferenceResponseSender:
        if self._sender is None:
            raise TritonModelException("only a request that was given to execute() has a response sender")
        return self._sender

    def set_release_flags(self, flags: int) -> None:
        if flags & TRITONSERVER_REQUEST_RELEASE_RESCHEDULE:
            raise TritonModelException("a request cannot be rescheduled; keep its response sender, and answer it later")

    @overload
    def exec(self, decoupled: Literal[False] = False) -> InferenceResponse: ...
    @overload
    def exec(self, decoupled: Literal[True]) -> ResponseIterator: ...
    def exec(self, decoupled: bool = False) -> InferenceResponse | ResponseIterator:
        """Calls the model. A failure comes as a response with an error."""
        responses = _host.current.call(self, bool(decoupled))
        return responses if decoupled else next(responses)

    @overload
    def async_exec(self, decoupled: Literal[False] = False) -> Awaitable[InferenceResponse]: ...
    @overload
    def async_exec(self, decoupled: Literal[True]) -> Awaitable[ResponseIterator]: ...
    def async_exec(self, decoupled: bool = False) -> Awaitable[Any]:
        """As `exec`. The call starts at once, and not when it is awaited."""
        import asyncio

        loop = asyncio.get_running_loop()
        responses = _host.current.call(self, bool(decoupled))
        return loop.run_in_executor(None, lambda: responses if decoupled else next(responses))


def _unsigned(number: int, what: str) -> int:
    if not 0 <= number < 1 << 64:
        raise TritonModelException(f"{what} must be from 0 to 2**64 - 1, not {number}")
    return int(number)


def get_input_tensor_by_name(inference_request: InferenceRequest, name: str) -> Tensor | None:
    for tensor in inference_request.inputs():
        if tensor.name() == name:
            return tensor
    return None
