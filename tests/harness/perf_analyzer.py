"""NVIDIA's perf_analyzer, from the last wheel whose build runs on Debian 12 and Ubuntu 22.04."""

import ctypes.util
import platform

import pytest

from .emulators import install, new_venv

WHEELS = ["tritonclient==2.51.0", "nvidia-cuda-runtime-cu12==12.6.77"]


def command(tools):
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        pytest.skip("perf_analyzer is set up only on Linux on x86-64; pass --perf-analyzer=COMMAND")
    if not ctypes.util.find_library("b64"):
        pytest.skip("perf_analyzer needs libb64, which is libb64-0d on Debian and Ubuntu")
    folder = tools / "perf-analyzer"
    install(folder, new_venv(folder), [str(folder / "bin/python"), "-m", "pip", "install", "-q", "--no-deps", *WHEELS])
    (libraries,) = folder.glob("lib/*/site-packages/nvidia/cuda_runtime/lib")
    return ["env", f"LD_LIBRARY_PATH={libraries}", str(folder / "bin/perf_analyzer")]
