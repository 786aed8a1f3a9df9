"""Backends in other processes: --isolate, and anyone's own executable."""

import contextlib
import os
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import requests
from tritonclient.utils import InferenceServerException

from harness.client import TIMEOUT, f32, i32, strings
from harness.models import Model, add_sub, batch_probe, identity, lookup, offset
from harness.processes import is_gone
from harness.server import outputs_of, tensor, wait_until

EXAMPLE = Path(__file__).parents[2] / "examples" / "scale-backend"
TRIPLE = Model("triple", (EXAMPLE / "models/triple/config.pbtxt").read_text(), {"1/.keep": ""})
PLUS = offset("plus", {1: 1}, config="instance_group { count: 2 }")
MODELS = [identity("floats"), identity("text", "BYTES"), lookup(), add_sub("bare").with_config(None)]
FLAGS = ["--isolate"]


@pytest.fixture
def beside(command):
    """The folder that the server and the example's programs were built into."""
    return Path(command[0]).parent


def workers_of(server):
    return psutil.Process(server.process.pid).children()


def dies_of(signal_number, process):
    with contextlib.suppress(psutil.NoSuchProcess):
        process.send_signal(signal_number)
    return is_gone(process)


def test_isolated_models_answer_as_they_do_in_process(server, client):
    assert len(workers_of(server)) == len(MODELS)
    for size in (0, 3, 2_000_000):
        x = np.arange(size, dtype=np.float32)
        np.testing.assert_array_equal(client.infer("floats", {"X": x}).arrays["Y"], x)
    assert client.infer("text", {"X": strings([b"", b"a" * 100_000])}) == {"Y": [b"", b"a" * 100_000]}
    assert client.infer("bare", dict.fromkeys("AB", i32([[1] * 4])), ["SUM"]) == {"SUM": [[2] * 4]}
    with client.fails("INTERNAL", "77"):
        client.infer("lookup", {"X": i32([77])})
    assert "onnxruntime" not in Path(f"/proc/{server.process.pid}/maps").read_text()


def test_workers_killed_under_load_cost_only_what_they_held(launch, pool):
    server = launch([PLUS, offset("bystander", {1: 2})], "--isolate=onnxruntime", "--model-load-thread-count=1")
    stop, kills = threading.Event(), [signal.SIGKILL, signal.SIGSEGV, signal.SIGABRT, signal.SIGKILL]

    def caller(model, step):
        answered, errors = 0, []
        with server.grpc.connect() as native:
            while not stop.is_set():
                try:
                    result = native.infer(model, server.grpc.inputs({"X": i32([answered])}), client_timeout=TIMEOUT)
                    assert result.as_numpy("Y").tolist() == [answered + step]
                    answered += 1
                except InferenceServerException as error:
                    errors.append(error.message())
        return answered, errors

    bystander = min(workers_of(server), key=lambda worker: (worker.create_time(), worker.pid))
    callers = [pool.submit(caller, "plus", 1) for _ in range(8)]
    other = pool.submit(caller, "bystander", 2)
    try:
        for number in kills:
            done = server.stats("plus")["inference_count"]
            wait_until(lambda done=done: server.stats("plus")["inference_count"] > done + 50, "traffic")
            (victim,) = (worker for worker in workers_of(server) if worker != bystander)
            # Rust's handler for stack overflows swallows the first SIGSEGV that is not a real fault.
            wait_until(lambda v=victim, n=number: dies_of(n, v), "the worker to die")
            wait_until(lambda: server.ready("plus") and len(workers_of(server)) == 2, "the model to be ready again")
    finally:
        stop.set()
    errors = [error for future in callers for error in future.result()[1]]
    assert len(errors) <= 2 * len(kills) and all("worker died" in error for error in errors), errors
    assert other.result()[0] > 0 and other.result()[1] == []
    assert server.http.infer("plus", {"X": i32([1])}) == {"Y": [2]}


def test_a_hung_worker_is_killed(launch):
    server = launch([PLUS], "--isolate", "--worker-timeout-secs=1")
    (worker,) = workers_of(server)
    worker.suspend()
    with server.http.fails("INTERNAL", "did not answer in time"):
        server.http.infer("plus", {"X": i32([1])})
    assert is_gone(worker)
    assert server.http.infer("plus", {"X": i32([1])}) == {"Y": [2]}


@pytest.mark.parametrize("suspended", [False, True])
def test_no_worker_outlives_a_killed_server(launch, suspended):
    server = launch([PLUS], "--isolate")
    (worker,) = workers_of(server)
    if suspended:
        worker.suspend()
    server.process.kill()
    wait_until(lambda: is_gone(worker), "the worker to go")


def test_a_signal_to_every_process_still_drains(launch, pool):
    server = launch([batch_probe("held", "dynamic_batching { max_queue_delay_microseconds: 25000000 }")], "--isolate")
    (worker,) = workers_of(server)
    waiting = pool.submit(server.http.infer, "held", {"X": i32([[4]])})
    server.wait_queued("held", 1)
    worker.terminate()
    time.sleep(0.1)
    server.terminate()
    assert waiting.result()["Y"] == [[8]]
    assert server.process.wait(60) == 0 and is_gone(worker)
    assert "restarted" not in server.output()


def test_an_executable_beside_the_server_is_a_backend(launch):
    server = launch([TRIPLE])
    assert server.grpc.infer("triple", {"x": f32([[1, 2]])}) == {"y": [[3, 6]]}
    assert "has no effect" not in server.output()


def test_an_executable_in_the_backend_directory_is_a_backend(launch, beside, tmp_path):
    shutil.copy(beside / "larissa-backend-scale", tmp_path / "larissa-backend-mine")
    server = launch([TRIPLE.with_config(TRIPLE.config.replace('"scale"', '"mine"'))], f"--backend-directory={tmp_path}")
    assert server.http.infer("triple", {"x": f32([[1]])}) == {"y": [[3]]}


def test_a_worker_run_by_hand_says_what_it_is(beside):
    result = subprocess.run(
        [beside / "larissa-backend-scale"], stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert result.returncode == 1 and "--backend-directory" in result.stderr


def test_the_same_backend_in_an_embedded_server(beside):
    with subprocess.Popen([beside / "scale-server", "0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            url, session = process.stdout.readline().split()[1], requests.Session()
            session.trust_env = False
            body = {"inputs": [tensor("x", "FP32", [1, 2], [1, 2])]}
            assert outputs_of(session.post(f"{url}/models/triple/infer", json=body))["y"]["data"] == [3, 6]
        finally:
            os.kill(process.pid, signal.SIGINT)
    assert process.returncode == 0
