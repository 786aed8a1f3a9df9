"""What Python models do wrong, under NumPy 1.26 and 2."""

import signal
import subprocess
import time

import numpy as np
import psutil
import pytest

from harness.client import i32, strings
from harness.models import Port, ensemble, python_model, step
from harness.processes import is_gone
from harness.python import DECOUPLED, X, Y, scripted
from harness.server import wait_until

STUNTS = """
if x[0] == 1: os._exit(0)
if x[0] == 2: import ctypes; ctypes.string_at(0)
if x[0] == 3: time.sleep(600)
if x[0] == 4: threading.Thread(target=time.sleep, args=(600,)).start(); sys.exit(3)
return reply(os.getpid())
"""
GATED = """
def initialize(self, args):
    while os.path.exists(args["model_repository"] + "/gate"): time.sleep(0.01)
"""


@pytest.fixture
def serve(launch, each_python):
    return lambda models, *flags, **options: launch(models, f"--python={each_python}", *flags, **options)


def y(server, model, *x):
    return server.http.infer(model, {"X": i32(x)})["Y"]


@pytest.mark.parametrize("stunt, why", [(1, "exit status: 0"), (2, "SIGSEGV"), (3, "in time"), (4, "exit status: 3")])
def test_a_dead_worker_fails_one_request_and_is_not_ready_until_it_is_back(serve, pool, stunt, why):
    server = serve([scripted("m", STUNTS, GATED)], "--worker-timeout-secs=2")
    (before,) = y(server, "m", 0)
    (server.repository / "m/gate").touch()
    with server.http.fails("INTERNAL", why):
        y(server, "m", stunt)
    assert not server.ready("m") and not server.get("/v2/health/ready").ok and not psutil.pid_exists(before)
    waiting = pool.submit(y, server, "m", 0)
    (server.repository / "m/gate").unlink()
    assert waiting.result() != [before] and server.ready("m")
    if stunt == 2:
        wait_until(lambda: 'model.py", line 19 in answer' in server.output(), "the place of the fault")


@pytest.mark.parametrize("count", [0, 3, 200_000])
def test_bytes_and_floats_echo_exactly(serve, count):
    ports = ([Port(f"{way}_B", "BYTES", [-1]), Port(f"{way}_F", "FP32", [-1])] for way in ("IN", "OUT"))
    server = serve([python_model("echo", *ports)])
    text = strings([b"", b"a\0", b"\0\xff" * count, "é".encode()])
    for seed in range(4):
        floats = np.random.default_rng(seed).integers(0, 2**32, count, np.uint32).view(np.float32)
        result = server.grpc.infer("echo", {"IN_B": text, "IN_F": floats}).arrays
        assert (result["OUT_B"].tolist(), result["OUT_F"].tobytes()) == (text.tolist(), floats.tobytes())


def test_a_broken_edit_leaves_the_old_version_and_its_fix_is_picked_up(serve):
    server = serve([scripted("m", "return reply(1)")], "--model-control-mode=poll")
    scripted("m", "return reply(1 1)").write(server.repository)
    wait_until(lambda: "SyntaxError" in server.output(), "the error")
    assert 'm/1/model.py", line 18' in server.output()
    assert y(server, "m", 0) == [1]
    scripted("m", "return reply(2)").write(server.repository)
    scripted("other").write(server.repository)
    wait_until(lambda: y(server, "m", 0) == [2] and server.ready("other"), "both changes", timeout=10)


def test_a_call_to_another_model_succeeds_during_shutdown(serve, pool, gate):
    # The sleep gives the server time to unload "a" too early.
    body = gate.before("time.sleep(1.5); return call('a', x).exec()")
    server = serve([scripted("a", "return reply(x + 1)"), scripted("b", body, "def finalize(self): print('bye')")])
    answer = pool.submit(y, server, "b", 4)
    gate.wait_for_workers(1)
    workers = psutil.Process(server.process.pid).children()
    for process in [server.process, *workers]:
        process.send_signal(signal.SIGTERM)
    wait_until(lambda: not server.listens("http"), "the port to close, which ends readiness")
    gate.open()
    assert answer.result() == [5] and server.process.wait(20) == 0
    assert not any(worker.is_running() for worker in workers) and 'model "b": bye' in server.output()


def test_no_worker_outlives_a_killed_server(serve, pool):
    server = serve([scripted("m", "print('busy'); 10**10**10")])
    pool.submit(y, server, "m", 0)
    wait_until(lambda: "busy" in server.output(), "the request to start")
    (worker,) = psutil.Process(server.process.pid).children()
    server.process.kill()
    wait_until(lambda: is_gone(worker), "the worker to end")


