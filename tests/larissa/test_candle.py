"""Hugging Face folders, served as they are by the Candle backend, against `transformers` on the same files."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pytest
from huggingface_hub import snapshot_download

from harness.models import Model
from harness.processes import thread_names

pytestmark = pytest.mark.full

TOLERANCE = 1e-3
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
ROBERTA = "FacebookAI/roberta-base"
XLM_ROBERTA = "FacebookAI/xlm-roberta-base"
VIT = "google/vit-base-patch16-224"
HIDDEN = "last_hidden_state"
SENTENCES = [
    ("The film was a delight from start to finish, and the cast had clearly enjoyed making it.", "Was it good?"),
    ("Dull.", "Is it?"),
    ("Der Zug nach München fällt heute leider aus.", "Où est le train ?"),
]


@dataclass
class Case:
    repository: str
    auto_class: str = "AutoModel"
    # If set, transformers loads the checkpoint with these options and saves it again, and that copy is served.
    resave: dict | None = None
    shard_size: str = "5GB"

    @property
    def output(self):
        return HIDDEN if self.auto_class == "AutoModel" else "logits"


SEQUENCES = "AutoModelForSequenceClassification"
CASES = {
    "bert": Case(MINILM),
    "bert-masked-lm-with-gamma-and-beta": Case("google-bert/bert-base-uncased"),
    "bert-classifier": Case("cross-encoder/ms-marco-MiniLM-L6-v2", SEQUENCES),
    "bert-fp16-sharded-gelu-new": Case(
        MINILM, resave={"dtype": "float16", "hidden_act": "gelu_new"}, shard_size="25MB"
    ),
    "bert-bf16-silu": Case(MINILM, resave={"dtype": "bfloat16", "hidden_act": "silu"}),
    "distilbert": Case("distilbert/distilbert-base-uncased"),
    "distilbert-classifier": Case("distilbert/distilbert-base-uncased-finetuned-sst-2-english", SEQUENCES),
    "roberta": Case(ROBERTA),
    "roberta-seeded-classifier": Case(ROBERTA, SEQUENCES, {"num_labels": 3}),
    "xlm-roberta": Case(XLM_ROBERTA),
    "xlm-roberta-seeded-classifier": Case(XLM_ROBERTA, SEQUENCES, {"num_labels": 3}),
    "vit": Case(VIT, resave={}),
    "vit-classifier": Case(VIT, "AutoModelForImageClassification"),
}


def download(repository):
    files = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json", "vocab.txt"]
    return Path(snapshot_download(repository, allow_patterns=files))


@dataclass
class LinkedModel(Model):
    """Its version folder links to the files of `source`, as a snapshot in the Hugging Face cache does."""

    source: Path | None = None

    def write(self, repository):
        super().write(repository)
        version = repository / self.name / "1"
        version.mkdir(parents=True)
        for file in self.source.iterdir():
            (version / file.name).symlink_to(file)


def checkpoint(case, scratch):
    import torch
    import transformers

    if case.resave is None:
        return download(case.repository)
    torch.manual_seed(0)
    model = getattr(transformers, case.auto_class).from_pretrained(download(case.repository), **case.resave)
    if case.auto_class == SEQUENCES:
        # A fresh head gives logits so small that a wrong pooler could pass.
        for weight in model.classifier.parameters():
            torch.nn.init.normal_(weight, std=0.1)
    model.save_pretrained(scratch, max_shard_size=case.shard_size)
    return scratch


def requests_for(case):
    """Pictures; or sentence pairs padded on each side, and one sentence with no optional input."""
    import transformers

    if case.repository == VIT:
        random = np.random.default_rng(0)
        tiles = random.uniform(-0.5, 0.5, (2, 3, 32, 8)).repeat(7, axis=2).repeat(28, axis=3)
        # On flat tiles with no grain, PyTorch's own FP32 is nearly 1e-3 from its FP64.
        return [{"pixel_values": (tiles + random.uniform(-0.5, 0.5, tiles.shape)).astype(np.float32)}]
    tokenizer = transformers.AutoTokenizer.from_pretrained(download(case.repository))
    options = {"padding": True, "return_tensors": "np", "return_token_type_ids": "distilbert" not in case.repository}
    batches = [dict(tokenizer(SENTENCES, padding_side=side, **options)) for side in ("right", "left")]
    return [*batches, {"input_ids": tokenizer(SENTENCES[0][0], return_tensors="np")["input_ids"]}]


def assert_matches(server, reference, inputs, output):
    """Returns the largest difference."""
    import torch

    with torch.inference_mode():
        expected = reference(**{name: torch.from_numpy(array) for name, array in inputs.items()})[output].numpy()
    served = server.grpc.infer("model", inputs).arrays
    assert list(served) == [output]
    np.testing.assert_allclose(served[output], expected, rtol=0, atol=TOLERANCE, equal_nan=False, strict=True)
    return np.abs(served[output] - expected).max()


@pytest.mark.parametrize("name", CASES)
def test_matches_transformers_with_no_config(launch, tmp_path, name):
    import transformers

    case = CASES[name]
    folder = checkpoint(case, tmp_path)
    reference = getattr(transformers, case.auto_class).from_pretrained(folder, dtype="float32")
    server = launch([LinkedModel("model", None, source=folder)])

    largest = max(assert_matches(server, reference, inputs, case.output) for inputs in requests_for(case))

    print(f"{name}: largest difference {largest:.1e}")
    # The larger copies are a gigabyte.
    for file in tmp_path.iterdir():
        file.unlink()


def test_the_longest_sequence_matches_and_one_token_more_is_refused(launch):
    import transformers

    server = launch([LinkedModel("model", 'backend: "candle"', source=download(ROBERTA))])
    tokenizer = transformers.AutoTokenizer.from_pretrained(download(ROBERTA))
    ids = tokenizer(" ".join(text for text, _ in SENTENCES * 30), return_tensors="np")["input_ids"]
    reference = transformers.AutoModel.from_pretrained(download(ROBERTA))

    largest = assert_matches(server, reference, {"input_ids": ids[:, :512]}, HIDDEN)

    print(f"roberta, 512 tokens: largest difference {largest:.1e}")
    for client in server.clients.values():
        with client.fails("INVALID_ARGUMENT", "input_ids", "513", "512"):
            client.infer("model", {"input_ids": ids[:, :513]})
        with client.fails("INVALID_ARGUMENT", "input_ids", "50265", "50264"):
            client.infer("model", {"input_ids": np.array([[0, 50265, 2]])})


def test_classes_are_labelled_from_config_json(launch):
    case = CASES["distilbert-classifier"]
    client = launch([LinkedModel("model", None, source=download(case.repository))]).http
    best_class = client.api.InferRequestedOutput("logits", class_count=1)

    (delight,), (dull,), _ = client.infer("model", requests_for(case)[0], [best_class])["logits"]

    assert delight.endswith(b":1:POSITIVE") and dull.endswith(b":0:NEGATIVE")


def test_a_large_host_gets_no_more_threads_and_an_idle_model_uses_no_time(launch, monkeypatch):
    import transformers

    # Candle takes this for the number of cores, and would start as many threads.
    monkeypatch.setenv("RAYON_NUM_THREADS", "16")
    config = 'parameters { key: "intra_op_thread_count" value { string_value: "3" } }'
    server = launch([LinkedModel("model", config, source=download(MINILM))])
    ids = np.arange(2000, 2512).reshape(4, 128)

    assert_matches(server, transformers.AutoModel.from_pretrained(download(MINILM)), {"input_ids": ids}, HIDDEN)

    assert thread_names(server.process.pid, "candle") == ["candle-0", "candle-1", "candle-2"]
    process = psutil.Process(server.process.pid)
    before = sum(process.cpu_times()[:2])
    time.sleep(1)
    assert sum(process.cpu_times()[:2]) - before < 0.1
