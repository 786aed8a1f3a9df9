"""Shared memory, the cache, traces and the log, where Triton has faults or no tests."""

import json
import os
import threading
import uuid
from pathlib import Path

import pytest
from tritonclient.utils import InferenceServerException

from harness.client import i32
from harness.machine import HAS_GPU
from harness.models import Port, add_sub, batch_probe, ensemble, offset, step
from harness.server import ok, refused

X, Y = (Port(name, "INT32", [-1]) for name in "XY")
TWICE = ensemble("twice", [X], [Y], [step("plus", {"X": "X"}, {"Y": "t"}), step("plus", {"X": "t"}, {"Y": "Y"})])
MODELS = [
    offset("plus", {1: 100}),
    add_sub(config="response_cache { enable: true }"),
    batch_probe("pairs", "dynamic_batching { max_queue_delay_microseconds: 25000000 }", max_batch=2),
]
FLAGS = ["--allow-client-shm", "--cache-config=local,size=1MiB"]


@pytest.fixture
def memory(server):
    """The file of a shared memory object that holds the INT32 values 0, 1, 2..."""
    path = Path("/dev/shm") / f"larissa-test-{uuid.uuid4().hex}"
    path.write_bytes(i32(range(2048)).tobytes())
    yield path
    path.unlink()
    server.http.unregister_system_shared_memory()


def through(client, model, source, target, shape=(2,)):
    """Infers from 8 bytes of one region to 8 of another; each is a name and an offset."""
    x = client.api.InferInput("X", list(shape), "INT32").set_shared_memory(source[0], 8, source[1])
    y = client.api.InferRequestedOutput("Y")
    y.set_shared_memory(target[0], 8, target[1])
    with client.connect() as native:
        native.infer(model, [x], outputs=[y])


def test_shared_memory_is_off_unless_asked_for(launch, memory):
    server = launch([])
    refused(server.post("/v2/systemsharedmemory/region/r/register", {"key": memory.name}), 403, "--allow-client-shm")
    assert ok(server.get("/v2/systemsharedmemory/status")) == []
    assert "system_shared_memory" not in ok(server.get("/v2"))["extensions"]


def test_any_offset_is_applied_once_and_regions_can_share_a_key(client, memory):
    client.register_system_shared_memory("in", f"/{memory.name}", 64, offset=12)
    client.register_system_shared_memory("out", f"/{memory.name}", 64, offset=4101)
    through(client, "plus", ("in", 8), ("out", 2))
    assert memory.read_bytes()[4103:4111] == i32([105, 106]).tobytes()


@pytest.mark.parametrize(
    "body",
    [{"key": "/../../etc/passwd"}, {"offset": 2**64 - 1, "byte_size": 2}, {"byte_size": -1}, {"key": ""}],
    ids=str,
)
def test_a_bad_region_is_refused(server, memory, body):
    refused(server.post("/v2/systemsharedmemory/region/r/register", {"key": memory.name, **body}), 400)


def test_a_region_that_shrinks_fails_its_requests_and_nothing_else(server, client, memory):
    client.register_system_shared_memory("r", memory.name, 8192)
    os.truncate(memory, 16)
    for source, target in [(4096, 0), (0, 4096)]:
        with client.fails("INVALID_ARGUMENT", "shrunk"):
            through(client, "plus", ("r", source), ("r", target))
    assert memory.stat().st_size == 16

    done = threading.Event()

    def resize():
        while not done.is_set():
            os.truncate(memory, 0)
            os.truncate(memory, 8192)

    (resizer := threading.Thread(target=resize)).start()
    try:
        for _ in range(100):
            try:
                through(client, "plus", ("r", 4096), ("r", 0))
            except InferenceServerException as error:
                assert "shrunk" in error.message()
    finally:
        done.set()
        resizer.join()
    assert client.infer("plus", {"X": i32([1])}) == {"Y": [101]}


def test_a_region_unregistered_in_use_still_gets_its_answer(server, client, memory, pool):
    client.register_system_shared_memory("r", memory.name, 8192)
    held = pool.submit(through, client, "pairs", ("r", 4), ("r", 64), shape=(1, 2))
    server.wait_queued("pairs", 1)
    client.unregister_system_shared_memory("r")
    client.infer("pairs", {"X": i32([[0, 0]])})
    held.result()
    assert memory.read_bytes()[64:72] == i32([2, 4]).tobytes()


def test_a_cuda_region_that_cannot_be_opened_says_why(client):
    with client.fails("INVALID_ARGUMENT", "shared memory" if HAS_GPU else "NVIDIA driver"):
        client.register_cuda_shared_memory("g", b"A" * 86 + b"==", 0, 64)
    assert not client.json("get_cuda_shared_memory_status")


def test_the_cache_gives_each_caller_the_outputs_that_it_asked_for(client):
    inputs = {"A": i32([[5] * 4]), "B": i32([[2] * 4])}
    for _ in range(2):
        assert client.infer("add_sub", inputs, ["SUM"]) == {"SUM": [[7] * 4]}
        assert client.infer("add_sub", inputs, ["DIFF"]) == {"DIFF": [[3] * 4]}


def test_traces_follow_an_ensembles_steps_and_stop_at_their_count(launch, tmp_path):
    path = tmp_path / "trace.json"
    server = launch([MODELS[0], TWICE], f"--trace-config=triton,file={path}", "--trace-config=rate=1")
    settings = {"trace_level": ["TIMESTAMPS"], "trace_count": "3", "log_frequency": "2"}
    ok(server.post("/v2/models/twice/trace/setting", settings))
    for model in ["plus", "twice"] * 5:
        server.http.infer(model, {"X": i32([0])}, request_id='a"\n')

    assert json.loads(path.read_text()) == []
    for name, requests in [("trace.json.0", 2), ("trace.json.1", 1)]:
        spans = [record for record in json.loads((tmp_path / name).read_text()) if "model_name" in record]
        assert [span["model_name"] for span in spans] == ["plus", "plus", "twice"] * requests
        assert spans[0]["parent_id"] == spans[1]["parent_id"] == spans[2]["id"] and spans[0]["request_id"] == 'a"\n'
    assert ok(server.get("/v2/models/twice/trace/setting"))["trace_count"] == "0"


@pytest.mark.parametrize("level", ["LOUD", "TENSORS", "TIMESTAMPS"])
def test_a_trace_level_that_cannot_be_honoured_changes_nothing(server, level):
    refused(server.post("/v2/trace/setting", {"log_frequency": "4", "trace_level": [level]}), 400, "trace_level")
    assert ok(server.get("/v2/trace/setting"))["log_frequency"] == "0"


def test_log_settings_take_effect_all_together_or_not_at_all(launch):
    server = launch([MODELS[0]], "--model-control-mode=explicit")

    def lines_from_a_load():
        before = server.output().count("now serving")
        server.http.unload_model("plus")
        server.http.load_model("plus")
        return server.output().count("now serving") - before

    refused(server.post("/v2/logging", {"log_info": False, "log_warning": 3}), 400, "log_warning")
    assert lines_from_a_load() == 1
    for on in (False, True):
        ok(server.post("/v2/logging", {"log_info": on}))
        assert lines_from_a_load() == on
