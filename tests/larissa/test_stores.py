"""Serving from buckets, against an emulator of each cloud, and from the Hugging Face Hub."""

import os
import random
import subprocess
import uuid
from pathlib import Path

import numpy as np
import onnx
import pytest

from harness.client import i32
from harness.emulators import S3, Azure, Google, Relay
from harness.models import offset

POLL = ["--model-control-mode=poll", "--repository-poll-secs=1"]
CLOUDS = [S3, Google, pytest.param(Azure, marks=pytest.mark.full)]
# More than one range of a download.
LARGE = 20_000_000


@pytest.fixture(scope="module")
def start_emulator(caches, tmp_path_factory):
    tools = caches / "emulators"
    running = {}

    def start(kind):
        if kind not in running:
            running[kind] = kind(tools, tmp_path_factory.mktemp("emulator"))
        return running[kind]

    yield start
    for emulator in running.values():
        emulator.stop()


@pytest.fixture(scope="module")
def runtimes(command):
    said = subprocess.run([command[0], "install", "onnx"], capture_output=True, text=True, check=True).stdout
    library = Path(said.split(" is at ")[1].splitlines()[0])
    return next(folder for folder in library.parents if folder.name == "runtimes")


@pytest.fixture
def cache(runtimes, tmp_path, monkeypatch):
    """An empty cache with the usual runtimes, in an environment with none of the user's cloud settings."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "AZURE_", "GOOGLE_", "TRITON_", "LARISSA_STORE_")):
            monkeypatch.delenv(name)
    cache = tmp_path / "cache"
    cache.mkdir()
    (cache / "runtimes").symlink_to(runtimes)
    monkeypatch.setenv("LARISSA_CACHE_DIR", str(cache))
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, os.devnull)
    return cache


class Bucket:
    """A new bucket, which servers reach through a relay."""

    def __init__(self, emulator, launch):
        self.emulator, self.launch, self.name = emulator, launch, uuid.uuid4().hex
        emulator.create(self.name)
        self.relay = Relay(emulator.port)
        root, self.variables = emulator.access(self.name, self.relay.host)
        self.address = f"{root}/models"

    def put(self, key, data):
        self.emulator.put(self.name, key, data)

    def publish(self, version, k, padding=0):
        """Uploads a version of the model `m`, which adds k."""
        model = offset("m", {version: k})
        graph = onnx.load_from_string(model.files[f"{version}/model.onnx"])
        graph.doc_string = random.randbytes(padding // 2).hex()
        self.put(f"models/m/{version}/model.onnx", graph.SerializeToString())
        if version == 1:
            self.put("models/m/config.pbtxt", model.config.encode())

    def serve(self, *flags):
        return self.launch([], f"--model-repository={self.address}", *flags)


@pytest.fixture(params=CLOUDS)
def bucket(request, start_emulator, cache, launch, monkeypatch):
    """Holds version 1 of `m`, which adds 10."""
    bucket = Bucket(start_emulator(request.param), launch)
    for name, value in bucket.variables.items():
        monkeypatch.setenv(name, value)
    bucket.publish(1, 10)
    yield bucket
    bucket.relay.stop()


def added(server):
    return server.http.infer("m", {"X": i32([0])})["Y"][0]


def stop(server):
    server.terminate()
    server.reap()


def cached(cache, pattern):
    return list(cache.glob(f"stores/v1/*/{pattern}"))


def test_serves_the_models_under_the_path_and_no_others(bucket):
    for path, data in offset("other", {1: 1}).files.items():
        bucket.put(f"models2/other/{path}", data)
    server = bucket.serve()
    assert added(server) == 10
    assert not server.ready("other") and b"models2" not in bucket.relay.asked


def test_polling_picks_up_a_new_version_and_a_replaced_file(bucket, cache):
    server = bucket.serve(*POLL)
    bucket.publish(2, 20, LARGE)
    server.wait_for(lambda: added(server) == 20, "version 2")
    assert f"Downloading {bucket.address}/m/2/model.onnx (20.00 MB)" in server.output()
    bucket.publish(2, 30)
    server.wait_for(lambda: added(server) == 30, "the replaced file")
    server.wait_for(lambda: len(cached(cache, "blobs/*")) == 2, "the old files to leave the cache")


def test_an_outage_in_mid_download_leaves_the_old_version_serving(bucket):
    server = bucket.serve(*POLL)
    bucket.relay.allowance = LARGE // 10
    bucket.publish(2, 20, LARGE)

    def has_said_why():
        assert added(server) == 10
        lines = server.output().splitlines()
        return any("2/model.onnx" in line and f"connection to {bucket.relay.host}" in line for line in lines)

    server.wait_for(has_said_why, "the reason")
    assert server.ready("m") and not server.ready("m/versions/2")
    bucket.relay.restore()
    server.wait_for(lambda: added(server) == 20, "version 2")


def test_a_kill_in_mid_download_leaves_a_cache_that_works(bucket, cache):
    server = bucket.serve(*POLL)
    bucket.relay.allowance = LARGE // 10
    bucket.publish(2, 20, LARGE)
    server.wait_for(lambda: bucket.relay.down, "the download to stall")
    server.process.kill()
    server.reap()
    bucket.relay.restore()
    assert added(bucket.serve()) == 20
    assert cached(cache, "snapshots/*/partial/*") == []


def test_a_restart_and_a_second_server_download_nothing(bucket):
    bucket.publish(2, 20, LARGE)
    stop(bucket.serve())
    assert b"model.onnx" in bucket.relay.asked
    bucket.relay.asked.clear()
    for server in (bucket.serve(), bucket.serve()):
        assert added(server) == 20 and "Downloading" not in server.output()
    assert b"GET" in bucket.relay.asked
    assert b"model.onnx" not in bucket.relay.asked and b"config.pbtxt" not in bucket.relay.asked


def test_a_restart_while_the_store_is_down_serves_from_the_cache(bucket):
    stop(bucket.serve())
    bucket.publish(2, 20)
    bucket.relay.down = True
    server = bucket.serve(*POLL)
    assert added(server) == 10
    assert f"cannot list {bucket.address}" in server.output()
    bucket.relay.restore()
    server.wait_for(lambda: added(server) == 20, "version 2")


def test_offline_serves_from_the_cache_without_asking(bucket):
    stop(bucket.serve())
    bucket.relay.asked.clear()
    assert added(bucket.serve("--offline")) == 10
    assert bucket.relay.asked == b""


def test_offline_serves_from_a_cache_that_cannot_be_written(bucket, cache):
    stop(bucket.serve())
    # A folder in the lock's place stops even the superuser, unlike permissions.
    (lock,) = cached(cache, "lock")
    lock.unlink()
    lock.mkdir()
    assert added(bucket.serve("--offline")) == 10


def test_a_model_after_more_than_a_page_of_objects_is_found(bucket):
    for index in range(bucket.emulator.page_size + 50):
        bucket.put(f"models/m/1/{index}", b"x")
    bucket.publish(2, 20)
    assert added(bucket.serve()) == 20


def test_odd_names_stay_in_the_cache_and_do_not_stop_the_rest(bucket, cache, tmp_path):
    good = ["a b+c&d%2e#?.txt", "日本語"]
    bad = ["x//escaped", "escaped" + "n" * 300]
    if not isinstance(bucket.emulator, Azure):  # Azure turns a backslash into a slash.
        bad.append("x\\escaped")
    if not isinstance(bucket.emulator, Google):  # That emulator can hold neither `..` nor a folder marker.
        bad.append("../" * 9 + "escaped")
        bucket.put("models/m/1/", b"")
    for name in good + bad:
        bucket.put(f"models/m/1/{name}", name.encode())
    server = bucket.serve()
    assert added(server) == 10
    for name in good:
        assert [path.read_text() for path in cached(cache, "snapshots/*/files/m/1/*") if path.name == name] == [name]
    assert list(tmp_path.rglob("*escaped*")) == []
    assert server.output().count("Leaving out") == len(bad)


def test_a_missing_bucket_is_named(bucket, launch):
    address = bucket.address.replace(bucket.name, "absent")
    server = launch([], f"--model-repository={address}", wait=None)
    assert server.process.wait(60) != 0
    assert f"cannot list {address}" in server.output() and "404" in server.output()


@pytest.mark.full
@pytest.mark.parametrize("bucket", [Azure], indirect=True)
def test_azure_checks_keys_and_signatures(bucket, launch, monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_KEY", "d3Jvbmcga2V5")
    server = launch([], f"--model-repository={bucket.address}", wait=None)
    assert server.process.wait(60) != 0
    assert "403" in server.output() and "AZURE_STORAGE_KEY" in server.output()
    assert "d3Jvbmcga2V5" not in server.output()

    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT", "account")
    server = launch([], f"--model-repository=az://{bucket.name}/models?{bucket.emulator.signature('rl')}")
    assert added(server) == 10 and "sig=" not in server.output()


@pytest.mark.full
def test_serves_from_the_hub_and_again_offline(cache, launch, monkeypatch):
    ids = np.array([[101, 7592, 2088, 102]])
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    answers = []
    for offline in ("0", "1"):
        monkeypatch.setenv("HF_HUB_OFFLINE", offline)
        server = launch([], "hf://Xenova/all-MiniLM-L6-v2")
        answers.append(server.http.infer("all-MiniLM-L6-v2", inputs).arrays["last_hidden_state"])
        assert ("Downloading hf://" in server.output()) == (offline == "0")
        stop(server)
    assert answers[0].shape == (1, 4, 384) and answers[0].std() > 0.1
    np.testing.assert_array_equal(*answers)
