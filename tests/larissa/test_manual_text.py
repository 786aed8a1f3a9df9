"""Links lead somewhere, configs parse, and the config reference agrees with the server."""

import json
import os
from urllib.parse import unquote, urlsplit

import pytest

from harness.models import Model, read_model
from manual import schema
from manual.pages import ROOT, all_pages, anchors, blocks, links

CONFIGS = [
    block
    for page in all_pages()
    for block in blocks(page)
    if block.language in ("pbtxt", "protobuf") and "..." not in block.text
]

TENSORS = {
    "Input": 'name: "measurements" data_type: TYPE_FP32 dims: 4',
    "Output": 'name: "species" data_type: TYPE_FP32 dims: 3',
}
STEP = """model_name: "iris" model_version: -1
input_map { key: "measurements" value: "measurements" } output_map { key: "species" value: "species" }"""
# What else each message needs, for a config to be valid with one more field in it.
NEEDED = {
    **TENSORS,
    "State": 'input_name: "before" output_name: "after" data_type: TYPE_FP32 dims: 1',
    "EnsembleStep": STEP,
}


def leads_somewhere(page, link):
    address = urlsplit(link)
    if address.scheme:
        return True
    target = os.path.normpath(os.path.join(os.path.dirname(page), unquote(address.path))) if address.path else page
    if target.startswith("..") or not (ROOT / target).exists():
        return False
    target = f"{target}/README.md" if (ROOT / target).is_dir() else target
    return not address.fragment or (target.endswith(".md") and address.fragment in anchors(target))


def test_every_link_leads_somewhere():
    found = [(page, link) for page in all_pages() for link in links(page)]
    assert ("README.md", "LICENSE") in found
    broken = [f"{page}: {link}" for page, link in found if not leads_somewhere(page, link)]
    assert not broken, "\n".join(broken)


def test_the_readme_lists_every_page():
    assert [page for page in all_pages() if page.startswith("docs/") and page not in links("README.md")] == []


@pytest.mark.parametrize("block", CONFIGS, ids=str)
def test_a_config_parses_and_breaks_no_rule(larissa, tmp_path, block):
    (tmp_path / "config.pbtxt").write_text(block.text)
    result = larissa("config", tmp_path / "config.pbtxt")
    assert (result.returncode, result.stderr) == (0, "")


def test_the_reference_has_every_field_and_no_other():
    rows = list(schema.documented())
    assert [paths for paths, _ in rows if not any(map(schema.steps, paths))] == []
    assert {result for _, result in rows} == {"Honoured", "Reported", "Refused"}
    listed = {step for paths, _ in rows for path in paths for step in schema.steps(path) or []}
    assert {(message, field) for message, fields in schema.MESSAGES.items() for field in fields} - listed == set()


def model_that_sets(path):
    config = f"max_batch_size: 4 {schema.setting(path, NEEDED)}"
    for kind, fields in TENSORS.items():
        config += "" if path.startswith(f"{kind.lower()}.") else f" {kind.lower()} {{ {fields} }}"
    if path.startswith("ensemble_scheduling."):
        return Model(path, config if ".step." in path else config.replace("{", f"{{ step {{ {STEP} }}", 1))
    return Model(path, config, {"1/model.onnx": (ROOT / "examples/models/iris/1/model.onnx").read_bytes()})


@pytest.mark.parametrize(
    ("result", "severity", "words"),
    [("Reported", "warning", "has no effect"), ("Refused", "error", "is not supported")],
)
def test_a_field_has_the_result_that_the_reference_gives(larissa, tmp_path, result, severity, words):
    paths = [path for paths, given in schema.documented() if given == result for path in paths]
    for model in [read_model(ROOT / "examples/models/iris"), *map(model_that_sets, paths)]:
        model.write(tmp_path)
    findings = json.loads(larissa("check", "--json", tmp_path).stdout)["findings"]
    told = {it["model"] for it in findings if it["severity"] == severity and words in it["message"]}
    assert told == set(paths), [it for it in findings if it["model"] not in told]
