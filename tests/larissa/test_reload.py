"""Models that change under traffic."""

import shutil
import threading
import time

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from harness.client import f32, i32
from harness.models import Model, Port, corrupt, graph, offset
from harness.server import ok, refused

EXPLICIT = ["--model-control-mode=explicit", "--load-model=*"]
POLL = ["--model-control-mode=poll", "--repository-poll-secs=0.1"]
SWAPS = 200
ZERO = {"X": i32([0])}


def added(client, model="m", **options):
    return client.infer(model, ZERO, **options)["Y"][0]


def parameter(key, value):
    return f'parameters {{ key: "larissa.{key}" value {{ string_value: "{value}" }} }}\n'


def publish(server, version, k, **options):
    offset("m", {version: k}, **options).with_config(None).write(server.repository)


@pytest.mark.parametrize("flags", [[], ["--isolate"]], ids=["in-process", "isolated"])
def test_swaps_under_traffic_lose_no_request(launch, pool, flags):
    swaps = SWAPS // 10 if flags else SWAPS
    batching = {"max_batch": 8, "config": "dynamic_batching { max_queue_delay_microseconds: 500 }"}
    server = launch([offset("m", {1: 1}, **batching)], *EXPLICIT, *flags)
    done, answered = threading.Event(), threading.Semaphore(0)

    def call(client):
        seen = []
        with client.connect() as native:
            while not done.is_set():
                result = native.infer("m", client.inputs({"X": i32([[0]])}))
                seen.append(int(result.as_numpy("Y")[0, 0]))
                answered.release()
        return seen

    callers = [pool.submit(call, client) for client in [server.http, server.grpc] * 3]
    try:
        for version in range(2, swaps + 2):
            publish(server, version, version, **batching)
            shutil.rmtree(server.repository / "m" / str(version - 1))
            ok(server.post("/v2/repository/models/m/load"))
            while answered.acquire(blocking=False):
                pass
            # Each caller may have had one request under way, so the next is the new version's.
            assert all(answered.acquire(timeout=30) for _ in range(len(callers) + 1))
    finally:
        done.set()

    histories = [caller.result() for caller in callers]
    assert all(seen == sorted(seen) for seen in histories)
    assert {k for seen in histories for k in seen} >= set(range(2, swaps + 2))


def test_a_half_copied_file_changes_nothing_and_the_rest_of_it_is_picked_up(launch):
    server = launch([offset("m", {1: 1})], *POLL)
    whole = offset("m", {2: 2}).files["2/model.onnx"]
    Model("m", None, {"2/model.onnx": whole[: len(whole) // 2]}).write(server.repository)

    server.wait_for(lambda: "stays as it was" in server.output(), "the reason")
    assert "version 2" in server.output() and added(server.http) == 1 and server.get("/v2/health/ready").ok
    publish(server, 2, 2)
    server.wait_for(lambda: added(server.http) == 2, "version 2")


def test_a_broken_config_is_shown_at_its_line_and_later_changes_still_arrive(launch):
    model = offset("m", {1: 1})
    server = launch([model], *POLL)
    model.with_config(model.config + "max_batchsize: 2").write(server.repository)
    server.wait_for(lambda: "config.pbtxt:7:1" in server.output(), "the error")
    assert added(server.http) == 1

    offset("m", {1: 5}).write(server.repository)
    offset("other", {1: 7}).write(server.repository)
    server.wait_for(lambda: added(server.http) == 5 and server.ready("other"), "the fix and the new model")


def test_a_folder_that_is_no_version_causes_no_reload(launch):
    extras = {"model/notes.txt": "", "007/model.onnx": "", ".ipynb_checkpoints/a": ""}
    server = launch([offset("m", {1: 1}).with_files(extras)], *POLL)
    added(server.http)
    offset("other", {1: 7}).write(server.repository)
    server.wait_for(lambda: server.ready("other"), "a few polls")

    assert server.stats("m")["inference_count"] == 1
    for folder in ("model", "007", ".ipynb_checkpoints"):
        assert server.output().count(f'folder "{folder}" is not a version, because') == 1


def test_a_repository_that_vanishes_unloads_nothing(launch):
    server = launch([offset("m", {1: 1})], *POLL)
    server.repository.rename(away := server.repository.with_name("away"))
    server.wait_for(lambda: "stay as they are: cannot read" in server.output(), "the reason")
    time.sleep(0.5)
    assert added(server.http) == 1
    away.rename(server.repository)
    server.wait_for(lambda: "can be read again" in server.output(), "the recovery")


def test_external_weights_can_be_overwritten_in_place(launch, tmp_path):
    size = 1 << 16
    x, y = (Port(name, "FP32", [size]) for name in "XY")
    model = onnx.load_from_string(graph([x], [y], "Y = Add(X, W)"))
    model.graph.initializer.append(numpy_helper.from_array(np.ones(size, np.float32), "W"))
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, location="weights.bin")
    server = launch([Model("m", None, {f"1/{path.name}": path.read_bytes() for path in tmp_path.iterdir()})], *EXPLICIT)

    def last():
        return server.http.infer("m", {"X": f32([0] * size)})["Y"][-1]

    with (server.repository / "m/1/weights.bin").open("wb") as weights:
        assert last() == 1
        weights.write(np.full(size, 2, np.float32).tobytes())
    assert last() == 1
    ok(server.post("/v2/repository/models/m/load"))
    assert last() == 2


def test_named_versions_share_the_traffic(launch, protocol):
    config = parameter("version.stable", 1) + parameter("version.canary", 2) + parameter("traffic", "stable=3,canary=1")
    server = launch([offset("m", {1: 1, 2: 2}, config=config)])
    client = server.clients[protocol]

    assert [added(client, model_version=name) for name in ("stable", "canary")] == [1, 2]
    assert server.ready("m/versions/canary") and "no effect" not in server.output()
    results = [client.infer("m", ZERO) for _ in range(40)]
    assert all(result["Y"] == [int(result.version)] for result in results)
    assert 9 <= sum(result.version == "2" for result in results) <= 11


def test_on_demand_loads_for_the_first_request_and_makes_room(launch, protocol):
    models = [offset(name, {1: k}) for k, name in enumerate("abc")]
    server = launch([*models, corrupt()], "--model-control-mode=on-demand", "--model-memory-budget=2.5MiB")

    def loaded():
        return [row["name"] for row in ok(server.post("/v2/repository/index", {"ready": True}))]

    assert loaded() == [] and server.ready("a")
    assert [added(server.clients[protocol], name) for name in "abc"] == [0, 1, 2]
    assert loaded() == ["b", "c"] and 'model "a": unloaded to make room for "c"' in server.output()
    refused(server.get("/v2/models/corrupt"), (400, 404), "failed to load")
    assert server.get("/v2/health/ready").ok


def test_sigterm_after_a_failed_load_exits_cleanly(launch):
    server = launch([offset("m", {1: 1})], *EXPLICIT)
    corrupt().write(server.repository)
    refused(server.post("/v2/repository/models/corrupt/load"), 400, "corrupt")
    server.terminate()
    assert server.process.wait(30) == 0
