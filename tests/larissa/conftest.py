"""The command, and runtimes that only some tests should see. Each has a cache of its own, kept between runs."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from harness.machine import alone_in


@pytest.fixture
def larissa(command):
    def run(*arguments, timeout=60, **variables):
        environment = {**os.environ, **variables}
        return subprocess.run(
            [command[0], *arguments], capture_output=True, text=True, env=environment, timeout=timeout
        )

    return run


@pytest.fixture(scope="session")
def cache_with(command, caches):
    """cache_with(runtime) installs it, and returns the folder to pass as LARISSA_CACHE_DIR."""

    def install(runtime):
        if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
            pytest.skip(f"{runtime} can be installed only on Linux on x86-64")
        cache = caches / runtime
        environment = {**os.environ, "LARISSA_CACHE_DIR": str(cache)}
        result = subprocess.run([command[0], "install", runtime], capture_output=True, text=True, env=environment)
        assert result.returncode == 0, result.stderr[-4000:]
        return cache

    return install


@pytest.fixture(scope="session")
def onnx_cuda_cache(cache_with):
    return cache_with("onnx-cuda")


@pytest.fixture(scope="session")
def torch_cache(cache_with):
    """Has the TorchScript worker too, which takes minutes to build the first time."""
    return cache_with("torch")


@pytest.fixture(scope="session")
def trained(tmp_path_factory, command):
    """A repository with a model in each format, and beside each what its framework gives."""
    folder = tmp_path_factory.mktemp("trained")
    for trainer in (Path(__file__).parents[1] / "trainers").glob("train_*.py"):
        result = subprocess.run([sys.executable, trainer, folder], capture_output=True, text=True)
        assert result.returncode == 0, result.stderr[-4000:]
    subprocess.run([command[0], "install", "openvino"], check=True)
    return folder


@pytest.fixture(scope="session")
def old_python(caches):
    """NumPy 1.26, in the oldest Python here that it is built for."""
    with alone_in(caches / "numpy-1.26"):
        return with_old_numpy(caches / "numpy-1.26/bin/python")


def with_old_numpy(python):
    if subprocess.run(["env", python, "-c", "import numpy"], capture_output=True).returncode == 0:
        return python
    for program in ("python3.9", "python3.10", "python3.11", "python3.12"):
        if (
            subprocess.run(["env", program, "-m", "venv", "--clear", python.parents[1]], capture_output=True).returncode
            == 0
        ):
            subprocess.run([python, "-m", "pip", "install", "--quiet", "numpy==1.26.4"], check=True)
            return python
    pytest.skip("NumPy 1.26 needs a Python from 3.9 to 3.12")


@pytest.fixture(params=["numpy1", "numpy2"])
def each_python(request):
    return request.getfixturevalue("old_python") if request.param == "numpy1" else sys.executable
