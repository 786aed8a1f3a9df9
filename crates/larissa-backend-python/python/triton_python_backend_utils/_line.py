"""The worker's line to its server, for calls to other models, logs and metrics."""

from __future__ import annotations

import itertools
import queue
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _chores, _wire
from ._errors import TritonError, TritonModelException
from ._host import Host, LogLevel
from ._request import TRITONSERVER_REQUEST_FLAG_SEQUENCE_END, TRITONSERVER_REQUEST_FLAG_SEQUENCE_START, InferenceRequest
from ._response import InferenceResponse, ResponseIterator
from ._tensor import Tensor
from ._wire import Json, Link


class Line(Host):
    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self._link, self._numbers, self._is_open = Link(descriptor), itertools.count(1), True
        self._waiting: dict[int, queue.SimpleQueue[tuple[InferenceResponse, bool]]] = {}
        threading.Thread(target=self._listen, name="line", daemon=True).start()

    def call(self, request: InferenceRequest, is_stream: bool) -> ResponseIterator:
        asked: Json = {
            "call": 0,
            "tensors": len(request._inputs),
            "wanted": request._wanted,
            "id": request._id,
            "parameters": request._parameters,
        }
        if request._sequence:
            flags = (TRITONSERVER_REQUEST_FLAG_SEQUENCE_START, TRITONSERVER_REQUEST_FLAG_SEQUENCE_END)
            asked["sequence"] = [request._sequence, *(bool(request._flags & flag) for flag in flags)]
        call = {
            "model": request._model,
            "version": None if request._version < 0 else str(request._version),
            "timeout_microseconds": request._timeout or None,
            "is_stream": is_stream,
            "asked": asked,
        }
        return self._start({"call": call}, request._inputs)

    def is_ready(self, model: str, version: str) -> bool:
        return bool(self._ask({"is_ready": {"model": model, "version": version or None}}))

    def load(self, model: str, config: str, files: Mapping[str, bytes]) -> None:
        tensors = [Tensor(path, np.frombuffer(data, np.uint8)) for path, data in files.items()]
        self._ask({"load": {"model": model, "config": str(config) or None}}, tensors)

    def unload(self, model: str, with_steps: bool) -> None:
        self._ask({"unload": {"model": model, "with_steps": with_steps}})

    def log(self, level: LogLevel, message: str) -> None:
        self.tell({"log": {"level": level.name.lower(), "text": message}})

    def metric(self, description: Json) -> int:
        key = repr(description)
        if key not in self._metrics:
            self._metrics[key] = self._ask({"metric": description})
        return self._metrics[key]

    def record(self, metric: int, value: float, replaces: bool) -> None:
        # As text, since JSON has no infinity.
        self.tell({"record": {"metric": metric, "value": repr(value), "replaces": replaces}})

    def value(self, metric: int) -> float:
        return float(self._ask({"value": metric}))

    def report_health(self, is_ready: bool) -> None:
        self._ask({"health": is_ready})

    def tell(self, notice: Any, number: int = 0) -> None:
        self._link.send((number, notice), [])

    def _ask(self, question: Json, tensors: list[Tensor] | None = None) -> Any:
        response = next(self._start(question, tensors or []))
        if response._error:
            raise TritonModelException(response._error.message())
        return response._parameters.get("value")

    def _start(self, question: Json, tensors: list[Tensor]) -> _Responses:
        number, encoded = next(self._numbers), _wire.encoded(tensors)
        answers = self._waiting[number] = queue.SimpleQueue()
        if not self._is_open:
            raise TritonModelException("the server has gone")
        self._link.send((number, question), encoded)
        return _Responses(self, number, answers)

    def _listen(self) -> None:
        try:
            while True:
                answer, tensors = self._link.receive()
                number, more = answer["call"], answer["more"]
                answers = self._waiting[number] if more else self._waiting.pop(number)
                answers.put((_wire.response(answer, tensors), more))
        except EOFError:
            pass
        finally:
            self._is_open = False
            for answers in list(self._waiting.values()):
                answers.put(
                    (InferenceResponse(error=TritonError("the server has gone", TritonError.UNAVAILABLE)), False)
                )


class _Responses(ResponseIterator):
    def __init__(self, line: Line, number: int, answers: queue.SimpleQueue[tuple[InferenceResponse, bool]]) -> None:
        self._line, self._number, self._answers = line, number, answers
        self._has_more, self._is_cancelled = True, False

    def __next__(self) -> InferenceResponse:
        if not self._has_more:
            raise StopIteration
        response, self._has_more = self._answers.get()
        if self._has_more:
            self._line.tell("read", self._number)
        elif self._is_cancelled and response._error:
            response._error = TritonError("the call was cancelled", TritonError.CANCELLED)
        return response

    def cancel(self) -> None:
        self._is_cancelled = True
        self._line.tell("cancel", self._number)

    def __del__(self) -> None:
        if self._has_more:
            line, number = self._line, self._number
            _chores.later(lambda: line.tell("cancel", number))
