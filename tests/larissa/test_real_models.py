"""Pretrained models under concurrent load: batching must give every caller the answer to its own input."""

import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import safetensors.numpy
from huggingface_hub import hf_hub_download

from harness.models import Model, Port, pbtxt
from harness.resnet import resnet
from harness.server import wait_until

pytestmark = pytest.mark.full

CALLERS = 32
TOP = 5
SEQUENCE_LENGTHS = (8, 19, 48, 128)
# A kernel may add in another order for another batch size or thread count.
TOLERANCE = {"rtol": 1e-3, "atol": 1e-4}


def download(repository, name):
    return Path(hf_hub_download(repository, name))


def batching_model(name, inputs, outputs, files):
    batching = "dynamic_batching { max_queue_delay_microseconds: 20000 }"
    return Model(name, pbtxt(name, 'backend: "onnxruntime"', inputs, outputs, 8, batching), files)


@pytest.fixture(scope="module")
def minilm():
    inputs = [Port(name, "INT64", [-1]) for name in ("input_ids", "attention_mask", "token_type_ids")]
    files = {"1/model.onnx": download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx").read_bytes()}
    return batching_model("minilm", inputs, [Port("last_hidden_state", "FP32", [-1, 384])], files)


@pytest.fixture(scope="module")
def resnet50():
    config = json.loads(download("microsoft/resnet-50", "config.json").read_bytes())
    weights = safetensors.numpy.load_file(download("microsoft/resnet-50", "model.safetensors"))
    files = {
        "1/model.onnx": resnet(weights, config["depths"]),
        "labels.txt": "".join(f"{config['id2label'][str(index)]}\n" for index in range(1000)),
    }
    outputs = [Port("logits", "FP32", [1000]), Port("probabilities", "FP32", [1000], 'label_filename: "labels.txt"')]
    return batching_model("resnet50", [Port("pixel_values", "FP32", [3, 224, 224])], outputs, files)


@pytest.fixture(scope="module")
def server(launcher, minilm, resnet50):
    server = launcher([minilm, resnet50])
    yield server
    server.terminate()


def sentence(random, length):
    """BERT's [CLS], random words and [SEP], then up to three tokens of padding."""
    words = random.integers(2000, 29000, length - 2 - random.integers(4))
    ids = np.zeros((1, length), np.int64)
    ids[0, : len(words) + 2] = [101, *words, 102]
    return {"input_ids": ids, "attention_mask": (ids != 0).astype(np.int64), "token_type_ids": np.zeros_like(ids)}


def picture(random):
    """Coloured tiles of a random width and height. Plain noise would put every picture in the same class."""
    height, width = random.choice([2, 7, 16, 56, 224], 2)
    tiles = random.uniform(-2, 2, (1, 3, 224 // height, 224 // width)).astype(np.float32)
    return {"pixel_values": tiles.repeat(height, axis=2).repeat(width, axis=3)}


def run_directly(model, requests):
    """ONNX Runtime's outputs by name, for each request on its own."""
    session = onnxruntime.InferenceSession(model.files["1/model.onnx"], providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return [dict(zip(names, session.run(names, inputs), strict=True)) for inputs in requests]


def run_concurrently(client, model, requests, outputs):
    """The server's results, in order. Requests leave in waves, one from each caller's own connection."""
    wave = threading.Barrier(CALLERS, timeout=120)

    def call(inputs):
        wave.wait()
        return client.infer(model.name, inputs, outputs)

    with ThreadPoolExecutor(CALLERS) as callers:
        return list(callers.map(call, requests))


def rows_by_batch_size(server, model):
    batches = server.stats(model.name)["batch_stats"]
    return Counter({batch["batch_size"]: batch["batch_size"] * batch["compute_infer"]["count"] for batch in batches})


def assert_batched(server, model, before, rows):
    """Since `before`, the model ran exactly `rows` rows, and some of them together."""
    # A server may count a batch just after it has answered.
    wait_until(lambda: (rows_by_batch_size(server, model) - before).total() == rows, f"{rows} rows to be counted")
    assert max(rows_by_batch_size(server, model) - before) > 1


def test_sentence_embeddings(server, client, minilm):
    random = np.random.default_rng(0)
    requests = [sentence(random, random.choice(SEQUENCE_LENGTHS)) for _ in range(4 * CALLERS)]
    before = rows_by_batch_size(server, minilm)

    results = run_concurrently(client, minilm, requests, ["last_hidden_state"])

    for result, expected in zip(results, run_directly(minilm, requests), strict=True):
        name = "last_hidden_state"
        np.testing.assert_allclose(result.arrays[name], expected[name], strict=True, **TOLERANCE)
    assert_batched(server, minilm, before, len(requests))


def test_image_classes(server, client, resnet50):
    random = np.random.default_rng(0)
    requests = [picture(random) for _ in range(CALLERS)]
    labels = resnet50.files["labels.txt"].splitlines()
    outputs = ["logits", client.api.InferRequestedOutput("probabilities", class_count=TOP)]
    before = rows_by_batch_size(server, resnet50)

    results = run_concurrently(client, resnet50, requests, outputs)

    winners = set()
    for result, expected in zip(results, run_directly(resnet50, requests), strict=True):
        np.testing.assert_allclose(result.arrays["logits"], expected["logits"], strict=True, **TOLERANCE)
        (probabilities,), (classes,) = expected["probabilities"], result["probabilities"]
        # Ranks are compared by score, since two classes that nearly tie may swap places.
        for entry, score_at_rank in zip(classes, np.sort(probabilities)[::-1][:TOP], strict=True):
            score, index, label = entry.decode().split(":", 2)
            np.testing.assert_allclose([float(score), probabilities[int(index)]], score_at_rank, **TOLERANCE)
            assert label == labels[int(index)]
        winners.add(classes[0].split(b":")[1])
    assert len(winners) > 4, "the pictures are too alike to show one caller getting another's classes"
    assert_batched(server, resnet50, before, len(requests))
