"""Ensembles and their steps, in each way of loading models."""

from harness.client import i32
from harness.models import Port, corrupt, ensemble, identity, offset, step
from harness.server import ok

X, Y = (Port(name, "INT32", [-1]) for name in "XY")
ZERO = {"X": i32([0])}


def chain(name, first, second):
    """With no version folder, as it comes out of Git or a bucket."""
    steps = [step(first, {"X": "X"}, {"Y": "t"}), step(second, {"X": "t"}, {"Y": "Y"})]
    model = ensemble(name, [X], [Y], steps)
    model.files.clear()
    return model


def loaded(server):
    return [row["name"] for row in ok(server.post("/v2/repository/index", {"ready": True}))]


def test_check_names_both_steps_and_finds_ensembles_that_name_each_other(larissa, tmp_path):
    models = [offset("plus", {1: 1}), identity("floats"), corrupt(), chain("fine", "plus", "plus")]
    models += [chain("mixed", "plus", "floats"), chain("on_corrupt", "plus", "corrupt")]
    for model in [*models, chain("ping", "plus", "pong"), chain("pong", "plus", "ping")]:
        model.write(tmp_path)
    said = larissa("check", tmp_path).stdout
    assert 'ok: model "fine"' in said
    assert 'TYPE_INT32 as output "Y" of step 1 ("plus"), but TYPE_FP32 as input "X" of step 2 ("floats")' in said
    assert 'step 2: model "corrupt": it failed to load' in said
    assert "ping -> pong -> ping" in said


def test_polling_loads_an_ensemble_once_its_step_arrives(launch):
    server = launch([offset("plus", {1: 1})], "--model-control-mode=poll", "--repository-poll-secs=0.1")
    chain("e", "plus", "late").write(server.repository)
    server.wait_for(lambda: 'model "e" failed to load' in server.output(), "the failure")
    offset("late", {1: 10}).write(server.repository)
    server.wait_for(lambda: server.ready("e"), "the ensemble")
    offset("late", {2: 20}).write(server.repository)
    server.wait_for(lambda: server.http.infer("e", ZERO) == {"Y": [21]}, "the step's new version")


def test_steps_that_are_asked_for_or_shared_stay_loaded(launch):
    models = [*(offset(name, {1: 1}) for name in "abc"), chain("ab", "a", "b"), chain("bc", "b", "c")]
    server = launch(models, "--model-control-mode=explicit", "--load-model=ab")
    assert loaded(server) == ["a", "ab", "b"]
    for name in ("bc", "c"):
        server.http.load_model(name)
    server.http.unload_model("ab", unload_dependents=True)
    assert loaded(server) == ["b", "bc", "c"]
    server.http.unload_model("bc", unload_dependents=True)
    assert loaded(server) == ["c"]


def test_on_demand_brings_back_an_evicted_step(launch):
    models = [*(offset(name, {1: 1}) for name in "abcd"), chain("e", "a", "b")]
    server = launch(models, "--model-control-mode=on-demand", "--model-memory-budget=3.5MiB")
    for name, expected in [("e", 2), ("c", 1), ("e", 2), ("c", 1), ("d", 1), ("e", 2)]:
        assert server.http.infer(name, ZERO) == {"Y": [expected]}
    assert loaded(server) == ["a", "b", "e"]
