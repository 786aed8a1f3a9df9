"""The parts of triton_python_backend_utils that the conformance cases leave out."""

import json

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness.client import i32
from harness.models import Model, Port, ensemble, offset, step
from harness.python import DECOUPLED, X, Y, scripted
from harness.server import events, ok, wait_until

ASYNC_STREAM = """
async def execute(self, requests):
    self.arrived = getattr(self, "arrived", 0) + 1
    while self.arrived % 2: await asyncio.sleep(0.01)
    (request,) = requests
    x = request.inputs()[0].as_numpy()
    request.get_response_sender().send((await call("plus", x).async_exec()))
    raise KeyError("late")
"""
ENDLESS = """
sender, sent = request.get_response_sender(), 0
while not sender.is_cancelled():
    sender.send(reply(np.full(x[0], sent))); sent += 1
    self.gauge.set(sent)
print("stopped after", sent)
sender.send(flags=FINAL)
"""
GAUGE = "def initialize(self, args): self.gauge = pb.MetricFamily('sent', '', pb.MetricFamily.GAUGE).Metric()"
READER = """
responses = call("endless", x).exec(decoupled=True)
first = [next(responses) for _ in range(100)][-1]
time.sleep(0.3)
if x[0] == 1:
    responses.cancel()
    assert list(responses)[-1].error().code() == pb.TritonError.CANCELLED
return reply(pb.get_output_tensor_by_name(first, "Y").as_numpy()[0])
"""
METRICS = """
histogram = pb.MetricFamily("sizes", "two\\nlines", pb.MetricFamily.HISTOGRAM).Metric({"who": 'a"b'}, [1, 5])
for value in x: histogram.observe(value)
gauge = pb.MetricFamily("level", "", pb.MetricFamily.GAUGE).Metric()
gauge.set(float("inf"))
refusals = 0
for name, labels in [("nv_inference_count", {}), ("a b", {}), ("level", {}), ("fine", {"1": ""})]:
    try: pb.MetricFamily(name, "", pb.MetricFamily.COUNTER).Metric(labels)
    except pb.TritonModelException: refusals += 1
return reply([refusals, gauge.value() > 1e308])
"""
COUNTER = """
if request.flags() & pb.TRITONSERVER_REQUEST_FLAG_SEQUENCE_START: self.total = 0
self.total += x[0]
return reply(self.total)
"""
SEQUENCE = """
for number, flags in enumerate([1, 0, 2]):
    response = call("counter", x[number : number + 1], correlation_id="mine", flags=flags).exec()
return response
"""
SPAWNER = """
import multiprocessing
from .tasks import double, ask
with multiprocessing.get_context("spawn").Pool(1) as spawned, multiprocessing.get_context("fork").Pool(1) as forked:
    return reply([*spawned.map(double, x), *forked.map(ask, x), pb.is_model_ready("plus")])
"""
TASKS = """
import triton_python_backend_utils as pb
def double(x): return pb.Tensor("x", x).as_numpy() * 2
def ask(x):
    try: pb.is_model_ready("plus")
    except pb.TritonModelException: return -1
"""
CROWD = """
async def execute(self, requests):
    import resource
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    responses = await asyncio.gather(*(call("plus", np.full(5000, n, np.int32)).async_exec() for n in range(400)))
    return [reply([response.output_tensors()[0].as_numpy()[-1] for response in responses])]
"""
MODELS = [
    scripted("spawner", SPAWNER).with_files({"1/tasks.py": TASKS}),
    scripted("crowd", methods=CROWD),
    scripted("hundred", "for n in range(100): request.get_response_sender().send(reply(n))", config=DECOUPLED),
    scripted("zipper", "return reply(len(list(zip(*[call('hundred', x).exec(True) for _ in 'ab']))))"),
    scripted("reuser", "a = np.array([b'1'], object); t = pb.Tensor('t', a); a[0] = 2; return reply(t.as_numpy())"),
    offset("plus", {1: 1}),
    scripted("async_stream", methods=ASYNC_STREAM, config=DECOUPLED),
    scripted("endless", ENDLESS, GAUGE, DECOUPLED),
    scripted("forgetful", "request.get_response_sender().send(reply(x))", config=DECOUPLED),
    scripted("reader", READER),
    scripted("metrics", METRICS),
    scripted("counter", COUNTER, config="sequence_batching {}"),
    scripted("sequence", SEQUENCE),
    scripted("large", "x += 1; self.kept = getattr(self, 'kept', x); return call('plus', self.kept).exec()"),
    scripted("slow", "time.sleep(1.5); return reply(x)"),
    scripted("sender", "request.get_response_sender().send(reply(x, parameters={'k': 'v'}), FINAL)"),
    scripted("prints", "print('one\\n2026 ERROR two'); os.system('echo three >&2'); return reply(x)"),
    scripted("relative", "from .parts import N; import parts; return reply([N, parts.N])").with_files(
        {"1/parts.py": "N = 6"}
    ),
]


