"""The command line: flags, variables, start-up output and shutdown."""

import contextlib
import json
import os
import re
import socket
import subprocess

import pytest
import requests

from harness.client import HOST, TIMEOUT, i32
from harness.models import corrupt, offset
from harness.server import free_port, ok, refused

GOOD = offset("good", {1: 1})
ANY_PORTS = ["--http-port=0", "--grpc-port=0", "--metrics-port=0"]


@pytest.fixture
def repository(tmp_path):
    GOOD.write(tmp_path / "models")
    return str(tmp_path / "models")


@contextlib.contextmanager
def serving(*words, **variables):
    """Yields the HTTP address that the server prints, and a list that gets all its output once it has stopped."""
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env={**os.environ, **variables}) as process:
        try:
            lines = []
            while not (found := re.match(r"HTTP +(\S+)", lines[-1] if lines else "")):
                lines.append(process.stdout.readline())
                assert lines[-1], "".join(lines)
            yield found[1], lines
        finally:
            process.terminate()
        lines += process.stdout.readlines()


def get(url):
    with requests.Session() as session:
        session.trust_env = False
        return ok(session.get(url, timeout=TIMEOUT))


def test_a_plain_repository_is_served_on_loopback_and_says_so(command, repository):
    with serving(*command, repository, *ANY_PORTS) as (url, lines):
        assert url.startswith("http://127.0.0.1:")
        assert get(f"{url}/models/good")["versions"] == ["1"]
    assert lines[:2] == ["MODEL  VERSION  STATUS\n", "good   1        ready on cpu\n"]
    assert "--host 0.0.0.0" in lines[-1]


def test_variables_stand_in_for_flags_and_flags_win(command, repository):
    port = free_port()
    variables = {
        "LARISSA_MODEL_REPOSITORY": repository,
        "LARISSA_HTTP_PORT": str(port),
        "LARISSA_ALLOW_GRPC": "false",
        "LARISSA_ID": "loses",
        "LARISSA_GRPC_PORT": "tcp://10.0.0.1:8001",
    }
    with serving(*command, "--id=first", "--id", "wins", "--metrics-port=0", **variables) as (url, lines):
        assert url == f"http://127.0.0.1:{port}/v2" and get(url)["name"] == "wins"
    assert not any(line.startswith("gRPC") for line in lines)


def test_under_tritons_name_it_takes_tritons_defaults(command, tmp_path):
    (tmp_path / "tritonserver").symlink_to(os.path.abspath(command[0]))
    (tmp_path / "empty").mkdir()
    with serving(tmp_path / "tritonserver", f"--model-reposit={tmp_path / 'empty'}", *ANY_PORTS) as (url, _):
        assert url.startswith("http://0.0.0.0:")
        assert get(url.replace("0.0.0.0", HOST))["name"] == "triton"


@pytest.mark.parametrize(
    "flag, message",
    [
        ("--allow-sagemaker=true", "--allow-sagemaker cannot be honoured"),
        ("--grpc-use-ssl", "needs --grpc-server-cert and --grpc-server-key"),
        ("--grpc-use-ssl-mutual=1", "needs --grpc-server-cert and --grpc-server-key"),
        ("--http-prot=1", "--http-port"),
        ("--load-model=god", 'did you mean "good"?'),
        ("--http-restricted-api=metadat:key=hunter2", 'no API category "metadat"'),
        ("--http-restricted-api=key=hunter2", "expected API"),
        ("--backend-config=default-max-batch-size=x", "default-max-batch-size cannot be"),
    ],
)
def test_flags_that_stop_the_start(larissa, repository, flag, message):
    result = larissa("serve", repository, *ANY_PORTS, flag)
    assert result.returncode > 0 and message in result.stderr and "hunter2" not in result.stderr


def test_flags_that_cannot_apply_get_a_warning(launch):
    flags = ["--buffer-manager-thread-count=2", "--backend-config=tensorflow,version=2", "--grpc-use-ssl=false"]
    warnings = [line for line in launch([GOOD], *flags).output().splitlines() if " WARN " in line]
    assert len(warnings) == 2
    assert "--buffer-manager-thread-count has no effect" in warnings[0] and "tensorflow,version" in warnings[1]


def test_load_model_chooses_and_a_folder_that_is_no_version_is_reported(launch):
    models = [GOOD.with_files({"model/model.onnx": "junk"}), corrupt()]
    server = launch(models, "--model-control-mode=explicit", "--load-model=good")
    assert ok(server.get("/v2/models/good"))["versions"] == ["1"]
    refused(server.get("/v2/models/corrupt"), 404)
    assert 'folder "model" is not a version' in server.output()


def test_the_table_gives_the_reason_for_a_failure(launch):
    server = launch([GOOD, offset("typo", {1: 1}, config="max_batchsize: 1")], "--exit-on-error=false", wait="live")
    assert re.search(r"typo +- +failed\n.*config.pbtxt:6:1: .*\n.*\n.*\^\n.*`max_batch_size`", server.output())


