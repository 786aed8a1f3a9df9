"""Starts a worker. The package comes in a variable, so that nothing has to be installed or written to disk."""

from __future__ import annotations

import importlib
import importlib.machinery
import json
import os
import sys
from types import ModuleType
from typing import Any

PACKAGE = "triton_python_backend_utils"


class Importer:
    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = {
            path.removesuffix(".py").removesuffix("/__init__").replace("/", "."): text for path, text in sources.items()
        }

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        if name not in self.sources:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=name == PACKAGE)  # type: ignore[arg-type]

    def create_module(self, _: object) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        module.__file__ = f"<larissa>/{module.__name__}.py"
        exec(compile(self.sources[module.__name__], module.__file__, "exec", dont_inherit=True), vars(module))


def keep_bytecode_of_installed_packages(model_folder: str) -> None:
    """uv compiles nothing as it installs, and each start would compile a whole framework anew."""
    write = importlib.machinery.SourceFileLoader.set_data

    def write_if_installed(loader: Any, path: str, data: bytes, **options: Any) -> None:
        if f"{os.sep}site-packages{os.sep}" in path and not path.startswith(model_folder + os.sep):
            write(loader, path, data, **options)

    importlib.machinery.SourceFileLoader.set_data = write_if_installed  # type: ignore[assignment, method-assign]
    sys.dont_write_bytecode = bool(os.environ.get("PYTHONDONTWRITEBYTECODE"))


settings = json.loads(os.environ.pop("LARISSA_WORKER_SETTINGS"))
keep_bytecode_of_installed_packages(settings["arguments"]["model_repository"])
# The server's working directory is no place to import from.
sys.path[:] = filter(None, sys.path)
sys.meta_path.insert(0, Importer(json.loads(os.environ.pop("LARISSA_WORKER_PACKAGE"))))
importlib.import_module(f"{PACKAGE}._worker").main(settings)
