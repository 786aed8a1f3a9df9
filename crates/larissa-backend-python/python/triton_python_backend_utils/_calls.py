"""The worker's end of an instance: batches in, responses out."""

from __future__ import annotations

import collections
import os
import sys
import threading

from . import _chores, _errors, _tensor, _wire
from ._errors import TritonError
from ._host import Logger
from ._model import Runner
from ._request import InferenceRequest
from ._response import InferenceResponse, InferenceResponseSender
from ._tensor import Tensor
from ._wire import Encoded, Json, Link

# How many responses, and bytes of them, may be unread before a sender waits. An event loop that waits holds up every
# other request, so it gets more.
_WINDOW, _LOOP_WINDOW = (32, 4 << 20), (4096, 64 << 20)
_PATIENCE_SECONDS = 60


class _Call:
    """Until it ends, the instance holds it. The model holds it only by a sender, so that losing that can be noticed."""

    __slots__ = ("has_sent", "is_cancelled", "number", "unread", "unread_bytes", "wanted")

    def __init__(self, number: int, wanted: list[str]) -> None:
        self.number, self.wanted = number, wanted
        self.is_cancelled = self.has_sent = False
        self.unread: collections.deque[int] | None = None
        self.unread_bytes = 0

    def answer(self, response: InferenceResponse | None, more: bool) -> tuple[Json, Encoded]:
        answer: Json = {"call": self.number}
        if response is None:
            return answer, []
        if response._error is not None:
            answer["error"] = _wire.failure(response._error)
            return answer, []
        wanted = self.wanted
        tensors = [(it, _tensor.encode(it)) for it in response._tensors if not wanted or it._name in wanted]
        answer["tensors"] = len(tensors)
        if more:
            answer["more"] = True
        if response._parameters:
            answer["parameters"] = response._parameters
        return answer, tensors


class _Sender(InferenceResponseSender):
    def __init__(self, instance: Instance, call: _Call) -> None:
        self._instance, self._call = instance, call

    def is_cancelled(self) -> bool:
        return self._call.is_cancelled

    def _deliver(self, response: InferenceResponse | None, is_last: bool) -> None:
        self._instance.deliver(self._call, response, is_last)

    def __del__(self) -> None:
        instance, call = self._instance, self._call
        if call.number in instance.open:
            error = InferenceResponse(error=TritonError("the model dropped the request without answering it"))
            _chores.later(lambda: instance.deliver(call, None if call.has_sent else error, True))


class Instance:
    def __init__(self, runner: Runner, descriptor: int) -> None:
        self._runner, self._link = runner, Link(descriptor)
        self.open: dict[int, _Call] = {}
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        # A cancellation comes on another socket, and may overtake its call.
        self._latest = 0
        self._cancelled_early: set[int] = set()

    def serve(self) -> None:
        """Returns when the server closes the link."""
        self._link.send({"Ok": {"takes_calls": True}}, [])
        while True:
            try:
                batch, tensors = self._link.receive()
            except EOFError:
                return
            self._run(batch, tensors)

    def cancel(self, number: int) -> None:
        with self._changed:
            call = self.open.get(number)
            if call:
                call.is_cancelled = True
                self._changed.notify_all()
            elif number > self._latest:
                self._cancelled_early.add(number)

    def mark_read(self, number: int) -> None:
        with self._changed:
            call = self.open.get(number)
            if call and call.unread:
                call.unread_bytes -= call.unread.popleft()
                self._changed.notify_all()

    def deliver(self, call: _Call, response: InferenceResponse | None, is_last: bool) -> None:
        more = not is_last and response is not None and response._error is None
        answer, tensors = call.answer(response, more)
        if more and not self._make_room(call, sum(len(data) for _, data in tensors)):
            return
        if more or self.open.pop(call.number, None) is not None:
            call.has_sent = True
            self._link.send({"answers": [answer]}, tensors, may_lend=not more)

    def _make_room(self, call: _Call, size: int) -> bool:
        """Whether there is still a caller to send to."""
        asyncio = sys.modules.get("asyncio")
        most, most_bytes = _LOOP_WINDOW if asyncio and asyncio._get_running_loop() else _WINDOW
        with self._changed:
            unread = call.unread = collections.deque() if call.unread is None else call.unread
            if call.number not in self.open:
                return False
            if self._changed.wait_for(
                lambda: call.is_cancelled or (len(unread) < most and call.unread_bytes < most_bytes), _PATIENCE_SECONDS
            ):
                if not call.is_cancelled:
                    unread.append(size)
                    call.unread_bytes += size
                return not call.is_cancelled
            call.is_cancelled = True
        error = TritonError(f"the caller has read no response for {_PATIENCE_SECONDS}s", TritonError.UNAVAILABLE)
        self.deliver(call, InferenceResponse(error=error), True)
        return False

    def _run(self, batch: list[Json], tensors: list[Tensor]) -> None:
        calls, requests, taken = [], [], 0
        with self._lock:
            for asked in batch:
                self._latest = number = asked["call"]
                self.open[number] = call = _Call(number, asked["wanted"])
                if number in self._cancelled_early:
                    self._cancelled_early.remove(number)
                    call.is_cancelled = True
                calls.append(call)
                requests.append(_request(asked, tensors[taken : taken + asked["tensors"]], _Sender(self, call)))
                taken += asked["tensors"]
        answers, outputs = [], []
        try:
            responses = self._runner.execute(list(requests), lambda error: self._fail_late(calls, requests, error))
            returned = [(call, *call.answer(it, False)) for call, it in zip(calls, responses) if it is not None]
        except BaseException as error:
            self._fail(calls, error)
            returned = []
        for call, answer, own_outputs in returned:
            if self.open.pop(call.number, None):
                answers.append(answer)
                outputs += own_outputs
        self._link.send({"answers": answers, "free": True}, outputs)

    def _fail(self, calls: list[_Call], error: BaseException) -> None:
        if isinstance(error, SystemExit):
            Logger.log_error(_errors.report(error))
            os._exit(error.code if isinstance(error.code, int) else 1)
        told = error if isinstance(error, TritonError) else TritonError(_errors.summary(error))
        # The server logs an internal error itself, with the id of each request that it fails.
        is_awaited = any(call.number in self.open and not call.is_cancelled for call in calls)
        if not is_awaited or _wire.failure(told)["kind"] != "internal":
            Logger.log_error(_errors.report(error))
        elif place := _errors.place(error):
            Logger.log_error(f"execute failed at:\n{place}")
        response = InferenceResponse(error=told)
        for call in calls:
            self.deliver(call, response, True)

    def _fail_late(self, calls: list[_Call], _held: list[InferenceRequest], error: BaseException) -> None:
        """The requests are held until now, so that they do not count as dropped first."""
        self._fail(calls, error)


def _request(asked: Json, inputs: list[Tensor], sender: _Sender) -> InferenceRequest:
    """Skips the checks, which the server has made."""
    request = InferenceRequest.__new__(InferenceRequest)
    request._inputs, request._wanted, request._sender = inputs, asked["wanted"], sender
    request._id, request._parameters = asked.get("id", ""), asked.get("parameters") or {}
    request._sequence, starts, ends = asked.get("sequence") or (0, 0, 0)
    request._flags = starts | ends << 1
    return request
