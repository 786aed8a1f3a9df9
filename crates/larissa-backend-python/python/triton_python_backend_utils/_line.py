"""The worker's line to its server, for calls to other models, logs and metrics."""

from __future__ import annotations

import functools
import itertools
import os
import queue
import threading
import traceback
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

# A model may read its streams in any order, so this many responses, or bytes of them, are taken before it asks.
_READ_AHEAD, _READ_AHEAD_BYTES = 4096, 64 << 20


class _Inbox:
    def __init__(self) -> None:
        # With whether more follow, the size, and whether the sender has been told that it was read.
        self.answers: queue.SimpleQueue[tuple[InferenceResponse, bool, int, bool]] = queue.SimpleQueue()
        # Each is written by one thread.
        self.bytes_in = self.bytes_out = 0


class Line(Host):
    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self._link, self._numbers, self._is_open = Link(descriptor), itertools.count(1), True
        self._waiting: dict[int, _Inbox] = {}
        self._is_forked = False
        os.register_at_fork(after_in_child=lambda: setattr(self, "_is_forked", True))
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
        if self._is_forked:
            print(message)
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
        if not self._is_forked:
            self._link.send((number, notice), [])

    def _ask(self, question: Json, tensors: list[Tensor] | None = None) -> Any:
        response = next(self._start(question, tensors or []))
        if response._error:
            raise TritonModelException(response._error.message())
        return response._parameters.get("value")

    def _start(self, question: Json, tensors: list[Tensor]) -> _Responses:
        if self._is_forked:
            raise TritonModelException("only the model's own process can call the server, and not a child of it")
        number, encoded = next(self._numbers), _wire.encoded(tensors)
        inbox = self._waiting[number] = _Inbox()
        if not self._is_open:
            raise TritonModelException("the server has gone")
        self._link.send((number, question), encoded)
        return _Responses(self, number, inbox)

    def _listen(self) -> None:
        try:
            while True:
                self._take(*self._link.receive())
        except EOFError:
            self._is_open = False
            gone = InferenceResponse(error=TritonError("the server has gone", TritonError.UNAVAILABLE))
            for inbox in list(self._waiting.values()):
                inbox.answers.put((gone, False, 0, True))
        except BaseException:
            # With no line, the worker would look well and answer nothing.
            traceback.print_exc()
            os._exit(1)

    def _take(self, answer: Json, tensors: list[Tensor]) -> None:
        number, more, size = answer["call"], answer["more"], sum(map(_size, tensors))
        inbox = self._waiting[number] if more else self._waiting.pop(number)
        inbox.bytes_in += size
        has_room = inbox.answers.qsize() < _READ_AHEAD and inbox.bytes_in - inbox.bytes_out < _READ_AHEAD_BYTES
        if more and has_room:
            _chores.later(functools.partial(self.tell, "read", number))
        inbox.answers.put((_wire.response(answer, tensors), more, size, has_room))


def _size(tensor: Tensor) -> int:
    return sum(map(len, tensor._array.flat)) if tensor._datatype == "BYTES" else tensor._array.nbytes


class _Responses(ResponseIterator):
    def __init__(self, line: Line, number: int, inbox: _Inbox) -> None:
        self._line, self._number, self._inbox = line, number, inbox
        self._has_more, self._is_cancelled = True, False

    def __next__(self) -> InferenceResponse:
        if not self._has_more:
            raise StopIteration
        response, self._has_more, size, was_told = self._inbox.answers.get()
        self._inbox.bytes_out += size
        if self._has_more and not was_told:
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
