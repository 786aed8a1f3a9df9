"""Each way of installing gives a server that needs nothing from a checkout."""

import contextlib
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.server import Server, ok, outputs_of, tensor

EXAMPLES = Path(__file__).parents[2] / "examples"
HAS_LIBTORCH = (platform.system(), platform.machine()) == ("Linux", "x86_64")

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@contextlib.contextmanager
def serving(program, folder):
    server = Server([program, "serve"], folder, ["--exit-on-error=false"])
    try:
        server.wait_for(lambda: server.listens("http") and "HTTP " in server.output(), "the start-up report")
        yield server
    finally:
        server.terminate()
        server.reap()


def write_torchscript(folder):
    import torch

    torch.manual_seed(0)
    network, example = torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.Softmax(1)), torch.rand(1, 4)
    folder.mkdir(parents=True)
    torch.jit.trace(network, example).save(folder / "model.pt")
    return tensor("input", "FP32", [1, 4], example[0].tolist()), network(example)[0].tolist()


def test_it_serves_onnx_python_and_then_torchscript(installed, tmp_path):
    models = tmp_path / "models"
    shutil.copytree(EXAMPLES / "models", models)
    shutil.copytree(EXAMPLES / "python-models", models, dirs_exist_ok=True)
    if HAS_LIBTORCH:
        features, expected = write_torchscript(models / "net/1")

    with serving(installed, tmp_path) as server:
        flower = tensor("measurements", "FP32", [1, 4], [5.1, 3.5, 1.4, 0.2])
        assert outputs_of(server.infer_json("iris", flower))["species"]["data"][0] == pytest.approx(0.978, abs=1e-3)
        assert ok(server.post("/v2/models/words/generate", {"text": "one two three"}))["count"] == 3
        assert ("run `larissa install torch`" in server.output()) == HAS_LIBTORCH

    if HAS_LIBTORCH:
        subprocess.run([installed, "install", "torch"], check=True)
        with serving(installed, tmp_path) as server:
            assert outputs_of(server.infer_json("net", features))["output__0"]["data"] == pytest.approx(expected)
    # libtorch is half a gigabyte, and pytest keeps the folders of its last runs.
    shutil.rmtree(tmp_path / "home")
