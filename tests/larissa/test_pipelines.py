"""The example pipelines and the ready ones, on real models, against `transformers`."""

import importlib.metadata
import io
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import snapshot_download
from PIL import Image

from harness.client import strings
from harness.models import Model

pytestmark = pytest.mark.full

EXAMPLES = Path(__file__).parents[2] / "examples"
SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
VIT = "google/vit-base-patch16-224"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = [
    "The film was a delight from start to finish.",
    "I wouldn't sit through it again, not for $1,000!",
    "Der Zug nach München fällt heute leider aus.",
    "Это был худший фильм в моей жизни.",
    "这部电影非常好看，我很喜欢。",
    "この映画はとても退屈でした。",
    "정말 재미있는 영화였어요",
    "كان الفيلم رائعًا",
    "यह फ़िल्म बहुत अच्छी थी",
    "ΟΔΥΣΣΕΥΣ, İstanbul, ﬁancée, cafe\u0301",
    "Loved it 😍🎉 👨‍👩‍👧 🇬🇷",
    " tabs\tand\r\nbreaks\u00a0\x00 [SEP] <s> [MASK] ",
    "",
    "It goes on and on, and it never gets better. " * 80,
]


def download(repository, *patterns):
    return Path(snapshot_download(repository, allow_patterns=[*patterns, "*.json", "vocab.txt"]))


def column(*rows):
    return strings([[row] for row in rows])


def saved(image, form, **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


@pytest.fixture(scope="module")
def photographs():
    """Those that come with scikit-image, and two of them as a phone and a website would have them."""
    folder = Path(importlib.metadata.distribution("scikit-image").locate_file("skimage/data"))
    names = ["chelsea.png", "coffee.png", "astronaut.png", "camera.png", "motorcycle_left.png", "rocket.jpg"]
    files = {name: (folder / name).read_bytes() for name in names}
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = Image.open(folder / "chelsea.png").transpose(Image.Transpose.ROTATE_90)
    files["sideways.jpg"] = saved(sideways, "JPEG", exif=exif, quality=90)
    files["coffee.webp"] = saved(Image.open(folder / "coffee.png"), "WEBP")
    return files


def opened(file):
    from transformers.image_utils import load_image

    return load_image(Image.open(io.BytesIO(file)))


def pillow_processor(folder):
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    # Left to choose, it resizes with torchvision wherever that is installed, and rounds differently.
    return AutoImageProcessor.from_pretrained(folder, backend="pil")


def classifier(task, repository, **options):
    import transformers

    return transformers.pipeline(task, str(download(repository, "model.safetensors")), device="cpu", **options)


def difference(answer, expected):
    """Checks the labels of one row, and returns the largest difference in their scores."""
    assert [label.decode() for label in answer["label"][0]] == [entry["label"] for entry in expected]
    return max(abs(score - entry["score"]) for score, entry in zip(answer["score"][0], expected, strict=True))


def assert_reads_as_transformers(server, model):
    reference = classifier("text-classification", SST2)
    largest = max(
        difference(server.grpc.infer(model, {"text": column(text)}), reference(text, truncation=True))
        for text in SENTENCES
    )
    print(f"{model}: largest difference {largest:.1e}")
    assert largest < 1e-4


def assert_sees_as_transformers(server, model, repository, photographs, top_k):
    reference = classifier("image-classification", repository, image_processor=pillow_processor(download(repository)))
    for name, file in photographs.items():
        found = difference(server.grpc.infer(model, {"image": column(file)}), reference(opened(file), top_k=top_k))
        print(f"{model}, {name}: difference {found:.1e}")
        assert found < 1e-4


@pytest.fixture
def example(launch, tmp_path):
    """example(name) follows that README. Returns the server, and a function that runs the README's request."""

    def start(name):
        shutil.copytree(EXAMPLES / name, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("1"))
        fetch, _, request = re.findall(r"```sh\n(.*?)```", (tmp_path / "README.md").read_text(), re.S)

        def shell(script):
            return subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True, capture_output=True).stdout

        shell(fetch)
        server = launch([], str(tmp_path / "models"))
        return server, lambda: json.loads(shell(request.replace("localhost:8000", server.address["http"])))

    yield start
    shutil.rmtree(tmp_path / "models")


@pytest.fixture(autouse=True)
def cache(cache_with, monkeypatch):
    """Keeps what hf:// downloads between runs, and out of the user's own cache."""
    monkeypatch.setenv("LARISSA_CACHE_DIR", str(cache_with("onnx")))


def test_the_text_example(example):
    server, request = example("text-pipeline")
    assert request()["outputs"][0]["data"] == ["POSITIVE"]
    assert_reads_as_transformers(server, "sentiment")


def test_the_image_example(example, photographs, tmp_path):
    server, request = example("image-pipeline")
    (tmp_path / "photo.jpg").write_bytes(photographs["sideways.jpg"])
    assert "cat" in request()["outputs"][0]["data"][0]
    assert_sees_as_transformers(server, "recognise", VIT, photographs, top_k=3)


def test_a_text_classifier_from_the_hub(launch):
    assert_reads_as_transformers(launch([], f"hf://{SST2}"), f"{SST2.split('/')[1]}-pipeline")


