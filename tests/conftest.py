"""Gives every test folder the harness's fixtures, and keeps the tests marked `full` behind --full."""

import os

pytest_plugins = ["harness.fixtures"]

# ONNX Runtime reads this when it is imported, so it is set before any test file loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests that download large files")


def pytest_collection_modifyitems(config, items):
    if config.getoption("full"):
        return
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("full")])
    items[:] = [item for item in items if not item.get_closest_marker("full")]
