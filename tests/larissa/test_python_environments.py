"""Which Python a model gets, and the package that runs a model with no server."""

import os
import shutil
import subprocess
import sys
import tarfile
import venv
from pathlib import Path

import numpy as np
import pytest

from harness.client import i32
from harness.models import python_model
from harness.python import DECOUPLED, X, Y, scripted

ROOT = Path(__file__).parents[2]
MARKED = "import marker; return reply(marker.N)"


def make_environment(folder, number):
    """Has the module `marker`, and borrows this environment's NumPy."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "marker.py").write_text(f"N = {number}")
    (packages / "borrowed.pth").write_text(str(Path(np.__file__).parents[1]))
    return folder


def naming(name, path):
    return scripted(
        name, MARKED, config=f'parameters {{ key: "EXECUTION_ENV_PATH" value {{ string_value: "{path}" }} }}'
    )


def test_a_model_brings_a_folder_an_archive_or_a_virtual_environment(launch, tmp_path, monkeypatch):
    monkeypatch.setenv("LARISSA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    with tarfile.open(tmp_path / "env.tar.gz", "w:gz") as archive:
        archive.add(make_environment(tmp_path / "packed", 1), ".")
    packed = {"env.tar.gz": (tmp_path / "env.tar.gz").read_bytes()}
    models = [naming(name, "$$TRITON_MODEL_DIRECTORY/env.tar.gz").with_files(packed) for name in ("packed", "twin")]
    models += [naming("folder", make_environment(tmp_path / "folder", 2))]
    models += [scripted(name, MARKED) for name in ("hidden", "shown", "plain")]
    default = make_environment(tmp_path / "default", 5)
    server = launch(models, "--model-control-mode=on-demand", f"--python={default}")
    make_environment(server.repository / "hidden/.venv", 3)
    make_environment(server.repository / "shown/1/venv", 4)
    assert [server.http.infer(model.name, {"X": i32([0])})["Y"][0] for model in models] == [1, 1, 2, 3, 4, 5]
    assert server.output().count("unpacking") == 1
    compiled = [
        any(folder.rglob("marker.*.pyc")) for folder in (default, tmp_path / "folder", server.repository / "hidden")
    ]
    assert compiled == [True, True, False]


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_requirements_are_installed_once_and_only_when_asked(larissa, tmp_path, installer):
    model = scripted("m", methods="import six").with_files({"requirements.txt": "\ufeffsix==1.16.0\r\n\r\n"})
    model.files["1/model.py"] += "\nimport six; assert six.__version__ == '1.16.0'"
    model.write(tmp_path / "models")
    tools = tmp_path / "tools"
    tools.mkdir()
    if installer == "uv":
        (tools / "uv").symlink_to(shutil.which("uv"))
    variables = {"LARISSA_CACHE_DIR": str(tmp_path / "cache"), "LARISSA_PYTHON": sys.executable, "PATH": str(tools)}
    index = subprocess.run(
        [sys.executable, "-m", "pip", "config", "get", "global.index-url"], capture_output=True, text=True
    )
    if url := os.environ.get("PIP_INDEX_URL") or index.stdout.strip():
        variables["UV_DEFAULT_INDEX"] = url

    def check(*flags, **options):
        result = larissa("check", tmp_path / "models", *flags, **options, **variables)
        return result.returncode, result.stdout + result.stderr

    assert check()[0] == 1
    assert "the server is offline" in check("--install-requirements", "--offline")[1]
    # On a busy machine, pip takes over a minute.
    status, output = check("--install-requirements", timeout=300)
    assert status == 0, output
    (settings,) = (tmp_path / "cache").rglob("pyvenv.cfg")
    assert ("uv =" in settings.read_text()) == (installer == "uv")
    assert check("--install-requirements", "--offline")[0] == 0


def test_what_is_missing_comes_with_its_fix(larissa, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    lacking = scripted("m", methods="import nothing_such")
    cases = [
        (scripted("m"), ["--python=/no/python"], ["/no/python", "name one with --python"]),
        (scripted("m"), [f"--python={tmp_path}/bare"], ["no module 'numpy'", "-m pip install numpy"]),
        (lacking, [], ["no module 'nothing_such'", "-m pip install", 'model.py", line 19']),
        (lacking.with_files({"1/requirements.txt": "x"}), [], ["pass --install-requirements"]),
        (naming("m", "/no/env.tar.gz"), [], ["config.pbtxt:", "/no/env.tar.gz", "remove this parameter"]),
        (naming("m", "$$TRITON_MODEL_DIRECTORY/config.pbtxt"), [], ["cannot unpack", "a .tar.gz"]),
    ]
    for number, (model, flags, expected) in enumerate(cases):
        model.write(tmp_path / str(number))
        result = larissa("check", tmp_path / str(number), *flags, LARISSA_CACHE_DIR=str(tmp_path / "cache"))
        output = result.stdout + result.stderr
        assert result.returncode == 1 and all(text in output for text in expected), output


USERS_TEST = """
import sys, pytest, numpy as np
from triton_python_backend_utils import TritonModelException
from triton_python_backend_utils.testing import Model

def test_example():
    with Model(ROOT + "/examples/python-models/words") as model:
        assert model.infer({"text": [["two words"], [""]]})["count"].tolist() == [[2], [0]]
        with pytest.raises(TritonModelException, match="FP64, but the config says TYPE_STRING"):
            model.infer({"text": np.ones((1, 1))})

def test_stand_ins_and_parameters():
    with Model("caller", models={"other": lambda inputs: {"Y": inputs["X"] * 2}}) as model:
        assert model.infer({"X": [1, 2]})["Y"].tolist() == [2, 4]
        assert model.config["parameters"] == {"k": {"string_value": "a#b"}}
    with Model("caller") as model, pytest.raises(TritonModelException, match="no model 'other'"):
        model.infer({"X": [1]})

def test_streams_and_errors():
    with Model("repeater") as model:
        responses = model.stream({"X": [4, 5, -1]})
        assert [next(responses)["Y"][0], next(responses)["Y"][0]] == [4, 5]
        with pytest.raises(TritonModelException, match="ran dry"):
            next(responses)
"""


def test_the_package_installs_with_pip_and_runs_models_under_pytest(tmp_path):
    parameter = "parameters: [{ key: 'k', value: { string_value: \"a#\" 'b' } }] # said twice"
    caller = scripted("caller", "return call('other', x).exec()", config=parameter)
    caller.with_config("\ufeff" + caller.config.replace("\n", "\r\n")).write(tmp_path)
    python_model("repeater", [X], [Y], config=DECOUPLED).write(tmp_path)
    (tmp_path / "test_mine.py").write_text(f"ROOT = {str(ROOT)!r}\n{USERS_TEST}")
    package = ROOT / "crates/larissa-backend-python/python"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", tmp_path / "site", package]
    subprocess.run(pip, check=True)
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    result = subprocess.run(
        [sys.executable, "-B", "-m", "pytest"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert "3 passed" in result.stdout and result.returncode == 0, result.stdout
    assert (tmp_path / "site/triton_python_backend_utils/py.typed").exists()