def test_an_image_classifier_from_the_hub(launch, photographs):
    assert_sees_as_transformers(launch([], f"hf://{VIT}"), "vit-base-patch16-224-pipeline", VIT, photographs, top_k=1)


def test_an_image_classifier_in_onnx(launch, photographs):
    import torch
    import transformers

    folder, onnx = download("microsoft/resnet-50", "model.safetensors"), io.BytesIO()
    torch.onnx.export(
        transformers.AutoModelForImageClassification.from_pretrained(folder),
        (torch.zeros(1, 3, 224, 224),),
        onnx,
        input_names=["pixel_values"],
        output_names=["logits"],
        dynamic_axes={"pixel_values": {0: "rows", 1: "channels", 2: "height", 3: "width"}, "logits": {0: "rows"}},
        dynamo=False,
    )
    files = {file.name: file.read_bytes() for file in folder.glob("*.json")}
    server = launch([Model("resnet", None, {**files, "onnx/model.onnx": onnx.getvalue()})])
    assert_sees_as_transformers(server, "resnet-pipeline", "microsoft/resnet-50", photographs, top_k=1)


def test_a_reranker_scores_pairs(launch):
    repository = "cross-encoder/ms-marco-MiniLM-L6-v2"
    server, reference = launch([], f"hf://{repository}"), classifier("text-classification", repository)
    question, differences = "Was the film good?", []
    for text in filter(None, SENTENCES):
        inputs = {"text": column(question), "text_pair": column(text)}
        expected = reference({"text": question, "text_pair": text}, truncation=True)
        differences.append(difference(server.grpc.infer("ms-marco-MiniLM-L6-v2-pipeline", inputs), [expected]))
    print(f"{repository}: largest difference {max(differences):.1e}")
    assert max(differences) < 1e-4


# The second is in ONNX, and lacks the files that ask for a shorter length and for normalising.
@pytest.mark.parametrize(
    ("repository", "length", "normalises"), [(MINILM, 256, True), ("Xenova/all-MiniLM-L6-v2", 512, False)]
)
def test_an_encoder_gives_embeddings(launch, repository, length, normalises):
    import torch
    import transformers

    folder = download(MINILM, "model.safetensors")
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(
        SENTENCES, padding=True, truncation=True, max_length=length, return_tensors="pt"
    )
    with torch.inference_mode():
        hidden = transformers.AutoModel.from_pretrained(folder)(**tokens).last_hidden_state
    mask = tokens["attention_mask"][..., None]
    expected = (hidden * mask).sum(1) / mask.sum(1)
    expected = (torch.nn.functional.normalize(expected) if normalises else expected).numpy()

    client = launch([], f"hf://{repository}").grpc
    requests = [{"text": column(*SENTENCES[start : start + 4])} for start in range(0, len(SENTENCES), 4)]
    served = np.vstack([client.infer("all-MiniLM-L6-v2-pipeline", inputs)["embedding"] for inputs in requests])
    print(f"{repository}: largest difference {np.abs(served - expected).max():.1e}")
    np.testing.assert_allclose(served, expected, rtol=0, atol=1e-4)


def step_of(kind, folder):
    files = {file.name: file.read_bytes() for file in folder.iterdir() if file.suffix in (".json", ".txt")}
    config = f'backend: "builtin" max_batch_size: 16 parameters {{ key: "step" value {{ string_value: "{kind}" }} }}'
    return Model("step", config, files)


@pytest.mark.parametrize(
    ("repository", "without"),
    [
        (SST2, None),
        ("google-bert/bert-base-multilingual-cased", None),
        ("google-bert/bert-base-multilingual-cased", "tokenizer.json"),
        ("FacebookAI/roberta-base", None),
        ("FacebookAI/xlm-roberta-base", None),
    ],
)
def test_token_ids_are_those_of_transformers(launch, repository, without):
    import transformers

    step = step_of("tokenize", download(repository))
    step.files.pop(without, None)
    client = launch([step]).grpc
    reference = transformers.AutoTokenizer.from_pretrained(download(repository, "merges.txt"))
    for texts in ([SENTENCES], [SENTENCES, SENTENCES[::-1]], [SENTENCES, SENTENCES]):
        inputs = {name: column(*rows) for name, rows in zip(("text", "text_pair"), texts, strict=False)}
        served = client.infer("step", inputs)
        for name, expected in reference(*texts, padding=True, truncation=True).items():
            assert served[name] == expected, name


@pytest.mark.parametrize(
    "source",
    [
        VIT,
        "microsoft/resnet-50",
        "facebook/dinov2-small",
        # These have nothing but their defaults.
        *(f"{name}ImageProcessor" for name in ("DeiT", "Beit", "CLIP", "Siglip", "ConvNext", "MobileNetV2")),
    ],
)
def test_pixels_are_those_of_transformers(launch, photographs, tmp_path, source):
    (tmp_path / "preprocessor_config.json").write_text(json.dumps({"image_processor_type": source}))
    folder = download(source) if "/" in source else tmp_path
    client = launch([step_of("image", folder)]).grpc
    reference = pillow_processor(folder)
    for name, file in photographs.items():
        served = client.infer("step", {"image": column(file)}).arrays["pixel_values"]
        expected = reference(opened(file), return_tensors="np")["pixel_values"]
        np.testing.assert_array_equal(served, expected, err_msg=name, strict=True)