def test_a_fault_gives_the_caller_its_message_and_the_log_its_place(serve):
    faults = {
        "1 / 0": "ZeroDivisionError",
        "raise pb.TritonError('raised, not returned')": "raised, not returned",
        "return x": "not ndarray",
        "return None": "dropped the request",
        "return pb.InferenceResponse([x])": "must hold Tensor",
        "pb.Tensor('Y', np.ones(1, complex))": "complex128",
        "return reply(x, parameters={'k': float('nan')})": "parameter 'k'",
        "raise ValueError('lone \\ud800 half')": "lone ? half",
        "request.set_release_flags(pb.TRITONSERVER_REQUEST_RELEASE_RESCHEDULE)": "cannot be rescheduled",
    }
    body = "\n".join(f"if x[0] == {number}: {line}" for number, line in enumerate(faults))
    server = serve([scripted("m", f"{body}\nreturn reply(os.getpid())")])
    before = y(server, "m", -1)
    for number, message in enumerate(faults.values()):
        with server.http.fails("INTERNAL", message):
            y(server, "m", number)
    assert y(server, "m", -1) == before
    wait_until(lambda: 'm/1/model.py", line 18, in answer' in server.output(), "the traceback")
    wait_until(lambda: "line 26, in answer" in server.output(), "the last traceback")
    assert server.output().count("ZeroDivisionError") == 1


def test_an_exception_that_blames_the_caller_is_still_logged(launch):
    server = launch([scripted("m", "raise pb.TritonError('no' + ' good', pb.TritonError.INVALID_ARG)")])
    with server.http.fails("INVALID_ARGUMENT", "no good"):
        y(server, "m", 0)
    wait_until(lambda: "TritonError: no good" in server.output(), "the exception")


def test_a_chain_that_comes_back_to_a_model_is_an_error(launch):
    calls = {"self": "self", "a": "b", "b": "wrapped"}
    models = [scripted(name, f"return call({callee!r}, x).exec()") for name, callee in calls.items()]
    loader = scripted("loader", "pb.load_model('loader')")
    wrapped = ensemble("wrapped", [X], [Y], [step("a", {"X": "X"}, {"Y": "Y"})])
    server = launch([*models, loader, wrapped], "--model-control-mode=explicit", "--load-model=*")
    for model, cycle in [("self", "self -> self"), ("a", "b -> wrapped -> a -> b"), ("wrapped", "b -> wrapped -> a")]:
        with server.http.fails("INVALID_ARGUMENT", cycle):
            y(server, model, 1)
    with server.http.fails("INTERNAL", "loader -> loader"):
        y(server, "loader", 1)


def test_an_instance_that_cannot_restart_leaves_the_requests_to_the_others(launch):
    methods = "def initialize(self, args): assert not os.path.exists(args['model_repository'] + '/broken')"
    model = scripted("m", STUNTS, methods)
    server = launch([model.with_config(model.config.replace("kind:", "count: 2 kind:"))])
    (server.repository / "m/broken").touch()
    with server.http.fails("INTERNAL", "died"):
        y(server, "m", 1)
    wait_until(lambda: "a restart failed" in server.output(), "the restart")
    assert len({y(server, "m", 0)[0] for _ in range(20)}) == 1 and server.ready("m")


def test_is_ready_decides_readiness(launch):
    methods = """
    def is_ready(self):
        return not os.path.exists(pb.get_model_dir() + "/../down")
    """
    server = launch([scripted("m", methods=methods)])
    (server.repository / "m/down").touch()
    wait_until(lambda: not server.ready("m"), "the model to say so")
    (server.repository / "m/down").unlink()
    wait_until(lambda: server.ready("m"), "the model to recover")


def test_a_stream_that_outlasts_the_timeout_is_no_hang(launch):
    body = """
    sender = request.get_response_sender()
    for number in range(8):
        time.sleep(0.25)
        sender.send(reply(number))
    sender.send(flags=FINAL)
    """
    server = launch([scripted("m", body, config=DECOUPLED)], "--worker-timeout-secs=1")
    with server.grpc.stream() as stream:
        stream.send("m", {"X": i32([0])})
        assert [result["Y"] for result in stream.finish()] == [[number] for number in range(8)]


def test_a_breakpoint_is_skipped_or_waits_for_a_debugger(serve, command, pool):
    model = scripted("m", "y = x + 1\nbreakpoint()\nz = y\nreturn reply(z)")
    plain = serve([model])
    assert y(plain, "m", 1) == [2]
    wait_until(lambda: "model.py:19 is skipped; pass --debug-python" in plain.output(), "the advice")

    server = serve([model], "--debug-python", "--worker-timeout-secs=1")
    for count, typed in enumerate(["p y * 111\nn\n!y[0] = 7\nc\n", "p y * 111\n!y[0] = 7\n"], 1):
        answer = pool.submit(y, server, "m", 1)
        wait_until(lambda count=count: server.output().count("larissa attach") == count, "the breakpoint")
        time.sleep(1.2)
        attach = [command[0], "attach", server.output().rsplit("larissa attach ", 1)[1].split()[0]]
        session = subprocess.run(attach, input=typed, capture_output=True, text=True, timeout=30)
        assert "array([222]" in session.stdout and answer.result() == [7]
