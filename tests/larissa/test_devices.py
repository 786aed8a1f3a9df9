"""GPU models on a machine that has none, the GPU's code path on the CPU, and ONNX on a GPU where there is one."""

from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper
from tritonclient.utils import triton_to_np_dtype

from harness.client import f32, i32, strings
from harness.machine import HAS_GPU
from harness.models import ONNX_TYPES, Model, Port, add_sub, batch_probe, identity, lookup, onnx_model
from harness.server import ok

ON_GPU = "instance_group { kind: KIND_GPU count: 2 }"
HOLD = "dynamic_batching { max_queue_delay_microseconds: 25000000 }"

without_gpu = pytest.mark.skipif(HAS_GPU, reason="needs a machine with no GPU")


def passthrough():
    """A graph whose output is its input, so that the runtime hands back the staging buffer itself."""
    port = helper.make_tensor_value_info("X", TensorProto.FLOAT, ["n", "m"])
    opsets = [helper.make_opsetid("", 17)]
    model = helper.make_model(helper.make_graph([], "g", [port], [port]), opset_imports=opsets, ir_version=8)
    return Model("passthrough", None, {"1/model.onnx": model.SerializeToString()})


MIXED = [Port("FLAG", "BOOL", [1]), Port("TEXT", "BYTES", [1]), Port("WIDE", "FP64", [-1])]
MODELS = [
    *(identity(datatype, datatype) for datatype in ONNX_TYPES),
    add_sub(max_batch=3, config=HOLD),
    onnx_model(
        "mixed",
        MIXED,
        [Port(f"{port.name}2", port.datatype, port.dims) for port in MIXED],
        " ".join(f"{port.name}2 = Identity({port.name})" for port in MIXED),
        max_batch=2,
        config=HOLD,
    ),
    batch_probe("eager", "dynamic_batching {} instance_group { count: 2 }"),
    lookup(),
    passthrough(),
]


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def flags(request):
    """The same tests run through I/O binding on the CPU provider, and on a GPU."""
    return [f"--device={request.param}", "--backend-config=onnxruntime,io-binding=true"]


@pytest.mark.parametrize("datatype", ["BOOL", "UINT8", "INT32", "INT64", "FP16", "FP32", "FP64"])
def test_bound_tensors_of_each_type_and_size(server, datatype):
    for size in (0, 1, 300_001, 7):
        x = (np.arange(size) % 100).astype(triton_to_np_dtype(datatype))
        np.testing.assert_array_equal(server.grpc.infer(datatype, {"X": x}).arrays["Y"], x)


def test_a_batch_is_gathered_and_each_caller_gets_its_own_rows(server, pool):
    def call(i, outputs):
        return server.grpc.infer("add_sub", {"A": i32([[i] * 4]), "B": i32([[1] * 4])}, outputs)

    results = list(pool.map(call, [10, 20, 30], [["DIFF"], ["SUM"], ["DIFF", "SUM"]]))
    assert results == [{"DIFF": [[9] * 4]}, {"SUM": [[21] * 4]}, {"DIFF": [[29] * 4], "SUM": [[31] * 4]}]
    assert server.stats("add_sub")["execution_count"] == 1


def test_inputs_of_odd_sizes_and_strings_share_one_buffer(server, pool):
    sent = [
        {"FLAG": np.array([[i > 0]]), "TEXT": strings([[b"t" * i]]), "WIDE": np.full((1, 3), i / 3)} for i in (0, 5)
    ]
    for inputs, result in zip(sent, pool.map(lambda inputs: server.http.infer("mixed", inputs), sent), strict=True):
        assert result == {f"{name}2": array.tolist() for name, array in inputs.items()}


def test_answers_do_not_change_when_their_buffer_is_used_again(server, pool):
    sent = [np.full((1, 50_000), i, np.float32) for i in range(48)]
    for x, result in zip(sent, pool.map(lambda x: server.grpc.infer("passthrough", {"X": x}), sent), strict=True):
        np.testing.assert_array_equal(result.arrays["X"], x)
    results = pool.map(lambda i: server.grpc.infer("eager", {"X": i32([[i] * 2000])})["Y"], range(200))
    assert list(results) == [[[2 * i] * 2000] for i in range(200)]


@without_gpu
def test_a_bound_run_that_fails_leaves_the_instance_working(server):
    with server.http.fails("INTERNAL", "77"):
        server.http.infer("lookup", {"X": i32([77])})
    assert server.http.infer("lookup", {"X": i32([2])}) == {"Y": [30]}


@pytest.mark.gpu
def test_a_gpu_model_says_so_and_has_gpu_metrics(launch):
    server = launch([identity("m", config=ON_GPU)])
    assert server.http.infer("m", {"X": f32([1])}) == {"Y": [1]}
    assert "ready on cuda:0" in server.output() and server.metric("nv_gpu_memory_used_bytes") > 0


@without_gpu
@pytest.mark.parametrize("isolate", [[], ["--isolate"]], ids=["in_process", "isolated"])
def test_a_gpu_model_fails_with_the_reason_and_the_hint(launch, isolate):
    server = launch([identity("m", config=ON_GPU)], *isolate, wait=None)
    assert server.process.wait(60) == 1
    assert "no NVIDIA driver was found" in server.output() and "--device cpu" in server.output()


@without_gpu
def test_device_cpu_runs_a_gpu_repository(launch):
    server = launch([identity("m", config=ON_GPU)], "--device", "cpu")
    (group,) = ok(server.get("/v2/models/m/config"))["instance_group"]
    assert (group["kind"], group["count"]) == ("KIND_CPU", 2)
    assert server.http.infer("m", {"X": f32([1])}) == {"Y": [1]}
    assert server.metric("nv_gpu_memory_used_bytes") is None


@without_gpu
@pytest.mark.full
def test_with_the_cuda_runtime_and_no_driver_only_gpu_models_fail(launch, onnx_cuda_cache, monkeypatch):
    monkeypatch.setenv("LARISSA_CACHE_DIR", str(onnx_cuda_cache))
    server = launch(
        [identity("gpu", config=ON_GPU), identity("auto")], "--exit-on-error=false", "--offline", wait="live"
    )
    assert not server.ready("gpu") and "no NVIDIA driver was found (libcuda.so.1)" in server.output()
    assert server.http.infer("auto", {"X": f32([1])}) == {"Y": [1]}
    assert "onnx-cuda" in Path(f"/proc/{server.process.pid}/maps").read_text()
