"""Unloading gives the memory back, on each backend."""

import io

import numpy as np
import psutil
import pytest
from huggingface_hub import hf_hub_download

from harness.models import Model, Port, pbtxt
from harness.server import ok, wait_until

pytestmark = pytest.mark.full

MB = 1e6
IDS = np.array([[101, 7592, 2088, 102]])
SENTENCE = {"input_ids": IDS, "attention_mask": np.ones_like(IDS), "token_type_ids": np.zeros_like(IDS)}


def from_the_hub(repository, *paths):
    def read(path):
        with open(hf_hub_download(repository, path), "rb") as file:
            return file.read()

    return Model("m", None, {f"1/{path.split('/')[-1]}": read(path) for path in paths})


def assert_level(launch, model, inputs, cycles):
    server = launch([model], "--model-control-mode=explicit")
    process = psutil.Process(server.process.pid)

    def resident():
        total = process.memory_info().rss
        for worker in process.children():
            try:
                total += worker.memory_info().rss
            except psutil.NoSuchProcess:
                continue
        return total / MB

    loaded, threads = [], []
    for _ in range(cycles):
        ok(server.post("/v2/repository/models/m/load"))
        server.http.infer("m", inputs)
        loaded.append(resident())
        threads.append(process.num_threads())
        ok(server.post("/v2/repository/models/m/unload"))

    tenth, weights = cycles // 10, sum(map(len, model.files.values())) / MB
    early, late = np.median(loaded[tenth : 2 * tenth]), np.median(loaded[-tenth:])
    wait_until(lambda: resident() < late - 0.8 * weights, f"the weights to leave {late:.0f} MB")
    print(f"loaded: first {loaded[0]:.0f} MB, early {early:.0f}, late {late:.0f}; unloaded: {resident():.0f}")
    assert late - early < 15
    assert min(threads[-tenth:]) <= max(threads[:tenth])


def test_onnx(launch):
    assert_level(launch, from_the_hub("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), SENTENCE, 300)


def test_candle(launch):
    model = from_the_hub("sentence-transformers/all-MiniLM-L6-v2", "config.json", "model.safetensors")
    assert_level(launch, model, SENTENCE, 100)


def test_torchscript(launch, torch_cache, monkeypatch):
    import torch

    monkeypatch.setenv("LARISSA_CACHE_DIR", str(torch_cache))
    torch.jit.save(torch.jit.script(torch.nn.Linear(4096, 4096)), file := io.BytesIO())
    ports = ([Port(name, "FP32", [4096])] for name in ("input__0", "output__0"))
    model = Model("m", pbtxt("m", 'backend: "pytorch"', *ports, 0, ""), {"1/model.pt": file.getvalue()})
    assert_level(launch, model, {"input__0": np.ones(4096, np.float32)}, 30)
