"""TorchScript models through the server. These need `larissa install torch`, and torch and transformers in Python."""

import io
import re
import runpy
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import ml_dtypes
import numpy as np
import psutil
import pytest
from tritonclient.utils import triton_to_np_dtype

from harness.client import f32, i32, strings
from harness.models import Model, Port, pbtxt
from harness.server import ok, refused, tensor

pytestmark = [pytest.mark.full, pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:Converting a tensor")]

EXAMPLE = Path(__file__).parents[2] / "examples" / "roberta"
NUMBERS = ["BOOL", "FP16", "BF16", "FP32", "FP64", *(f"{u}INT{bits}" for u in ("", "U") for bits in (8, 16, 32, 64))]
FELL_BACK = "runs unoptimised from now on"
# Each of these keeps the optimiser away from the graph.
NO_OPTIMISER = {"DISABLE_OPTIMIZED_EXECUTION": "true", "ENABLE_JIT_PROFILING": "false", "ENABLE_JIT_EXECUTOR": "false"}
CALLS = 10


def saved(module):
    import torch

    file = io.BytesIO()
    torch.jit.save(module, file)
    return file.getvalue()


def floats(*names, dims=(-1,), extra=""):
    return [Port(name, "FP32", list(dims), extra) for name in names]


def served(name, file, inputs=(), outputs=(), max_batch=0, config="", **parameters):
    for key, value in parameters.items():
        config += f'\nparameters {{ key: "{key}" value {{ string_value: "{value}" }} }}'
    config += "" if "instance_group" in config else "\ninstance_group { kind: KIND_CPU }"
    return Model(name, pbtxt(name, 'backend: "pytorch"', inputs, outputs, max_batch, config), {"1/model.pt": file})


class Modules(NamedTuple):
    """The bytes of each model.pt by name, and the masked attention as PyTorch runs it."""

    files: dict
    attention: object


@pytest.fixture(scope="module")
def modules():
    import torch
    from torch import Tensor
    from torch.nn import Module

    class Arithmetic(Module):
        def forward(self, a, b):
            return a - b, a * b

    class Defaults(Module):
        def forward(self, x, bias: Tensor | None = None, scale: float = 2.0, shift: int = 0):
            return (x if bias is None else x + bias) * scale + shift

    class Dictionary(Module):
        def forward(self, features: dict[str, Tensor]):
            return {"sum": features["a"] + features["b"], "difference": features["a"] - features["b"]}

    class Containers(Module):
        def forward(self, pair: tuple[Tensor, Tensor], rest: list[Tensor]):
            return pair[0] - pair[1], [torch.cat(rest), rest[0]]

    class Echo(Module):
        def forward(self, tensors: list[Tensor]):
            return tensors

    class Words(Module):
        def forward(self, words: list[str]):
            return [word + "!" for word in words], [len(word) for word in words]

    class Plain(Module):
        def forward(self, word: str, flag: bool, flags: list[bool], numbers: list[int], weights: list[float]):
            return {"all": (word + "!", not flag, len(numbers), weights[0], flags, numbers, weights)}

    class Awkward(Module):
        def forward(self, x):
            nothing: Tensor | None = None
            return x.add_(1).t(), x[:1].expand(3, -1), x.to_sparse(), x.sum(), torch.complex(x, x), nothing

    class Edges(Module):
        def forward(self, edges, weights):
            if bool((weights < 0).any()):
                raise ValueError("a weight is negative")
            return edges + 1, weights * 2

    class Lookup(Module):
        def forward(self, x):
            return torch.tensor([10, 20, 30])[x.long()]

    class BatchSecond(Module):
        def forward(self, x):
            return x.unsqueeze(0).expand(81, -1, -1)

    class Unfusable(Module):
        """Works until the optimiser sees it, which refuses a strict block that it has not fused."""

        def forward(self, x):
            x.add_(1)
            with torch.jit.strict_fusion():
                return torch.sort(x * 2)[0]

    class Counter(Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("calls", torch.zeros(1))

        def forward(self, x):
            return self.calls.add_(x)

    class Modes(Module):
        def __init__(self):
            super().__init__()
            self.dropout = torch.nn.Dropout(1.0)

        def forward(self, x):
            return self.dropout(x), torch.is_inference(x + 1), torch.is_grad_enabled()

    class Attention(Module):
        def __init__(self):
            super().__init__()
            self.table = torch.nn.Embedding(10, 8)

        def forward(self, ids, mask):
            hidden = self.table(ids)
            scores = hidden @ hidden.transpose(1, 2) / 8**0.5 + (1.0 - mask[:, None]) * torch.finfo(torch.float32).min
            return scores.softmax(-1) @ hidden

    scripted = [Arithmetic, Defaults, Dictionary, Containers, Echo, Words, Plain, Awkward, Lookup, BatchSecond]
    scripted += [Edges, Unfusable, Counter, Modes]
    files = {kind.__name__: saved(torch.jit.script(kind())) for kind in scripted}
    attention = Attention().requires_grad_(False)
    files["Attention"] = saved(torch.jit.trace(attention, (torch.zeros(2, 6, dtype=torch.int32), torch.ones(2, 6))))
    for name, content in {"weights": attention.state_dict(), "pickled": torch.nn.Linear(1, 1)}.items():
        file = io.BytesIO()
        torch.save(content, file)
        files[name] = file.getvalue()
    return Modules(files, lambda ids, mask: attention(torch.tensor(ids), torch.tensor(mask)).numpy())


@pytest.fixture(scope="module")
def files(modules):
    return modules.files


@pytest.fixture
def serve(launch):
    """Each test has a server of its own, since a worker for every model at once would take gigabytes."""
    return lambda *models: launch(models)


@pytest.fixture
def refusal(launch):
    """What the server logs about a model that fails to load."""

    def log(model):
        server = launch([model], "--exit-on-error=false", wait="live")
        server.wait_for(lambda: re.search(rf"{model.name} +- +failed", server.output()), "the load to fail")
        assert not server.ready(model.name)
        return server.output()

    return log


def ports(server, model):
    metadata = ok(server.get(f"/v2/models/{model}"))
    return [(port["name"], port["datatype"], port["shape"]) for port in metadata["inputs"] + metadata["outputs"]]


def test_inputs_go_by_argument_name_or_index_or_else_by_order(serve, files):
    server = serve(
        served("named", files["Arithmetic"], floats("b", "a"), floats("product__1", "difference__0")),
        served("indexed", files["Arithmetic"], floats("IN__1", "IN__0"), floats("OUT__0")),
        served("ordered", files["Arithmetic"], floats("b", "other"), floats("first", "second")),
    )
    client = server.http
    seven, two = f32([7]), f32([2])
    assert client.infer("named", {"a": seven, "b": two}) == {"difference__0": [5], "product__1": [14]}
    assert server.grpc.infer("indexed", {"IN__0": seven, "IN__1": two}) == {"OUT__0": [5]}
    assert client.infer("ordered", {"b": seven, "other": two}) == {"first": [5], "second": [14]}
    assert 'their order decides: "b" is a, "other" is b' in server.output()


def test_arguments_that_are_left_out_take_their_defaults(serve, files):
    optional = [*floats("bias", extra="optional: true"), Port("shift", "INT32", [1], "optional: true")]
    client = serve(served("defaults", files["Defaults"], [*floats("x"), *optional], floats("y"))).http
    assert client.infer("defaults", {"x": f32([1])}) == {"y": [2]}
    assert client.infer("defaults", {"x": f32([1]), "bias": f32([10])}) == {"y": [22]}
    assert client.infer("defaults", {"x": f32([1]), "shift": i32([5])}) == {"y": [7]}


def test_dictionaries_go_by_key(serve, files):
    client = serve(
        served("dictionary", files["Dictionary"], floats("b", "a"), floats("difference", "sum", "typo"))
    ).http
    inputs = {"a": f32([7]), "b": f32([2])}
    assert client.infer("dictionary", inputs, ["difference", "sum"]) == {"difference": [5], "sum": [9]}
    with client.fails("INTERNAL", '"typo"', '["sum", "difference"]'):
        client.infer("dictionary", inputs)


@pytest.mark.parametrize("names", [["pair[0]", "pair[1]", "rest[0]", "rest[1]"], ["x__0", "x__1", "x__2", "x__3"]])
def test_tuples_and_lists_go_member_by_member(serve, files, names):
    client = serve(
        served("containers", files["Containers"], floats(*reversed(names)), floats("y__2", "y__1", "y__0"))
    ).http
    inputs = dict(zip(names, f32([[7], [2], [3], [4]]), strict=True))
    assert client.infer("containers", inputs) == {"y__0": [5], "y__1": [3, 4], "y__2": [3]}


def test_every_numeric_type_comes_back_as_it_went(serve, files):
    inputs, outputs = ([Port(f"{side}__{i}", kind, [-1]) for i, kind in enumerate(NUMBERS)] for side in "xy")
    server = serve(served("echo", files["Echo"], inputs, outputs))
    random = np.random.default_rng(0)
    sent = {}
    for port in inputs:
        dtype = np.dtype(ml_dtypes.bfloat16 if port.datatype == "BF16" else triton_to_np_dtype(port.datatype))
        sent[port.name] = random.integers(2 if dtype.kind == "b" else 256, size=5 * dtype.itemsize, dtype="u1").view(
            dtype
        )
    for client in server.clients.values():
        answer = client.infer("echo", sent).arrays
        assert [answer[port.name].tobytes() for port in outputs] == [array.tobytes() for array in sent.values()]


def test_strings_are_lists(serve, files):
    outputs = [Port("loud", "BYTES", [-1]), Port("lengths", "INT64", [-1])]
    server = serve(served("words", files["Words"], [Port("words", "BYTES", [-1])], outputs, max_batch=4))
    client = server.grpc
    answer = client.infer("words", {"words": strings([["a", ""], ["é", "bcd"]])})
    assert answer == {"loud": [[b"a!", b"!"], ["é!".encode(), b"bcd!"]], "lengths": [[1, 0], [2, 3]]}
    assert client.infer("words", {"words": strings([[]])}) == {"loud": [[]], "lengths": [[]]}
    for bad, culprit in ((b"\xff", "UTF-8"), (b"a\0b", "NUL")):
        with client.fails("INVALID_ARGUMENT", '"words"', culprit):
            client.infer("words", {"words": strings([[bad]])})


def test_numbers_and_lists_of_them_go_in_and_come_out(serve, files):
    kinds = {"word": "BYTES", "flag": "BOOL", "flags": "BOOL", "numbers": "INT32", "weights": "FP32"}
    server = serve(served("plain", files["Plain"], [Port(k, v, [2 if k[-1] == "s" else 1]) for k, v in kinds.items()]))
    sent = [strings(["a"]), np.array([True]), np.array([False, True]), i32([-1, 2]), f32([0.5, 4])]
    expected = [[b"a!"], [False], [2], [0.5], [False, True], [-1, 2], [0.5, 4]]
    answer = server.grpc.infer("plain", dict(zip(kinds, sent, strict=True)))
    assert answer == {f"all[{index}]": value for index, value in enumerate(expected)}


def test_views_are_sent_whole_and_what_cannot_be_sent_is_named(serve, files):
    outputs = [*floats("transposed", "expanded", "sparse", dims=[-1, -1]), *floats("scalar", "complex", "nothing")]
    client = serve(served("awkward", files["Awkward"], floats("x", dims=[2, 2]), outputs)).http
    inputs = {"x": f32([[0, 1], [2, 3]])}
    assert client.infer("awkward", inputs, ["transposed", "expanded", "sparse", "scalar"]) == {
        "transposed": [[1, 3], [2, 4]],
        "expanded": [[1, 2]] * 3,
        "sparse": [[1, 2], [3, 4]],
        "scalar": [10],
    }
    for name, culprit in (("complex", "ComplexFloat"), ("nothing", "None")):
        with client.fails("INTERNAL", f'"{name}"', culprit):
            client.infer("awkward", inputs, [name])


def test_empty_tensors_run_and_a_model_that_raises_fails_only_that_request(serve, files):
    inputs = [Port("edges", "INT64", [2, -1]), *floats("weights")]
    server = serve(served("edges", files["Edges"], inputs, [Port("y__0", "INT64", [2, -1]), *floats("y__1")]))
    for client in server.clients.values():
        with client.fails("INTERNAL", "ValueError: a weight is negative (test_torchscript.py, line "):
            client.infer("edges", {"edges": np.zeros((2, 1), np.int64), "weights": f32([-1])})
        answer = client.infer("edges", {"edges": np.zeros((2, 0), np.int64), "weights": f32([])}).arrays
        assert (answer["y__0"].shape, answer["y__1"].shape) == ((2, 0), (0,))
    assert FELL_BACK not in server.output()


def test_an_error_in_a_batch_is_short_and_reaches_only_its_caller(serve, files, pool):
    batching = "dynamic_batching { max_queue_delay_microseconds: 5000000 }"
    server = serve(served("lookup", files["Lookup"], [Port("x", "INT32", [1])], [Port("y", "INT64", [1])], 3, batching))
    good, bad, other = pool.map(lambda x: server.infer_json("lookup", tensor("x", "INT32", [1, 1], [x])), [0, 9, 2])
    assert [ok(response)["outputs"][0]["data"] for response in (good, other)] == [[10], [30]]
    refused(bad, 500, "index 9 is out of bounds")
    assert len(bad.text) < 250 and "/" not in bad.text


def test_failed_requests_do_not_pile_up_in_memory(serve, files):
    inputs = [Port("edges", "INT64", [2, -1]), *floats("weights")]
    server = serve(served("failing", files["Edges"], inputs, floats("y__1")))
    sent = {"edges": np.zeros((2, 0), np.int64), "weights": np.full(2**20, -1, np.float32)}

    def megabytes_after(count):
        for _ in range(count):
            with server.grpc.fails("INTERNAL", "negative"):
                server.grpc.infer("failing", sent)
        return worker(server).memory_info().rss / 2**20

    settled = megabytes_after(10)
    assert megabytes_after(30) - settled < 60


def test_a_batch_on_the_second_axis_is_an_error(serve, files):
    client = serve(
        served("second", files["BatchSecond"], floats("x", dims=[5]), floats("y", dims=[-1, 5]), max_batch=16)
    ).http
    with client.fails("INTERNAL", '"y"', "[81, 1, 5]", "batch size, 1"):
        client.infer("second", {"x": np.ones((1, 5), np.float32)})


def check_attention(client, name, modules, rows, length=6):
    ids = np.arange(rows * length, dtype=np.int32).reshape(rows, length) % 10
    mask = (ids < 4).astype(np.float32)
    (answer,) = client.infer(name, {"ids": ids, "mask": mask}).arrays.values()
    np.testing.assert_allclose(answer, modules.attention(ids, mask), atol=1e-5)


def test_a_mask_of_the_lowest_float_gives_the_same_answer_every_time(serve, modules):
    inputs = [Port("ids", "INT32", [-1]), *floats("mask")]
    client = serve(served("masked", modules.files["Attention"], inputs, floats("y", dims=[-1, 8]), max_batch=4)).http
    for _ in range(CALLS):
        check_attention(client, "masked", modules, rows=2)


def test_a_fault_in_the_optimiser_is_logged_and_never_reaches_a_caller(serve, files, pool):
    two = "instance_group { kind: KIND_CPU count: 2 }"
    server = serve(served("unfusable", files["Unfusable"], floats("x"), floats("y"), config=two))
    answers = pool.map(lambda _: server.http.infer("unfusable", {"x": f32([3, 1])}), range(4 * CALLS))
    assert list(answers) == [{"y": [4, 8]}] * 4 * CALLS
    assert server.output().count(FELL_BACK) == 1


@pytest.mark.parametrize("key", NO_OPTIMISER)
def test_the_optimiser_can_be_turned_off(serve, files, key):
    server = serve(served(key, files["Unfusable"], floats("x"), floats("y"), **{key: NO_OPTIMISER[key]}))
    assert [server.http.infer(key, {"x": f32([3, 1])}) for _ in range(CALLS)] == [{"y": [4, 8]}] * CALLS
    assert FELL_BACK not in server.output() and f'["{key}"] has no effect' not in server.output()


@pytest.mark.parametrize("inference", [True, False])
def test_a_model_runs_for_evaluation_without_gradients(serve, files, inference):
    outputs = [*floats("y"), Port("inference", "BOOL", [1]), Port("gradients", "BOOL", [1])]
    client = serve(
        served("modes", files["Modes"], floats("x"), outputs, **({} if inference else {"INFERENCE_MODE": "false"}))
    ).http
    assert client.infer("modes", {"x": f32([3])}) == {"y": [3], "inference": [inference], "gradients": [False]}


@pytest.mark.parametrize(("parameters", "count"), [({}, 3), ({"ENABLE_WEIGHT_SHARING": "false"}, 2)])
def test_instances_share_a_module_unless_told_not_to(serve, files, parameters, count):
    """Each instance warms up once, and the trial run that finds the output must leave no count behind."""
    config = """
        instance_group { kind: KIND_CPU count: 2 }
        model_warmup { name: "one" batch_size: 1
                       inputs { key: "x" value { data_type: TYPE_FP32 dims: [1] input_data_file: "one" } } }
    """
    model = served("counter", files["Counter"], floats("x", dims=[1]), config=config, **parameters)
    client = serve(model.with_files({"warmup/one": f32([1]).tobytes()})).http
    assert client.infer("counter", {"x": f32([1])}) == {"output__0": [count]}


def worker(server):
    (process,) = psutil.Process(server.process.pid).children()
    return process


def test_thread_counts_are_honoured(serve, files):
    def threads(count):
        counts = {"INTRA_OP_THREAD_COUNT": count, "INTER_OP_THREAD_COUNT": 1}
        server = serve(served("threads", files["Arithmetic"], floats("a", "b"), floats("y"), **counts))
        server.grpc.infer("threads", dict.fromkeys("ab", np.ones(2**20, np.float32)))
        return worker(server).num_threads()

    assert threads(1) + 5 <= threads(6)


def test_parameters_that_do_nothing_here_are_reported(serve, files):
    parameters = {
        "DISABLE_CUDNN": "true",
        "ENABLE_CACHE_CLEANING": "true",
        "ENABLE_TENSOR_FUSER": "true",
        "NUM_THREADS": "1",
    }
    server = serve(served("ignored", files["Arithmetic"], floats("a", "b"), floats("y"), **parameters))
    assert all(f'parameters["{key}"] has no effect' in server.output() for key in parameters)


def test_a_traced_model_needs_no_config(serve, modules):
    file = modules.files["Attention"]
    server = serve(Model("bare", None, {"1/model.pt": file}), served("batching", file, max_batch=4))
    expected = [("ids", "INT32", [2, 6]), ("mask", "FP32", [2, 6]), ("output__0", "FP32", [2, 6, 8])]
    assert ports(server, "bare") == expected
    check_attention(server.http, "bare", modules, rows=2)
    assert ports(server, "batching") == [(name, kind, [-1, *shape[1:]]) for name, kind, shape in expected]
    check_attention(server.http, "batching", modules, rows=3)


def test_outputs_are_found_by_a_trial_run(serve, files):
    server = serve(served("tried", files["Dictionary"], floats("a", "b", dims=[-1, 2])))
    assert ports(server, "tried") == [(name, "FP32", [-1, 2]) for name in ("a", "b", "sum", "difference")]
    assert ok(server.get("/v2/models/tried/config"))["max_batch_size"] == 0
    assert server.http.infer("tried", {"a": f32([[7, 8]]), "b": f32([[2, 1]])}) == {
        "sum": [[9, 9]],
        "difference": [[5, 7]],
    }


def test_a_scripted_model_is_offered_a_config_that_works(serve, refusal, files):
    model = Model("scripted", None, {"1/model.pt": files["Defaults"]})
    log = refusal(model)
    assert "forward(x: Tensor, bias: Optional[Tensor] = None" in log
    offered = dict.fromkeys(re.findall(r"(?:backend:|input \{) .*", log))
    client = serve(model.with_config("\n".join(offered))).http
    assert client.infer("scripted", {"x": f32([1, 2]), "scale": np.array([3.0])}) == {"output__0": [3, 6]}


@pytest.mark.parametrize(
    ("file", "inputs", "outputs", "parameters", "culprits"),
    [
        ("weights", floats("x"), floats("y"), {}, ["state dict", "torch.jit.trace"]),
        ("pickled", floats("x"), floats("y"), {}, ["pickled by torch.save", "torch.jit.script"]),
        ("Arithmetic", floats("a"), floats("y"), {}, ["needs an input for b: Tensor"]),
        ("Arithmetic", floats("a", "b"), floats("y__2"), {}, ["config.pbtxt:5", '"y__2" is at position 2']),
        ("Lookup", [Port("x", "BYTES", [1])], floats("y"), {}, ["TYPE_STRING", "List[str]"]),
        ("Lookup", floats("x"), floats("y"), {"INFERENCE_MODE": "maybe"}, ["INFERENCE_MODE", "true or false"]),
    ],
    ids=["state dict", "pickled module", "missing input", "output index", "string tensor", "parameter"],
)
def test_a_model_that_cannot_work_says_why_at_load(refusal, files, file, inputs, outputs, parameters, culprits):
    log = refusal(served("broken", files[file], inputs, outputs, **parameters))
    assert all(culprit in log for culprit in culprits), log


def test_a_gpu_model_never_runs_on_the_cpu(refusal, files):
    absent = "instance_group { kind: KIND_GPU gpus: [99] }"
    assert "--device cpu" in refusal(served("gpu", files["Lookup"], floats("x"), floats("y"), config=absent))


def test_the_roberta_example_matches_pytorch(serve, tmp_path):
    import torch
    from transformers import AutoTokenizer

    script = runpy.run_path(str(EXAMPLE / "export.py"), run_name="export")
    model = script["Classifier"]()
    script["export"](model, tmp_path)
    config = (EXAMPLE / "models" / "roberta" / "config.pbtxt").read_text()
    server = serve(Model("roberta", config, {"1/model.pt": (tmp_path / "1" / "model.pt").read_bytes()}))
    client = server.http

    phrases = ["A fine film.", "The service was slow, and the soup cold.", "No", "¿Qué hora es?", "It rained. "]
    sentences = [phrase * repeats for phrase in phrases for repeats in (1, 3, 10, 30, 300)]
    tokenizer = AutoTokenizer.from_pretrained(script["CHECKPOINT"])
    tokens = tokenizer(sentences, padding="max_length", truncation=True, max_length=script["LENGTH"])
    pairs = [(i32([ids]), i32([mask])) for ids, mask in zip(tokens["input_ids"], tokens["attention_mask"], strict=True)]
    with torch.inference_mode():
        expected = [model(*map(torch.from_numpy, pair)).numpy() for pair in pairs]
    assert np.ptp(expected, axis=0).min() > 1e-2, "the answers must differ by far more than the tolerance"

    for call in range(100):
        binary, case = call % 2 == 1, call % len(pairs)
        inputs = [
            client.api.InferInput(f"input__{index}", [1, 256], "INT32").set_data_from_numpy(array, binary_data=binary)
            for index, array in enumerate(pairs[case])
        ]
        answer = client.infer("roberta", inputs, [client.api.InferRequestedOutput("output__0", binary_data=binary)])
        np.testing.assert_allclose(answer.arrays["output__0"], expected[case], atol=1e-5)
    assert FELL_BACK not in server.output()

    command = [sys.executable, EXAMPLE / "client.py", sentences[0], f"--url={server.address['http']}"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    np.testing.assert_allclose(f32(printed.strip("[]\n").split()), expected[0][0], atol=1e-5)
