"""The ONNX backend: kinds of model file, Triton's parameters, and what instances share."""

import os
import shutil

import numpy as np
import onnx
import psutil
import pytest
from onnx import TensorProto, helper, numpy_helper

from harness.client import f32
from harness.models import Model, identity
from harness.server import Server, ok

FLOAT = TensorProto.FLOAT


def build(nodes, inputs, outputs, weights=()):
    """`inputs` and `outputs` map the names of FP32 tensors to their shapes."""
    ports = ([helper.make_tensor_value_info(n, FLOAT, s) for n, s in side.items()] for side in (inputs, outputs))
    graph = helper.make_graph(nodes, "g", *ports, [numpy_helper.from_array(w, name) for name, w in weights])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def packed(name, model, config=None):
    return Model(name, config, {"1/model.onnx": model.SerializeToString()})


def linear(size):
    weights = [("W", 2 * np.eye(size, dtype=np.float32))]
    return build([helper.make_node("MatMul", ["X", "W"], ["Y"])], {"X": ["n", size]}, {"Y": ["n", size]}, weights)


def parameters(**values):
    return "".join(f'parameters {{ key: "{k}" value {{ string_value: "{v}" }} }}\n' for k, v in values.items())


ADD_BIAS = build([helper.make_node("Add", ["X", "B"], ["Y"])], {"X": [1], "B": [1]}, {"Y": [1]}, [("B", f32([5]))])
OPTIONAL_BIAS = """input [{ name: "X" data_type: TYPE_FP32 dims: 1 },
    { name: "B" data_type: TYPE_FP32 dims: 1 optional: true }]"""
TUNING = parameters(
    intra_op_thread_count=2,
    inter_op_thread_count=2,
    execution_mode=1,
    enable_mem_pattern=0,
    enable_mem_arena=1,
    **{"memory.enable_memory_arena_shrinkage": "cpu:0", "session.use_device_allocator_for_initializers": 1},
)
MODELS = [
    packed("exported", build([helper.make_node("Neg", ["input.1"], ["308"])], {"input.1": [2]}, {"308": [2]})),
    packed("passthrough", build([], {"X": ["n", "m"]}, {"X": ["n", "m"]})),
    packed("scalar", build([helper.make_node("Neg", ["X"], ["Y"])], {"X": []}, {"Y": []})),
    packed("biased", ADD_BIAS, OPTIONAL_BIAS),
    identity("tuned", config=TUNING + "optimization { graph { level: -1 } }"),
    identity("no_arena", config=parameters(enable_mem_arena=0)),
    identity("misspelt", config=parameters(intra_op_threads=1) + "optimization { cuda { graphs: true } }"),
]


def threads_of(server):
    return psutil.Process(server.process.pid).num_threads()


def test_names_that_exporters_make(client):
    assert client.infer("exported", {"input.1": f32([1, 2])}, ["308"]) == {"308": [-1, -2]}


def test_an_output_that_is_also_an_input(client, pool):
    sent = [np.full((1, 50_000), i, np.float32) for i in range(16)]
    for x, result in zip(sent, pool.map(lambda x: client.infer("passthrough", {"X": x}), sent), strict=True):
        np.testing.assert_array_equal(result.arrays["X"], x)


def test_scalars_are_served_as_one_element(client):
    assert client.infer("scalar", {"X": f32([3])}) == {"Y": [-3]}


def test_a_weight_can_be_an_optional_input(client):
    assert client.infer("biased", {"X": f32([1])}) == {"Y": [6]}
    assert client.infer("biased", {"X": f32([1]), "B": f32([2])}) == {"Y": [3]}


def test_tritons_parameters_are_honoured_and_others_reported(server):
    for model in ("tuned", "no_arena", "misspelt"):
        assert server.http.infer(model, {"X": f32([1] * 5000)}) == {"Y": [1] * 5000}
    ignored = [line for line in server.output().splitlines() if "has no effect" in line]
    assert len(ignored) == 2 and all("misspelt/config.pbtxt:" in line for line in ignored)
    assert "intra_op_threads" in ignored[0] and "optimization.cuda" in ignored[1]


@pytest.mark.parametrize("arena", [0, 1])
def test_shrinking_an_arena_that_is_not_there_is_reported_and_fails_no_request(launch, arena):
    config = parameters(enable_mem_arena=arena, **{"memory.enable_memory_arena_shrinkage": "cpu:0;gpu:0"})
    server = launch([identity("m", config=config)], "--device=cpu")
    assert server.http.infer("m", {"X": f32([1])}) == {"Y": [1]}
    assert '"gpu:0" in memory.enable_memory_arena_shrinkage has no effect' in server.output()


