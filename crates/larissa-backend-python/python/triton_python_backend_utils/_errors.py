from __future__ import annotations

import enum
import os
import traceback


class TritonModelException(Exception):
    """Raised by this package when it is misused, and by models to fail a batch."""


class Refusal(Exception):
    """Why one of the server's own models does not load. It needs no traceback."""

    def __init__(self, message: str, field: str | None = None, missing: tuple[str, str] | None = None) -> None:
        """`field` is the config's field at fault, and `missing` a module with the package that has it."""
        super().__init__(message)
        self.field, self.missing = field, missing


class ErrorCode(enum.IntEnum):
    UNKNOWN = 0
    INTERNAL = 1
    NOT_FOUND = 2
    INVALID_ARG = 3
    UNAVAILABLE = 4
    UNSUPPORTED = 5
    ALREADY_EXISTS = 6
    CANCELLED = 7


class TritonError(Exception):
    """Why one request failed. The code decides the status that its caller gets. Raising it fails the batch."""

    UNKNOWN, INTERNAL, NOT_FOUND, INVALID_ARG, UNAVAILABLE, UNSUPPORTED, ALREADY_EXISTS, CANCELLED = tuple(ErrorCode)

    def __init__(self, message: str, code: int = ErrorCode.INTERNAL) -> None:
        super().__init__(message)
        self._message, self._code = str(message), ErrorCode(code)

    def message(self) -> str:
        return self._message

    def code(self) -> ErrorCode:
        return self._code

    def __repr__(self) -> str:
        return f"TritonError({self._message!r}, {self._code.name})"


def _frames(error: BaseException) -> list[traceback.FrameSummary]:
    """Those of the user's code and of what it called."""
    ours = ("<frozen importlib", os.path.dirname(__file__))
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(ours)]
    while frames and os.path.basename(os.path.dirname(frames[0].filename)) == "asyncio":
        del frames[0]
    return frames


def summary(error: BaseException) -> str:
    """For a caller, who should not see the server's paths or code."""
    return f"{type(error).__name__}: {error}"


def place(error: BaseException) -> str:
    """Where it was raised, if that was in the user's code."""
    lines = traceback.format_list(_frames(error))
    if isinstance(error, SyntaxError):
        lines += traceback.format_exception_only(type(error), error)[:-1]
    cause = error.__cause__
    if cause is not None:
        lines += [f"caused by {summary(cause)}\n", *traceback.format_list(_frames(cause))]
    return "".join(lines).rstrip()


def report(error: BaseException) -> str:
    """For the operator: the error, then where it was raised."""
    return f"{summary(error)}\n{place(error)}".rstrip()