def test_every_restricted_category_guards_its_calls(launch):
    rule = "health,metadata,inference,model-config,statistics:key=secret"
    server = launch([GOOD], f"--http-restricted-api={rule}", f"--grpc-restricted-protocol={rule}", wait=None)
    server.wait_for(lambda: server.listens("http") and server.listens("grpc"), "the ports")
    calls = ["get_server_metadata", "get_inference_statistics", "get_model_metadata", "get_model_config", "infer"]
    for client, header, status in ((server.http, "key", "403"), (server.grpc, "triton-grpc-protocol-key", "DENIED")):
        for call, arguments in zip(calls, [(), (), ("good",), ("good",), ("good", {"X": i32([1])})], strict=True):
            with pytest.raises(Exception, match=status):
                getattr(client, call)(*arguments, headers={header: "secre"})
            assert getattr(client, call)(*arguments, headers={header: "secret"})
    for path in ("health/live", "health/ready", "models/good/ready"):
        refused(server.get(f"/v2/{path}"), 403)
    with server.grpc.fails("PERMISSION_DENIED"):
        server.grpc.is_server_live()
    with server.grpc.stream() as stream:
        assert stream.receive_error().status() == "StatusCode.PERMISSION_DENIED"


def test_a_port_in_use_is_named(larissa, repository):
    with socket.create_server((HOST, 0)) as taken:
        port = taken.getsockname()[1]
        result = larissa("serve", repository, *ANY_PORTS, f"--grpc-port={port}")
    assert result.returncode == 1 and f"cannot serve gRPC on {HOST}:{port}" in result.stderr


def test_idle_connections_do_not_hold_up_the_exit(launch):
    server = launch([GOOD], "--exit-timeout-secs=20")
    with contextlib.ExitStack() as stack:
        for port in server.ports.values():
            stack.enter_context(socket.create_connection((HOST, port)))
        stack.enter_context(socket.create_connection((HOST, server.ports["http"]))).sendall(b"GET /v2 HT")
        assert stack.enter_context(server.grpc.connect()).is_server_live()
        stream = stack.enter_context(server.grpc.stream())
        stream.send("good", {"X": i32([0])})
        assert stream.receive() == {"Y": [1]}
        server.process.terminate()
        assert server.process.wait(60) == 0
        assert stream.receive_error().status() == "StatusCode.UNAVAILABLE"


def test_work_that_outlasts_the_exit_timeout_exits_with_1(launch):
    server = launch([GOOD], "--exit-timeout-secs=1")
    with socket.create_connection((HOST, server.ports["http"]), TIMEOUT) as stalled:
        stalled.sendall(b"POST /v2/models/good/infer HTTP/1.1\r\ncontent-length: 9\r\nexpect: 100-continue\r\n\r\n")
        assert stalled.recv(100).startswith(b"HTTP/1.1 100")
        server.terminate()
        assert server.process.wait(60) == 1


def test_offline_without_the_runtime_gives_the_command(larissa, repository, tmp_path):
    result = larissa("serve", repository, "--offline", *ANY_PORTS, LARISSA_CACHE_DIR=str(tmp_path), ORT_DYLIB_PATH="")
    assert result.returncode == 1 and "larissa install onnx" in result.stdout


def test_ort_dylib_path_is_used(larissa, command, repository, tmp_path):
    library = larissa("install", "onnx").stdout.split(" is at ")[1].strip()
    words = [*command, repository, "--offline", *ANY_PORTS]
    with serving(*words, LARISSA_CACHE_DIR=str(tmp_path), ORT_DYLIB_PATH=library) as (url, _):
        assert get(f"{url}/models/good/ready")["ready"]
    result = larissa(*words[1:], ORT_DYLIB_PATH=str(tmp_path / "absent.so"))
    assert result.returncode == 1 and "cannot load ONNX Runtime from" in result.stdout and "absent.so" in result.stdout


def test_config_prints_a_parse_or_an_error(larissa, tmp_path):
    file = tmp_path / "config.pbtxt"
    file.write_text("max_batch_size: 2 input [{ name: 'a' data_type: TYPE_FP32 dims: -1 }]")
    assert json.loads(larissa("config", file, "--json").stdout) == {
        "input": [{"data_type": "TYPE_FP32", "dims": ["-1"], "name": "a"}],
        "max_batch_size": 2,
    }
    assert larissa("config", file).stdout.startswith('max_batch_size: 2\ninput {\n  name: "a"\n')
    file.write_text("\nbakend: 'x'")
    result = larissa("config", file)
    assert (result.returncode, result.stdout) == (1, "")
    assert f"{file}:2:1" in result.stderr and "did you mean `backend`?" in result.stderr
    assert "model's folder" not in result.stderr
    (tmp_path / "net.xml").write_text("<net/>")
    assert "give the model's folder" in larissa("config", tmp_path / "net.xml").stderr


def test_start_up_says_where_the_docs_are(command, repository):
    with serving(*command, repository, "--http-port=0", "--allow-grpc=false", "--allow-metrics=false") as (url, lines):
        assert get(url.replace("/v2", "/openapi.json"))["paths"]
    assert f"Docs     {url.replace('/v2', '/docs')}\n" in lines


def test_completions_offer_no_hidden_command(larissa):
    commands = re.findall(r'needs_command" -f -a "(\w+)"', larissa("completions", "fish").stdout)
    assert "serve" in commands and "worker" not in commands
