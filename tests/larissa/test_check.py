"""`larissa check`, and `larissa config` on a model."""

import json

import pytest

from harness.models import Model, Port, corrupt, identity, offset, onnx_model


@pytest.fixture
def check(larissa, tmp_path):
    def run(models, *flags):
        for model in models:
            model.write(tmp_path)
        return larissa("check", str(tmp_path), *flags)

    return run


def test_a_sound_repository_passes_with_its_notes(check):
    result = check([offset("a", {1: 1}).with_files({"007/model.onnx": ""}), identity("b", "BYTES", max_batch=4)])
    assert result.returncode == 0, result.stdout
    assert result.stdout.splitlines() == [
        'note: model "a": folder "007" is not a version, because its name starts with a zero',
        'ok: model "a"',
        'ok: model "b"',
    ]


def test_every_problem_of_every_model_is_found_in_one_run(check):
    many = """name: "other"
        max_batch_size: 4
        input { name: "X" data_type: TYPE_FP32 dims: [-1, 3] }
        output { name: "Y" data_type: TYPE_INT32 dims: [3] label_filename: "absent.txt" }"""
    table = "table = Constant<value = int32[0] {}>() Y = Gather(table, X)"
    models = [
        identity("many", dims=[3], max_batch=4).with_config(many),
        identity("syntax").with_config("max_batchsize: 1\ninput { dims: [1, x] }\nbackend: onnxruntime"),
        identity("idle", config='parameters { key: "treads" value { string_value: "1" } }'),
        Model("empty", 'backend: "onnxruntime"', {"1/model.onxx": ""}),
        onnx_model("fails", [Port("X", "INT32", [1])], [Port("Y", "INT32", [1])], table),
        corrupt(),
        identity("fine"),
    ]
    result = check(models, "--json")
    report = json.loads(result.stdout)

    assert result.returncode == 1 and not report["ok"]
    assert [model["name"] for model in report["models"] if model["ok"]] == ["fine"]
    expected = [
        ("many", 1, 'names the model "other", but its folder is "many"'),
        ("many", 3, "[-1, -1, 3] in the config, but [-1, 3] in the model"),
        ("many", 4, "TYPE_INT32 in the config, but TYPE_FP32 in the model"),
        ("many", 4, "absent.txt"),
        ("syntax", 1, "max_batch_size"),
        ("syntax", 2, "`x`"),
        ("syntax", 3, "onnxruntime"),
        ("idle", 6, "treads"),
        ("empty", None, "model.onnx"),
        ("fails", None, "a generated request (X [1]) failed"),
        ("corrupt", None, "version 1"),
    ]
    for model, line, text in expected:
        found = [f for f in report["findings"] if f["model"] == model and line in (None, f["line"])]
        assert any(text in f"{f['message']} {f['help']}" for f in found), (text, found)
    assert len(report["findings"]) == len(expected), report["findings"]


def test_the_batch_dimension_is_explained(check):
    model = identity("m", dims=[3], max_batch=4)
    result = check([model.with_config(model.config.replace("dims: [3]", "dims: [-1, 3]", 1))])
    assert result.returncode == 1
    assert "max_batch_size" in result.stdout and "write dims: [3]" in result.stdout


@pytest.mark.parametrize("name", ["absent", ""])
def test_a_path_with_no_model_fails(larissa, tmp_path, name):
    result = larissa("check", str(tmp_path / name))
    assert result.returncode == 1 and result.stdout.startswith("error: ")


def test_the_completed_config_is_one_that_passes(larissa, tmp_path):
    identity("m", "INT64", [3], max_batch=4).with_config(None).write(tmp_path)
    text = larissa("config", str(tmp_path / "m/1/model.onnx")).stdout
    (tmp_path / "m/config.pbtxt").write_text(text)

    config = json.loads(larissa("config", "--json", str(tmp_path / "m/config.pbtxt")).stdout)
    assert config["input"] == [{"name": "X", "data_type": "TYPE_INT64", "dims": ["3"]}]
    assert config["max_batch_size"] == 4 and "dynamic_batching" in config and "instance_group" not in config
    assert larissa("check", str(tmp_path)).stdout == 'ok: model "m"\n'