@pytest.mark.parametrize("binding", ["false", "true"])
def test_strings_that_are_empty_absent_or_not_text(launch, binding):
    server = launch([identity("m", "BYTES")], f"--backend-config=onnxruntime,io-binding={binding}")
    for sent in ([], [b""], [b"a\0b", b"", b"\xff"]):
        assert server.grpc.infer("m", {"X": np.array(sent, object)}).arrays["Y"].tolist() == sent


def test_a_bad_parameter_is_shown_at_its_line(launch):
    server = launch([identity("m", config=parameters(intra_op_thread_count="many"))], wait=None)
    assert server.process.wait(60) == 1
    assert 'config.pbtxt:6:12: parameter "intra_op_thread_count" cannot be "many"' in server.output()


def test_thread_counts_are_per_instance(launch):
    def threads(count):
        config = parameters(intra_op_thread_count=count) + "instance_group { count: 2 }"
        return threads_of(launch([identity("m", config=config)], "--model-load-thread-count=1"))

    assert threads(4) - threads(1) == 2 * 3


@pytest.mark.parametrize("folder", ["1", "1/model.onnx"])
def test_external_data(launch, tmp_path, folder):
    onnx.save(linear(64), tmp_path / "model.onnx", save_as_external_data=True, location="weights.bin")
    files = {f"{folder}/{path.name}": path.read_bytes() for path in tmp_path.iterdir()}
    assert len(files) == 2
    assert launch([Model("m", None, files)]).http.infer("m", {"X": f32([[1] * 64])}) == {"Y": [[2] * 64]}


def test_a_weight_too_large_for_a_protobuf_is_served_from_its_file(launch, tmp_path):
    count = (1 << 29) + 1
    table = TensorProto(name="W", data_type=FLOAT, dims=[count], data_location=TensorProto.EXTERNAL)
    table.external_data.add(key="location", value="weights.bin")
    nodes = [
        helper.make_node("Cast", ["X"], ["I"], to=TensorProto.INT64),
        helper.make_node("Gather", ["W", "I"], ["Y"]),
    ]
    model = build(nodes, {"X": [1]}, {"Y": [1]})
    model.graph.initializer.append(table)
    packed("m", model).write(tmp_path)
    with open(tmp_path / "m/1/weights.bin", "wb") as sparse:
        sparse.seek(4 * (count - 1))
        sparse.write(f32([7]).tobytes())
    server = launch([], f"--model-repository={tmp_path}")
    assert server.http.infer("m", {"X": f32([-1])}) == {"Y": [7]}
    assert "stay mapped" in server.output()


def test_external_data_that_is_short_or_outside_the_folder_fails_the_model(larissa, tmp_path):
    model = linear(64)
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, location="weights.bin")
    weights = (tmp_path / "weights.bin").read_bytes()
    packed("short", model).with_files({"1/weights.bin": weights[:100]}).write(tmp_path / "models")
    model.graph.initializer[0].external_data[0].value = "../weights.bin"
    packed("outside", model).with_files({"weights.bin": weights, "1/notes.txt": ""}).write(tmp_path / "models")
    said = larissa("check", tmp_path / "models").stdout
    assert 'error: model "short"' in said and 'error: model "outside"' in said


def test_instances_share_their_weights(launch):
    model = linear(4096)

    def resident(count):
        server = launch([packed("m", model, f"instance_group {{ count: {count} }}")])
        return psutil.Process(server.process.pid).memory_info().rss

    assert resident(8) - resident(1) < model.ByteSize()


@pytest.mark.skipif(not shutil.which("taskset"), reason="needs taskset")
def test_threads_follow_the_processors_allowed(command, tmp_path):
    allowed = max(os.sched_getaffinity(0))
    packed("m", linear(256)).write(tmp_path / "models")
    server = Server(["taskset", "-c", str(allowed), *command], tmp_path, [])
    try:
        server.wait_for(lambda: server.listens("http"), "the port")
        assert server.http.infer("m", {"X": f32([[1] * 256])}) == {"Y": [[2] * 256]}
        assert ok(server.get("/v2/models/m/config"))["instance_group"][0]["count"] == 1
        threads = psutil.Process(server.process.pid).threads()
        assert len(threads) <= 3
        assert all(os.sched_getaffinity(thread.id) == {allowed} for thread in threads)
    finally:
        server.terminate()
        server.reap()
