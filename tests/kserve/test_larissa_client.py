"""`larissa infer` against kserve.ModelServer."""

import json
import subprocess

import pytest


@pytest.fixture(params=["http", "grpc"])
def infer(request, larissa, reference):
    url = reference.url if request.param == "http" else f"grpc://{reference.grpc}"

    def run(*arguments):
        return subprocess.run([larissa, "infer", "--url", url, *arguments], capture_output=True, text=True, timeout=60)

    return run


def outputs(result):
    assert result.returncode == 0, result.stderr
    return {output["name"]: output["data"] for output in json.loads(result.stdout)["outputs"]}


def test_numbers(infer):
    assert outputs(infer("affine", "[1, 0, 0, 0]")) == {"y": [1.5, -1, 0]}
    compared = outputs(infer("compare", f"a=[{2**60 + 1}, -4]", "b=[2, 5]"))
    assert compared == {"difference": [2**60 - 1, -9], "greater": [True, False]}


def test_strings(infer):
    assert outputs(infer("words", '["안녕", "two words"]')) == {"same": ["안녕", "two words"]}


def test_errors_keep_the_servers_text(infer):
    result = infer("affine", "[[1, 2, 3]]")
    assert result.returncode == 1 and "invalid dimensions" in result.stderr


def test_classification_that_is_ignored_is_reported(infer):
    result = infer("affine", "[1, 0, 0, 0]", "--top=1")
    assert result.returncode == 1 and "ignored --top" in result.stderr
