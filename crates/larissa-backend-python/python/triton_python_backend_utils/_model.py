"""Imports a model.py and calls its methods, for the worker and for `testing`."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import json
import sys
import threading
import types
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._config import Config, ModelConfig, using_decoupled_model_transaction_policy
from ._errors import TritonModelException
from ._request import InferenceRequest
from ._response import InferenceResponse

if TYPE_CHECKING:
    import asyncio

Answers = list["InferenceResponse | None"]


def import_class(file: Path, package: str, model_folder: str | Path) -> Any:
    """The file's folder becomes `package`, so that relative imports work as well as plain ones."""
    sys.modules.setdefault("c_python_backend_utils", sys.modules[__name__.partition(".")[0]])
    sys.path += [folder for folder in (str(file.parent), str(model_folder)) if folder not in sys.path]
    parent = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(package, None, is_package=True))
    parent.__path__ = [str(file.parent)]
    loader = importlib.machinery.SourceFileLoader(f"{package}.{file.stem}", str(file))
    spec = importlib.machinery.ModuleSpec(loader.name, loader, origin=str(file))
    spec.has_location = True
    module = importlib.util.module_from_spec(spec)
    sys.modules.update({package: parent, loader.name: module})
    # From the source, since cached bytecode cannot tell apart two edits made within a second.
    exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    if not hasattr(module, "TritonPythonModel"):
        raise TritonModelException(f"{file} has no class TritonPythonModel")
    return module.TritonPythonModel


def complete(model_class: Any, config: Config) -> Config:
    if not hasattr(model_class, "auto_complete_config"):
        return config
    completed = model_class.auto_complete_config(ModelConfig(json.dumps(config)))
    if not isinstance(completed, ModelConfig):
        raise TritonModelException(f"auto_complete_config must return the config it is given, not {completed!r}")
    return completed.as_dict()


class Runner:
    """One initialised model object."""

    def __init__(self, model_class: Any, config: Config, arguments: dict[str, str]) -> None:
        self.is_decoupled = using_decoupled_model_transaction_policy(config)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._loop_lock = threading.Lock()
        self._model = model_class()
        self.call("initialize", {**arguments, "model_config": json.dumps(config)})
        if not self.has("execute"):
            raise TritonModelException("TritonPythonModel has no method execute")

    def has(self, method: str) -> bool:
        return hasattr(self._model, method)

    def call(self, method: str, *arguments: Any) -> Any:
        """Calls a method if there is one, and waits for it even if it is async."""
        result = getattr(self._model, method)(*arguments) if self.has(method) else None
        return self._start(result).result() if isinstance(result, types.CoroutineType) else result

    def execute(self, requests: list[InferenceRequest], on_late_error: Callable[[BaseException], None]) -> Answers:
        """A response for each request, or None where its sender answers. A decoupled coroutine is left running."""
        count = len(requests)
        result = self._model.execute(requests)
        if isinstance(result, types.CoroutineType):
            running = self._start(result)
            if self.is_decoupled:
                running.add_done_callback(lambda done: self._check_late(done, count, on_late_error))
                return [None] * count
            result = running.result()
        return self._checked(result, count)

    def close(self) -> None:
        try:
            self.call("finalize")
        finally:
            if self._loop is not None:
                self._loop.call_soon_threadsafe(self._loop.stop)

    def _check_late(self, done: Any, count: int, on_error: Callable[[BaseException], None]) -> None:
        try:
            self._checked(done.result(), count)
        except BaseException as error:
            on_error(error)

    def _checked(self, result: Any, count: int) -> Answers:
        if result is None:
            return [None] * count
        if self.is_decoupled:
            # Models that were converted to streaming often still return an empty list.
            if isinstance(result, list) and not any(result):
                return [None] * count
            raise TritonModelException("a decoupled model's execute must use response senders, and return None")
        if not isinstance(result, (list, tuple)) or len(result) != count:
            found = f"{len(result)}" if isinstance(result, (list, tuple)) else f"a {type(result).__name__}"
            raise TritonModelException(f"execute must return a list of {count} responses, but returned {found}")
        for response in result:
            if response is not None and not isinstance(response, InferenceResponse):
                raise TritonModelException(
                    f"execute must return InferenceResponse objects, not {type(response).__name__}"
                )
        return list(result)

    def _start(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        """All coroutines share one loop that keeps running, so that tasks and connections outlast a batch."""
        import asyncio

        with self._loop_lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=_run_loop, args=(self._loop,), name="model-loop", daemon=True).start()
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)


def _run_loop(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        try:
            loop.run_forever()
            return loop.close()
        except (SystemExit, KeyboardInterrupt):
            # The task has it as its result, which reaches whoever waits only if the loop goes on.
            continue
