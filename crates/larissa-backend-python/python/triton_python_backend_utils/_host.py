"""What a model asks of its server."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ._errors import TritonModelException

if TYPE_CHECKING:
    from ._request import InferenceRequest
    from ._response import ResponseIterator


class LogLevel(enum.Enum):
    INFO, WARNING, ERROR, VERBOSE = 20, 30, 40, 10


class Host:
    """Stands in where there is no server. The worker and `testing` each replace it."""

    model_dir = ""

    def __init__(self) -> None:
        self._metrics: dict[str, int] = {}
        self._values: dict[int, float] = {}

    def call(self, request: InferenceRequest, is_stream: bool) -> ResponseIterator:
        raise TritonModelException(f"there is no server to call {request._model!r} on")

    def is_ready(self, model: str, version: str) -> bool:
        return False

    def load(self, model: str, config: str, files: Mapping[str, bytes]) -> None:
        raise TritonModelException(f"there is no server to load {model!r} into")

    def unload(self, model: str, with_steps: bool) -> None:
        raise TritonModelException(f"there is no server to unload {model!r} from")

    def log(self, level: LogLevel, message: str) -> None:
        import logging

        logging.getLogger(__package__).log(level.value, message)

    def metric(self, description: dict[str, Any]) -> int:
        return self._metrics.setdefault(repr(description), len(self._metrics))

    def record(self, metric: int, value: float, replaces: bool) -> None:
        self._values[metric] = value if replaces else self.value(metric) + value

    def value(self, metric: int) -> float:
        return self._values.get(metric, 0.0)


current = Host()


class Logger:
    """Writes to the server's log, under the model's name."""

    INFO, WARNING, ERROR, VERBOSE = tuple(LogLevel)

    @staticmethod
    def log(message: object, level: LogLevel = LogLevel.INFO) -> None:
        current.log(level, str(message))

    @staticmethod
    def log_info(message: object) -> None:
        Logger.log(message)

    @staticmethod
    def log_warn(message: object) -> None:
        Logger.log(message, LogLevel.WARNING)

    @staticmethod
    def log_error(message: object) -> None:
        Logger.log(message, LogLevel.ERROR)

    @staticmethod
    def log_verbose(message: object) -> None:
        Logger.log(message, LogLevel.VERBOSE)

    log_warning = log_warn


def get_model_dir() -> str:
    """The folder of the version being served."""
    return current.model_dir


def is_model_ready(model_name: str, model_version: str = "") -> bool:
    return current.is_ready(str(model_name), str(model_version))


def load_model(model_name: str, config: str = "", files: Mapping[str, bytes] | None = None) -> None:
    """Loads or reloads another model. `config` is JSON, and the keys of `files` are as "file:1/model.onnx"."""
    current.load(str(model_name), config, {path.removeprefix("file:"): data for path, data in (files or {}).items()})


def unload_model(model_name: str, unload_dependents: bool = False) -> None:
    current.unload(str(model_name), bool(unload_dependents))