def y(server, model, *x):
    return server.grpc.infer(model, {"X": i32(x)})["Y"]


def test_a_decoupled_coroutine_lets_the_next_request_in_and_fails_after_its_responses(server, pool):
    def ask(x):
        return events(server.post("/v2/models/async_stream/generate_stream", {"X": [x]}))

    for x, (first, last) in zip((1, 5), pool.map(ask, (1, 5)), strict=True):
        assert first["Y"] == x + 1 and "KeyError: 'late'" in last["error"]


@pytest.mark.parametrize("size, most", [(1, 100 + 4096 + 32), (300_000, 100 + 56 + 4)], ids=["cancelled", "dropped"])
def test_a_caller_holds_a_stream_back_and_leaving_stops_it(server, size, most):
    before = server.output().count("stopped after")
    assert y(server, "reader", size) == [99]
    wait_until(lambda: server.output().count("stopped after") > before, "the model to stop")
    assert 100 <= server.metric("sent") <= most + 2


def test_a_model_may_have_child_processes(server):
    assert y(server, "spawner", 4) == [8, -1, 1]


def test_hundreds_of_large_calls_need_few_descriptors(server):
    assert y(server, "crowd", 0) == list(range(1, 401))


def test_two_streams_from_one_instance_can_be_read_in_step(server):
    assert y(server, "zipper", 0) == [101]


def test_text_is_taken_when_its_tensor_is_made(server):
    assert y(server, "reuser", 0) == [1]


def test_a_dropped_sender_ends_its_stream(server):
    assert [event["Y"] for event in events(server.post("/v2/models/forgetful/generate_stream", {"X": [3]}))] == [3]


def test_a_stream_does_not_wait_behind_an_ordinary_request(server):
    with server.grpc.stream() as stream:
        stream.send("slow", {"X": i32([1])})
        stream.send("forgetful", {"X": i32([2])})
        assert [result["Y"] for result in stream.finish()] == [[2], [1]]


def test_metrics_are_valid_prometheus_and_cannot_spoil_the_scrape(server):
    assert y(server, "metrics", 1, 2, 9) == [4, 1]
    families = {family.name: family for family in text_string_to_metric_families(server.scrape().text)}
    sizes = families["sizes"]
    assert (sizes.documentation, sizes.samples[0].labels) == ("two\nlines", {"who": 'a"b', "le": "1"})
    assert [sample.value for sample in sizes.samples] == [1, 2, 3, 12, 3]
    assert families["level"].samples[0].value == float("inf")


def test_calls_can_form_a_sequence(server):
    assert y(server, "sequence", 1, 2, 3) == [6]


def test_a_large_input_can_be_changed_kept_and_passed_on(server):
    for start in range(4):
        x = np.arange(start, start + 100_000, dtype=np.int32)
        assert np.array_equal(server.grpc.infer("large", {"X": x}).arrays["Y"], np.arange(2, 100_002))


def test_a_plain_model_may_use_its_sender_and_set_parameters(server):
    body = ok(server.infer_json("sender", {"name": "X", "datatype": "INT32", "shape": [1], "data": [4]}))
    assert (body["outputs"][0]["data"], body["parameters"]) == ([4], {"k": "v"})


def test_prints_are_logged_under_the_models_name(server):
    y(server, "prints", 0)
    wait_until(lambda: 'model "prints": three' in server.output(), "the child's line")
    assert 'model "prints": one\n' in server.output() and 'model "prints": 2026 ERROR two' in server.output()


def test_relative_and_plain_imports_leave_no_bytecode(server):
    assert y(server, "relative", 0) == [6, 6]
    assert not list(server.repository.rglob("__pycache__"))


