"""Models that are not in Triton's layout, and configs with variables."""

import pytest

from harness.client import i32
from harness.models import Model, offset
from harness.server import ok

NET = offset("net", {1: 1}, max_batch=8)
FILE = NET.files["1/model.onnx"]


@pytest.mark.parametrize(
    ("files", "path", "names"),
    [
        (["net.onnx", "other.onnx"], "net.onnx", ["net"]),
        (["net.onnx", "other.onnx"], "", ["net", "other"]),
        (["net/model.onnx"], "net/", ["net"]),
        (["net/3/model.onnx"], "net", ["net"]),
        (["net/config.json", "net/onnx/model.onnx"], "net", ["net"]),
    ],
)
def test_a_layout_is_served_with_dynamic_batching(launch, tmp_path, files, path, names):
    Model("", None, {file: "{}" if file.endswith("json") else FILE for file in files}).write(tmp_path)
    server = launch([], f"{tmp_path}/{path}")
    assert [row["name"] for row in ok(server.post("/v2/repository/index"))] == names
    assert server.http.infer("net", {"X": i32([[1], [2]])}) == {"Y": [[2], [3]]}
    assert "dynamic_batching" in ok(server.get("/v2/models/net/config"))


def test_a_model_can_be_given_a_name(launch):
    server = launch([NET], "--model-name=chosen")
    assert server.http.infer("chosen", {"X": i32([[1]])}) == {"Y": [[2]]} and not server.ready("net")


def test_variables_come_from_the_flag_and_the_prefix_alone(launch, monkeypatch):
    monkeypatch.setenv("LARISSA_VAR_COUNT", "3")
    monkeypatch.setenv("LARISSA_VAR_BATCH", "2")
    monkeypatch.setenv("SECRET", "hunter2")
    config = """max_batch_size: ${BATCH}
        instance_group { count: ${COUNT} kind: KIND_CPU }
        dynamic_batching { max_queue_delay_microseconds: ${DELAY:-70} }
        parameters { key: "note" value { string_value: "${SECRET} of ${COUNT}" } }"""
    server = launch([NET.with_config(config)], "--set", "BATCH=16", "--set", "SPARE=1")
    served = ok(server.get("/v2/models/net/config"))
    assert (served["max_batch_size"], served["instance_group"][0]["count"]) == (16, 3)
    assert served["dynamic_batching"]["max_queue_delay_microseconds"] == 70
    assert served["parameters"]["note"]["string_value"] == "${SECRET} of 3"
    assert "the variable SPARE has no effect" in server.output()


def test_an_unset_variable_outside_a_string_is_named(larissa, tmp_path):
    NET.with_config("\nmax_batch_size: ${BATCH}").write(tmp_path)
    result = larissa("check", str(tmp_path), BATCH="4")
    assert result.returncode == 1 and "config.pbtxt:2:17" in result.stdout and "BATCH" in result.stdout
