"""Padding, deadlines, overload, and the batches that run on an I/O thread or several to a write."""

import contextlib
import time

import numpy as np
import pytest

from harness.client import i32
from harness.models import Port, add_sub, lookup, onnx_model, python_model
from harness.processes import threads_of
from harness.python import scripted
from harness.server import post_unread, tensor

ONE = "instance_group { count: 1 kind: KIND_CPU }"


def parameters(**values):
    return "\n".join(f'parameters {{ key: "{key}" value {{ string_value: "{it}" }} }}' for key, it in values.items())


def padded(config, batching="dynamic_batching { max_queue_delay_microseconds: 20000000 }"):
    """SEEN is the input as the graph got it, PAIRS its outer product, and TOTAL its sum."""
    body = """
        SEEN = Identity(X)
        one = Constant<value = int64[1] {1}>()
        two = Constant<value = int64[1] {2}>()
        column = Unsqueeze(X, two)
        row = Unsqueeze(X, one)
        PAIRS = Mul(column, row)
        TOTAL = ReduceSum(X, one)
    """
    outputs = [Port("SEEN", "INT32", [-1]), Port("PAIRS", "INT32", [-1, -1]), Port("TOTAL", "INT32", [1])]
    return onnx_model("padded", [Port("X", "INT32", [-1])], outputs, body, 3, f"{batching} {ONE} {config}")


def test_nearby_lengths_share_a_batch_and_each_gets_its_own_length_back(launch, pool, protocol):
    server = launch([padded(parameters(padding_multiple=4, padding_values="X=100"))])
    rows = [list(range(1, length + 1)) for length in (1, 6, 3, 5, 2, 7)]
    results = list(pool.map(lambda row: server.clients[protocol].infer("padded", {"X": i32([row])}), rows))
    for row, result in zip(rows, results, strict=True):
        assert result["SEEN"] == [row] and result["PAIRS"] == [np.outer(row, row).tolist()]
        longest = 3 if len(row) <= 4 else 7
        assert result["TOTAL"] == [[sum(row) + 100 * (longest - len(row))]]
    assert server.stats("padded")["execution_count"] == 2


@pytest.mark.parametrize(
    "model, why",
    [
        (padded(parameters(padding_multiple="wide")), "whole number"),
        (padded(parameters(padding_multiple=4), batching=""), "needs dynamic_batching"),
        (padded(parameters(padding_multiple=4, padding_values="Z=1")), "Z=1"),
        (
            python_model(
                "echo",
                [Port("IN", "INT32", [-1])],
                [Port("OUT", "INT32", [-1])],
                4,
                "dynamic_batching {}" + parameters(padding_multiple=4),
            ),
            "each request by itself",
        ),
    ],
)
def test_padding_that_cannot_be_honoured_stops_the_load(launch, model, why):
    server = launch([model], wait=None)
    assert server.process.wait(30) == 1 and why in server.output()


def instance_wakings(server, model):
    own = (thread for thread in threads_of(server.process.pid) if thread["Name"].startswith(f"{model}-"))
    return sum(int(thread["voluntary_ctxt_switches"]) for thread in own)


def test_a_graph_whose_values_decide_its_time_never_runs_on_an_io_thread(launch):
    body = "a = Constant<value = int32 {0}>() b = Constant<value = int32 {1}>() n = Squeeze(X) Y = Range(a, n, b)"
    server = launch([onnx_model("count", [Port("X", "INT32", [1])], [Port("Y", "INT32", [-1])], body, config=ONE)])
    before = instance_wakings(server, "count")
    for _ in range(100):
        assert server.infer_json("count", tensor("X", "INT32", [1], [3])).json()["outputs"][0]["data"] == [0, 1, 2]
    assert instance_wakings(server, "count") - before >= 90


def test_very_short_batches_keep_answers_apart_and_faults_to_their_own_callers(launch, pool, protocol):
    table = lookup(max_batch=8, config="dynamic_batching {}")
    table = table.with_config(table.config.replace("[-1]", "[1]"))
    server = launch([add_sub(config="dynamic_batching {}"), table])
    client = server.clients[protocol]

    def call(number):
        assert client.infer("add_sub", {"A": i32([[number] * 4]), "B": i32([[1] * 4])})["SUM"] == [[number + 1] * 4]
        with client.fails("INTERNAL") if number % 4 == 3 else contextlib.nullcontext():
            assert client.infer("lookup", {"X": i32([[number % 4]])})["Y"] == [[10 * (number % 4 + 1)]]

    list(pool.map(call, range(200)))
    assert server.stats("add_sub")["inference_count"] == 200


def test_a_crash_among_queued_python_requests_fails_only_its_own(launch):
    server = launch([scripted("m", "if x[0] == 150: os._exit(3)\nreturn reply(x)")])
    with server.grpc.stream() as stream:
        for number in range(300):
            stream.send("m", {"X": i32([number])})
        responses = [stream.responses.get(timeout=30) for _ in range(300)]
    assert "exit status: 3" in str(responses.pop(150))
    assert [response["Y"] for response in responses] == [[number] for number in range(300) if number != 150]


def test_a_deadline_that_cannot_be_met_is_refused_without_waiting_for_it(launch, pool, gate):
    first_is_slow = "if x[0] == 0: time.sleep(1.5); return reply(x)\n"
    server = launch([scripted("m", first_is_slow + gate.before("return reply(x)"))])
    server.grpc.infer("m", {"X": i32([0])})
    # An idle instance takes it, whatever the last run took.
    running = pool.submit(server.grpc.infer, "m", {"X": i32([1])}, client_timeout=20)
    gate.wait_for_workers(1)
    with server.grpc.fails("DEADLINE_EXCEEDED", "too little is left"):
        server.grpc.infer("m", {"X": i32([2])}, client_timeout=1.2)
    gate.open()
    assert running.result()["Y"] == [1]


def test_once_callers_hang_up_the_newest_go_first_and_the_patient_still_finish(launch, pool, gate):
    methods = "def initialize(self, args):\n    self.turns = iter(range(1000))"
    server = launch([scripted("m", gate.before("time.sleep(0.1)\nreturn reply(next(self.turns))"), methods)])
    request = {"inputs": [tensor("X", "INT32", [1], [0])]}

    def turn():
        return server.http.infer("m", {"X": i32([0])})["Y"][0]

    patient = [pool.submit(turn) for _ in range(12)]
    gate.wait_for_workers(1)
    server.wait_queued("m", 11)
    with contextlib.ExitStack() as impatient:
        for _ in range(6):
            impatient.enter_context(post_unread(server.ports["http"], "/v2/models/m/infer", request))
        server.wait_queued("m", 17)
        time.sleep(3)  # How long callers seem willing to wait, and so how long the latest is worth running.
    server.wait_queued("m", 11)
    latest = pool.submit(turn)
    server.wait_queued("m", 12)
    gate.open()

    turns = [caller.result() for caller in [*patient, latest]]
    assert sorted(turns) == list(range(13)) and turns[-1] < max(turns) - 3
