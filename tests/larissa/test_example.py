"""The model repository in examples/, which the README tells a new user to serve."""

from pathlib import Path

import pytest

from harness.models import read_model
from harness.server import ok, outputs_of, tensor

REPOSITORY = Path(__file__).parents[2] / "examples" / "models"

MODELS = [read_model(folder) for folder in REPOSITORY.iterdir() if folder.is_dir()]


@pytest.mark.parametrize(
    ("measurements", "species"),
    [([5.1, 3.5, 1.4, 0.2], "setosa"), ([5.7, 2.8, 4.1, 1.3], "versicolor"), ([6.3, 3.3, 6.0, 2.5], "virginica")],
)
def test_flower_is_named(server, measurements, species):
    wanted = [{"name": "species", "parameters": {"classification": 1}}]
    response = server.infer_json("iris", tensor("measurements", "FP32", [1, 4], measurements), outputs=wanted)
    (answer,) = outputs_of(response)["species"]["data"]
    probability, _, label = answer.split(":")
    assert label == species
    assert 0.8 < float(probability) <= 1


def test_dynamic_batching_is_on(server):
    assert "dynamic_batching" in ok(server.get("/v2/models/iris/config"))
