"""Runs a model.py in this process, with no server.

with Model("models/add_sub") as model:
    outputs = model.infer({"INPUT0": np.ones(4, np.float32), "INPUT1": np.ones(4, np.float32)})
"""

from __future__ import annotations

import itertools
import os
import queue
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Union

import numpy as np
import numpy.typing as npt

from . import _host, _model, _pbtxt, _tensor
from ._config import Config, get_input_config_by_name
from ._errors import TritonError, TritonModelException
from ._request import InferenceRequest
from ._response import InferenceResponse, InferenceResponseSender, ResponseIterator
from ._tensor import Tensor
from ._types import NUMBERS, TRITON_STRING_TO_NUMPY, Array, numpy_to_triton_type

__all__ = ["Model"]

Arrays = dict[str, Array]
StandIn = Callable[[Arrays], Union[Mapping[str, npt.ArrayLike], Iterable[Mapping[str, npt.ArrayLike]]]]

_packages = itertools.count()


class Model:
    """Imports and initialises a model. Its exceptions reach the test as they are.

    `folder` holds config.pbtxt and the version folders. `config` replaces fields of that file. `models` stands in for
    the models that it calls: each takes a dictionary of arrays and returns one, or several for a stream. `timeout` is
    how many seconds to wait for each response from another thread.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        version: int | None = None,
        config: Mapping[str, Any] | None = None,
        models: Mapping[str, StandIn] | None = None,
        timeout: float = 30,
    ) -> None:
        folder = Path(folder).absolute()
        versions = [int(child.name) for child in folder.iterdir() if child.name.isdigit() and child.is_dir()]
        version = max(versions, default=1) if version is None else version
        files = folder / str(version) if versions else folder
        written = _pbtxt.read(folder / "config.pbtxt") if (folder / "config.pbtxt").exists() else {}
        defaults: Config = {"backend": "python", "max_batch_size": 0, "input": [], "output": [], "parameters": {}}
        self.config: Config = {**defaults, **written, "name": folder.name, **(config or {})}
        self._timeout, self._host = timeout, _Host(models or {}, files)
        self._paths = [path for path in (str(files), str(folder)) if path not in sys.path]
        _host.current = self._host
        file = files / (self.config.get("default_model_filename") or "model.py")
        model_class = _model.import_class(file, f"_model_{next(_packages)}", folder)
        self.config = _model.complete(model_class, self.config)
        arguments = {
            "model_name": self.config["name"],
            "model_version": str(version),
            "model_repository": str(folder),
            "model_instance_name": f"{folder.name}_0_0",
            "model_instance_kind": "CPU",
            "model_instance_device_id": "0",
        }
        self._runner = _model.Runner(model_class, self.config, arguments)

    def infer(self, inputs: Mapping[str, npt.ArrayLike], **options: Any) -> Arrays:
        """The one response's outputs. `options` are InferenceRequest's, such as `parameters`.

        Lists take the config's types. A response with an error raises TritonModelException.
        """
        responses = list(self.stream(inputs, **options))
        if len(responses) != 1:
            raise TritonModelException(f"the model answered {len(responses)} times; use stream()")
        return responses[0]

    def stream(self, inputs: Mapping[str, npt.ArrayLike], **options: Any) -> Iterator[Arrays]:
        """As `infer`, for any number of responses. Closing the iterator cancels the request."""
        options.setdefault("requested_output_names", [output["name"] for output in self.config["output"]])
        request = InferenceRequest(inputs=[self._input(name, value) for name, value in inputs.items()], **options)
        request._sender = sender = _Sender(request._wanted)
        outer, _host.current = _host.current, self._host
        try:
            (returned,) = self._runner.execute([request], sender.outcomes.put)
            if returned is not None:
                sender._deliver(returned, True)
            yield from sender.read(self._timeout)
        finally:
            sender.has_left, _host.current = True, outer

    def close(self) -> None:
        """Calls `finalize`, and forgets the modules beside the model, so that another model may have the same."""
        _host.current = self._host
        self._runner.close()
        sys.path[:] = [path for path in sys.path if path not in self._paths]
        folders = tuple(path + os.sep for path in self._paths)
        for name, module in list(sys.modules.items()):
            file = str(getattr(module, "__dict__", {}).get("__file__"))
            if file.startswith(folders) and "site-packages" not in file:
                del sys.modules[name]

    def __enter__(self) -> Model:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _input(self, name: str, value: npt.ArrayLike) -> Tensor:
        declared = get_input_config_by_name(self.config, name)
        if declared is None:
            return _as_received(Tensor(name, value))
        dtype = TRITON_STRING_TO_NUMPY.get(declared["data_type"])
        tensor = Tensor(name, value if isinstance(value, np.ndarray) else np.asarray(value, dtype))
        if dtype is not None and NUMBERS[tensor._datatype] != numpy_to_triton_type(dtype):
            raise TritonModelException(
                f"input {name!r} is {tensor._datatype}, but the config says {declared['data_type']}"
            )
        return _as_received(tensor)


def _as_received(tensor: Tensor) -> Tensor:
    """A copy, whose text has become bytes, as it would through a server."""
    return _tensor.decode(tensor._name, tensor._datatype, tensor.shape(), memoryview(_tensor.encode(tensor)))


class _Sender(InferenceResponseSender):
    def __init__(self, wanted: list[str]) -> None:
        self._wanted, self.has_left = wanted, False
        self.outcomes: queue.SimpleQueue[Arrays | BaseException | None] = queue.SimpleQueue()

    def is_cancelled(self) -> bool:
        return self.has_left

    def _deliver(self, response: InferenceResponse | None, is_last: bool) -> None:
        if response is not None and response._error is not None:
            self.outcomes.put(TritonModelException(response._error.message()))
        elif response is not None:
            wanted = [tensor for tensor in response._tensors if not self._wanted or tensor._name in self._wanted]
            self.outcomes.put({tensor._name: _as_received(tensor)._array for tensor in wanted})
        if is_last:
            self.outcomes.put(None)

    def read(self, timeout: float) -> Iterator[Arrays]:
        try:
            while (outcome := self.outcomes.get(timeout=timeout)) is not None:
                if isinstance(outcome, BaseException):
                    raise outcome
                yield outcome
        except queue.Empty:
            raise TimeoutError(f"the model sent neither a response nor the final flag for {timeout} s") from None


class _Replay(ResponseIterator):
    def __init__(self, responses: list[InferenceResponse]) -> None:
        self._responses = iter(responses)

    def __next__(self) -> InferenceResponse:
        return next(self._responses)

    def cancel(self) -> None:
        self._responses = iter(())


class _Host(_host.Host):
    def __init__(self, models: Mapping[str, StandIn], files: Path) -> None:
        super().__init__()
        self._models, self.model_dir = models, str(files)

    def is_ready(self, model: str, version: str) -> bool:
        return model in self._models

    def call(self, request: InferenceRequest, is_stream: bool) -> ResponseIterator:
        if request._model not in self._models:
            error = TritonError(f"there is no model {request._model!r}; pass it in `models`", TritonError.NOT_FOUND)
            return _Replay([InferenceResponse(error=error)])
        responses = []
        try:
            result = self._models[request._model]({it._name: _as_received(it)._array for it in request._inputs})
            for outputs in [result] if isinstance(result, Mapping) else result:
                responses.append(InferenceResponse([_as_received(Tensor(*output)) for output in outputs.items()]))
        except TritonModelException as error:
            responses.append(InferenceResponse(error=TritonError(str(error))))
        return _Replay(responses or [InferenceResponse()])