@pytest.mark.parametrize("datatype, data", [("BF16", [1.5, -2.0]), ("FP16", [1.5, -2.0]), ("INT64", [3, 2**60])])
def test_dlpack_keeps_the_type(launch, each_python, datatype, data):
    methods = """
    def execute(self, requests):
        twice = pb.Tensor.from_dlpack("Y", pb.Tensor.from_dlpack("Y", requests[0].inputs()[0].to_dlpack()))
        return [pb.InferenceResponse([twice])]
    """
    model = scripted("m", methods=methods, inputs=[Port("X", datatype, [2])], outputs=[Port("Y", datatype, [2])])
    server = launch([model], f"--python={each_python}")
    (output,) = ok(server.infer_json("m", {"name": "X", "datatype": datatype, "shape": [2], "data": data}))["outputs"]
    assert (output["datatype"], output["data"]) == (datatype, data)


def test_an_ensemble_passes_on_an_output_that_lacks_its_batch_dimension(launch):
    flat = scripted("flat")
    flat = flat.with_config(flat.config.replace("max_batch_size: 0", "max_batch_size: 8"))
    server = launch([flat, ensemble("outer", [X], [Y], [step("flat", {"X": "X"}, {"Y": "Y"})], max_batch=8)])
    assert y(server, "outer", [1], [2], [3]) == y(server, "flat", [1], [2], [3]) == [1, 2, 3]
    assert "ready on \n" not in server.output()


def test_each_instance_is_a_process(launch, pool, gate):
    model = scripted("m", gate.before("return reply(os.getpid())"))
    server = launch([model.with_config(model.config.replace("kind:", "count: 3 kind:"))])
    answers = pool.map(lambda x: y(server, "m", x), range(9))
    gate.wait_for_workers(3)
    gate.open()
    assert len({pid for (pid,) in answers}) == 3


def test_a_model_loads_another_from_files_while_it_loads_itself_and_unloads_it(launch):
    inner = scripted("inner", "return reply(-x)")
    ports = {
        side: [{"name": name, "data_type": "TYPE_INT32", "dims": [-1]}]
        for side, name in [("input", "X"), ("output", "Y")]
    }
    config, files = json.dumps({"backend": "python", **ports}), {"file:1/model.py": inner.files["1/model.py"].encode()}
    methods = f"def initialize(self, args): pb.load_model('inner', {config!r}, {files!r})"
    outer = scripted("outer", "response = call('inner', x).exec(); pb.unload_model('inner'); return response", methods)
    server = launch([outer], "--model-control-mode=explicit", "--load-model=outer", "--model-load-thread-count=1")
    assert y(server, "outer", 2) == [-2] and not server.ready("inner")


def test_a_call_loads_its_model_on_demand(launch):
    server = launch(
        [scripted("a", "return call('plus', x).exec()"), offset("plus", {1: 1})], "--model-control-mode=on-demand"
    )
    assert y(server, "a", 1) == [2]


def test_a_load_on_demand_holds_up_only_the_calls_to_that_model_and_keeps_their_order(launch):
    gated = """
    def initialize(self, args):
        self.seen = []
        while not os.path.exists(args["model_repository"] + "/../caller/open"): time.sleep(0.01)
    """
    slow = scripted("slow", "self.seen.append(x[0]); return reply(self.seen)", gated)
    body = """
    held = [call("slow", x + number).exec(decoupled=True) for number in range(5)]
    assert not call("plus", x).exec().has_error()
    open(pb.get_model_dir() + "/../open", "w").close()
    return next(held[-1])
    """
    models = [scripted("caller", body), slow, offset("plus", {1: 1})]
    server = launch(models, "--model-control-mode=on-demand", "--worker-timeout-secs=30")
    assert y(server, "plus", 0) == [1]
    assert y(server, "caller", 0) == [0, 1, 2, 3, 4]


def test_a_backend_written_in_python_serves_models_that_have_no_code(launch, tmp_path):
    methods = "def initialize(self, args): self.n = int(open(pb.get_model_dir() + '/n').read())"
    model = scripted("m", "return reply(x * self.n)", methods)
    Model("times", None, {"model.py": model.files["1/model.py"]}).write(tmp_path)
    bare = Model("m", model.config.replace('"python"', '"times"'), {"1/n": "3"})
    assert y(launch([bare], f"--backend-directory={tmp_path}"), "m", 2) == [6]


def test_a_config_that_contradicts_the_model_is_refused(larissa, tmp_path):
    methods = """
    @staticmethod
    def auto_complete_config(config):
        config.add_input({"name": "X", "data_type": "TYPE_FP32", "dims": [-1]})
        return config
    """
    scripted("m", methods=methods).write(tmp_path)
    result = larissa("check", tmp_path)
    assert result.returncode == 1 and "TYPE_INT32, but the model says TYPE_FP32" in result.stdout + result.stderr
    assert larissa("check", tmp_path, "--disable-auto-complete-config").returncode == 0
