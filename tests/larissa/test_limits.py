"""The limits on a request's structure and on what the engine holds. The server runs under a cap on its memory."""

import json
import resource
import zlib
from multiprocessing.shared_memory import SharedMemory

import numpy as np
import psutil
import pytest

from harness.client import f32, i32
from harness.models import accumulator, add_sub, identity
from harness.python import scripted
from harness.server import ok, refused, tensor

MODELS = [identity("flat"), identity("cube", dims=(-1, -1, -1)), add_sub(), accumulator("total", max_batch=4)]
HEADROOM = 2 << 30


@pytest.fixture
def capped(launch):
    def start(models, *flags):
        server = launch(models, *flags)
        limit = psutil.Process(server.process.pid).memory_info().data + HEADROOM
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (limit, limit))
        return server

    return start


def is_well(server):
    return server.grpc.infer("flat", {"X": f32([1])})["Y"] == [1]


def test_input_far_past_each_default_is_refused(capped):
    server, one = capped(MODELS), tensor("X", "FP32", [1], [1])
    bodies = {
        "64 levels": '{"inputs": [], "x": ' + "[" * 5_000_000,
        "4096 entries": json.dumps({"inputs": [one] * 200_000}),
        "32": json.dumps({"inputs": [tensor("X", "FP32", [1] * 100_000, [1])]}),
        "X": json.dumps({"inputs": [tensor("X", "FP32", [2**40], [1])]}),
    }
    for why, body in bodies.items():
        refused(server.post("/v2/models/flat/infer", data=body), 400, why)
    packer = zlib.compressobj(1, wbits=31)
    block = packer.compress(bytes(16 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    bomb = block + 255 * (packer.compress(bytes(16 << 20)) + packer.flush(zlib.Z_FULL_FLUSH))
    refused(server.post("/v2/models/flat/infer", data=bomb, headers={"Content-Encoding": "gzip"}), 413, "decompressed")
    assert is_well(server)


def test_the_structural_limits_can_be_lowered(capped, protocol):
    server = capped(MODELS, "--max-rank=2", "--max-tensors=1", "--max-json-depth=5")
    client, row = server.clients[protocol], i32([[1] * 4])
    with client.fails("INVALID_ARGUMENT", "3 dimensions", "limit is 2"):
        client.infer("cube", {"X": f32([[[1]]])})
    with client.fails("INVALID_ARGUMENT", "limit of 1"):
        client.infer("add_sub", {"A": row, "B": row})
    one = tensor("X", "FP32", [1], [1])
    ok(server.infer_json("flat", one, id='[[[[[[\\"[[[[[[', ignored=[[[[]]]]))
    refused(server.infer_json("flat", one, ignored=[[[[[]]]]]), 400, "5 levels")
    refused(server.post("/v1/models/flat:predict", {"instances": [[[[[1]]]]]}), 400, "5 levels")


def test_sequences_are_limited_until_one_ends(capped, protocol):
    client = capped(MODELS, "--max-sequences=2").clients[protocol]

    def send(sequence, **flags):
        return client.infer("total", {"X": i32([[1]])}, sequence_id=sequence, **flags)["TOTAL"]

    assert send(1, sequence_start=True) == send(2, sequence_start=True) == [[1]]
    with client.fails("UNAVAILABLE", "limit of 2 sequences"):
        send(3, sequence_start=True)
    assert send(1, sequence_end=True) == [[2]] and send(3, sequence_start=True) == [[1]]


def test_shared_memory_regions_are_limited(capped):
    server, memory = capped(MODELS, "--allow-client-shm", "--max-shm-regions=2"), SharedMemory(create=True, size=64)
    try:
        for name in "ab":
            server.http.register_system_shared_memory(name, f"/{memory.name}", 64)
        with server.http.fails("UNAVAILABLE", "limit"):
            server.http.register_system_shared_memory("c", f"/{memory.name}", 64)
    finally:
        memory.unlink()


def test_queued_bytes_are_limited_across_models_and_given_back(capped, pool, gate, protocol):
    held = scripted("held", gate.before("return reply(x[:1])"))
    server, large = capped([held, *MODELS], "--max-queued-bytes=4MiB"), np.ones(400_000, np.int32)
    client, third = server.clients[protocol], {"X": large.astype(np.float32)}
    # There is room for two. They go in one at a time, or the third might get in before the second.
    running = pool.submit(client.infer, "held", {"X": large})
    gate.wait_for_workers(1)
    queued = pool.submit(client.infer, "held", {"X": large})
    server.wait_queued("held", 1)

    with client.fails("UNAVAILABLE", "no room"):
        client.infer("flat", third)
    assert is_well(server)

    gate.open()
    assert running.result()["Y"] == queued.result()["Y"] == [1]
    assert len(client.infer("flat", third)["Y"]) == len(large)
