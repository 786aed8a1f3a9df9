"""A decoupled Rust backend, as a worker and inside a server of its own."""

import contextlib
import subprocess
import time
from pathlib import Path

import grpc
import numpy as np
import psutil
import pytest
import requests
from tritonclient.grpc import service_pb2 as pb
from tritonclient.grpc import service_pb2_grpc

from harness.client import HOST, TIMEOUT, strings
from harness.models import Model, Port, ensemble, identity, step
from harness.server import events, post_unread, refused, wait_until

CONFIG = Path(__file__).parents[2] / "examples/repeat-backend/models/repeat/config.pbtxt"
REPEAT = Model("repeat", CONFIG.read_text(), {"1/.keep": ""})
PIPELINE = ensemble(
    "pipeline",
    [Port("text", "BYTES", [1]), Port("times", "UINT32", [1])],
    [Port("echo", "BYTES", [1]), Port("index", "UINT32", [1])],
    [
        step("repeat", {"text": "text", "times": "times"}, {"echo": "each", "index": "index"}),
        step("same", {"X": "each"}, {"Y": "echo"}),
    ],
)
MODELS = [REPEAT, identity("same", "BYTES", [1]), PIPELINE]
ENDLESS = {"text": "x" * 100_000, "times": 2**32 - 1}
ALLOWED_GROWTH = 60e6


def asking(times, text=b"hi"):
    return {"text": strings([text]), "times": np.array([times], np.uint32)}


@pytest.fixture(params=["worker", "ensemble", "in-process"])
def served(request, launch, command):
    """The port, the model's name and the server's process."""
    if request.param != "in-process":
        server = launch(MODELS)
        yield server.ports["http"], "repeat" if request.param == "worker" else "pipeline", server.process.pid
        return
    with subprocess.Popen([Path(command[0]).with_name("repeat-server"), "0"], stdout=subprocess.PIPE) as process:
        yield int(process.stdout.readline().split(b":")[-1].split(b"/")[0]), "repeat", process.pid
        process.kill()


def total(pid, measure):
    root = psutil.Process(pid)
    return sum(measure(process) for process in [root, *root.children()])


def resident(pid):
    return total(pid, lambda process: process.memory_info().rss)


def assert_stalls(pid, before):
    """An endless stream of 100 KB responses must come to rest, and hold little."""

    def is_resting():
        spent = total(pid, lambda process: sum(process.cpu_times()[:2]))
        time.sleep(0.5)
        assert resident(pid) - before < ALLOWED_GROWTH
        return total(pid, lambda process: sum(process.cpu_times()[:2])) - spent < 0.02

    wait_until(is_resting, "the model to wait for its reader")


def generate(port, model, body):
    with requests.Session() as session:
        session.trust_env = False
        return events(
            session.post(f"http://{HOST}:{port}/v2/models/{model}/generate_stream", json=body, timeout=TIMEOUT)
        )


def test_events_come_in_order(served):
    port, model, _ = served
    for times in (0, 1, 200):
        seen = generate(port, model, {"text": "é\n", "times": times})
        assert [(event["echo"], event["index"]) for event in seen] == [("é\n", index) for index in range(times)]


def test_a_stalled_reader_keeps_memory_level_and_holds_nobody_up(served):
    port, model, pid = served
    generate(port, model, {**ENDLESS, "times": 3})
    before = resident(pid)
    with post_unread(port, f"/v2/models/{model}/generate_stream", ENDLESS) as reader:
        assert reader.recv(15) == b"HTTP/1.1 200 OK"
        assert_stalls(pid, before)
        assert len(generate(port, model, {"text": "a", "times": 50})) == 50
        stalled = total(pid, psutil.Process.num_threads)
        received = 0
        while received < 30e6:
            received += len(chunk := reader.recv(1 << 20))
            assert chunk
        assert_stalls(pid, before)
    wait_until(lambda: total(pid, psutil.Process.num_threads) < stalled, "the model to notice that the reader left")


def test_a_stalled_grpc_reader_keeps_memory_level(launch):
    server = launch(MODELS)
    inputs = [
        {"name": "text", "datatype": "BYTES", "shape": [1], "contents": {"bytes_contents": [ENDLESS["text"].encode()]}},
        {"name": "times", "datatype": "UINT32", "shape": [1], "contents": {"uint_contents": [ENDLESS["times"]]}},
    ]
    before = resident(server.process.pid)
    with grpc.insecure_channel(server.address["grpc"], [("grpc.enable_http_proxy", 0)]) as channel:
        stub = service_pb2_grpc.GRPCInferenceServiceStub(channel)
        responses = stub.ModelStreamInfer(iter([pb.ModelInferRequest(model_name="repeat", inputs=inputs)]))
        next(responses)
        assert_stalls(server.process.pid, before)
        responses.cancel()
    wait_until(lambda: server.metric("nv_inference_request_failure", reason="CANCELED") == 1, "the cancellation")


@pytest.mark.parametrize("model", ["repeat", "pipeline"])
def test_grpc_requests_share_a_stream_and_say_when_they_end(server, model):
    with server.grpc.stream() as stream:
        for times in (0, 3, 70):
            stream.send(model, asking(times), request_id=str(times), enable_empty_final_response=True)
        stream.send("same", {"X": strings([b"plain"])}, request_id="plain")
        results = stream.finish()
    for times in (0, 3, 70):
        own = [
            (r.get("index"), r.parameters["triton_final_response"]["bool_param"]) for r in results if r.id == str(times)
        ]
        assert own == [*(([index], False) for index in range(times)), (None, True)]
    assert [result["Y"] for result in results if result.id == "plain"] == [[b"plain"]]


def test_calls_that_need_one_answer_are_refused(server, client):
    with client.fails("UNIMPLEMENTED", "decoupled"):
        client.infer("repeat", asking(1))
    refused(server.post("/v2/models/repeat/generate", ENDLESS), 400, "generate_stream")


def test_a_worker_that_dies_in_mid_stream_ends_it_with_the_reason(launch):
    server = launch(MODELS)
    with server.grpc.stream() as stream:
        stream.send("repeat", asking(2**32 - 1))
        stream.receive()
        psutil.Process(server.process.pid).children()[0].kill()
        with contextlib.suppress(AssertionError):
            while True:
                last = stream.responses.get(timeout=TIMEOUT)
                assert isinstance(last, dict)
        assert "worker died" in last.message()
        stream.send("repeat", asking(1))
        assert stream.receive()["echo"] == [b"hi"]
