import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

sys.dont_write_bytecode = True
for key in [key for key in os.environ if key.lower().endswith("_proxy")]:
    del os.environ[key]  # KServe's clients would send loopback traffic through it

import httpx  # noqa: E402
import pytest  # noqa: E402

from repository import write_repository  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--server", help="command that starts the server, or 'reference' for kserve.ModelServer")


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


def command(text):
    if text == "reference":
        return [sys.executable, str(Path(__file__).with_name("reference_server.py"))]
    argv = shlex.split(text or "")
    program = shutil.which(argv[0]) if argv else None
    if not program:
        pytest.exit("--server must be 'reference' or name a program that exists", returncode=4)
    return [os.path.abspath(program), *argv[1:]]


def is_up(url, grpc_port):
    try:
        socket.create_connection(("127.0.0.1", grpc_port), timeout=5).close()
        return all(httpx.get(f"{url}/v2/models/{name}/ready").is_success for name in ("affine", "compare", "words"))
    except (OSError, httpx.TransportError):
        return False


@pytest.fixture(scope="session")
def server(pytestconfig, tmp_path_factory):
    yield from serve(command(pytestconfig.getoption("--server")), tmp_path_factory.mktemp("kserve"))


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    yield from serve(command("reference"), tmp_path_factory.mktemp("reference"))


@pytest.fixture(scope="session")
def larissa(pytestconfig):
    if pytestconfig.getoption("--server") == "reference":
        pytest.skip("--server does not name the larissa program")
    return command(pytestconfig.getoption("--server"))[0]


def serve(program, root):
    write_repository(root / "models")
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(3)]
    ports = dict(zip(("http", "grpc", "metrics"), (s.getsockname()[1] for s in sockets), strict=True))
    for s in sockets:
        s.close()
    argv = program + ["--model-repository", str(root / "models")]
    for listener, port in ports.items():
        argv += [f"--{listener}-address", "127.0.0.1", f"--{listener}-port", str(port)]

    log = root / "server.log"
    with log.open("wb") as sink:
        process = subprocess.Popen(
            argv,
            cwd=root,
            env=dict(os.environ, ORT_DISABLE_TELEMETRY="1"),
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        url, deadline = f"http://127.0.0.1:{ports['http']}", time.monotonic() + 120
        while not is_up(url, ports["grpc"]):
            alive = process.poll() is None and time.monotonic() < deadline
            assert alive, "the server did not get ready:\n" + log.read_text(errors="replace")[-6000:]
            time.sleep(0.2)
        yield SimpleNamespace(url=url, grpc=f"127.0.0.1:{ports['grpc']}")
    finally:
        for signum in (signal.SIGTERM, signal.SIGKILL):
            try:
                os.killpg(process.pid, signum)
                process.wait(15)
            except (ProcessLookupError, subprocess.TimeoutExpired):
                pass
