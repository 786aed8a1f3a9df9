"""The built-in steps on small files: bad input, limits, and files as people save them. Pillow is the reference."""

import base64
import io
import json
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from harness.client import f32, strings
from harness.models import Model, Port, graph
from harness.processes import thread_names

VOCABULARY = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\ngood\nbad\nfilm\n猫\n"
FILTERS = ["bilinear", "bicubic", "lanczos"]
ENCODINGS = ["utf-8-sig", "utf-16"]


def builtin(name, step, files=None, **parameters):
    lines = [
        f'parameters {{ key: "{key}" value {{ string_value: "{value}" }} }}'
        for key, value in {"step": step, **parameters}.items()
    ]
    return Model(name, "\n".join(['backend: "builtin"', *lines]), files or {})


def from_windows(encoding, files):
    return {name: text.replace("\n", "\r\n").encode(encoding) for name, text in files.items()}


def hub_model(name, datatype="INT64", dims=("rows", -1), files=None):
    """A Hugging Face folder whose ONNX model counts "bad" and "good" in a text."""
    body = """
        table = Constant<value = float[9, 2] {0,0, 0,0, 0,0, 0,0, 0,0, 0,1, 1,0, 0,0, 0,0}>()
        votes = Gather(table, input_ids)
        axes = Constant<value = int64[1] {1}>()
        logits = ReduceSum<keepdims = 0>(votes, axes)
    """
    batched = dims[0] == "rows"
    inputs = [Port(tensor, datatype, list(dims[batched:])) for tensor in ("input_ids", "attention_mask")]
    onnx = graph(inputs, [Port("logits", "FP32", [2] if batched else [1, 2])], body, batched)
    config = json.dumps({"model_type": "bert", "id2label": {"0": "NEGATIVE", "1": "POSITIVE"}})
    files = {"vocab.txt": VOCABULARY} if files is None else files
    return Model(name, None, {"model.onnx": onnx, "config.json": config, **files})


TOKENIZER = {"vocab.txt": VOCABULARY, "tokenizer_config.json": '{\n"do_lower_case": false\n}'}
LABELS = {"1/names.txt": "chat \n\nœuf\n猫\n\n"}
MODELS = [
    builtin("tokenize", "tokenize", {"vocab.txt": VOCABULARY}, max_bytes=100, max_length=8, truncate="false"),
    builtin("decode", "image", resize="none", rescale=1, layout="nhwc", max_pixels=10_000),
    *(builtin(name, "image", resize=32, crop=27, resample=name, rescale=1, layout="nhwc") for name in FILTERS),
    *(builtin(f"tokenize-{name}", "tokenize", from_windows(name, TOKENIZER)) for name in ENCODINGS),
    *(
        builtin(f"labels-{name}", "classify", from_windows(name, LABELS), labels="names.txt", top_k=3)
        for name in ENCODINGS
    ),
    hub_model("votes"),
    hub_model("fixed", "INT32", (1, 6)),
    hub_model("bare", files={}),
]


def column(*rows):
    return strings([[row] for row in rows])


def gradient(width=60, height=40):
    x, y = np.meshgrid(np.linspace(0, 255, width), np.linspace(0, 255, height))
    return Image.fromarray(np.dstack([x, y, (x + y) / 2]).astype(np.uint8))


def saved(image, form="PNG", **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


def decoded(client, file):
    return client.infer("decode", {"image": column(file)}).arrays["pixel_values"][0]


def test_a_config_of_a_few_lines_is_completed(server):
    config = server.get("/v2/models/tokenize/config").json()
    assert [(port["name"], port["optional"]) for port in config["input"]] == [("text", False), ("text_pair", True)]
    assert [port["name"] for port in config["output"]] == ["input_ids", "attention_mask", "token_type_ids"]
    assert "no effect" not in server.output()


@pytest.mark.parametrize(
    ("text", "why"), [(b"caf\xe9", "byte 3 is not UTF-8"), ("猫" * 34, "102 bytes"), ("good " * 7, "9 tokens")]
)
def test_bad_text_is_refused_by_row(client, text, why):
    with client.fails("INVALID_ARGUMENT", '"text"', "row 1", why):
        client.infer("tokenize", {"text": column("good", text)})


def test_padding_does_not_depend_on_other_callers(launch, pool):
    model = MODELS[0].with_config(
        MODELS[0].config + " max_batch_size: 4 dynamic_batching { max_queue_delay_microseconds: 20000000 }"
    )
    client = launch([model]).grpc
    answers = pool.map(lambda count: client.infer("tokenize", {"text": column("good " * count)}), range(4))
    assert [answer["input_ids"] for answer in answers] == [[[2, *[5] * count, 3]] for count in range(4)]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_files_from_windows_are_read(server, encoding):
    assert server.grpc.infer(f"tokenize-{encoding}", {"text": column("Good 猫")})["input_ids"] == [[2, 1, 8, 3]]
    (labels,) = server.grpc.infer(f"labels-{encoding}", {"logits": f32([[3, 2, 1]])})["label"]
    assert [label.decode() for label in labels] == ["chat", "œuf", "猫"]


@pytest.mark.parametrize(
    ("form", "mode", "options", "tolerance"),
    [
        *(("PNG", mode, {}, 0) for mode in ("RGB", "RGBA", "L", "LA", "P", "1")),
        *(("JPEG", mode, {}, 4) for mode in ("RGB", "L", "CMYK")),
        ("JPEG", "RGB", {"progressive": True}, 4),
        ("WEBP", "RGBA", {"lossless": True}, 0),
        ("WEBP", "RGB", {}, 4),
    ],
)
def test_decodes_as_pillow_does(server, form, mode, options, tolerance):
    image = gradient().convert(mode)
    if "A" in mode:
        image.putalpha(128)
    file = saved(image, form, **options)
    expected = np.asarray(Image.open(io.BytesIO(file)).convert("RGB"))
    np.testing.assert_allclose(decoded(server.grpc, file), expected, rtol=0, atol=tolerance)


def test_sixteen_bits_are_scaled(server):
    file = saved(Image.fromarray(np.array([[0, 100 * 257, 65535]], np.uint16)))
    assert decoded(server.grpc, file)[0, :, 0].tolist() == [0, 100, 255]


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP"])
def test_a_photograph_is_turned_upright(server, form):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        file = saved(gradient(), form, exif=exif)
        expected = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file))))
        np.testing.assert_allclose(decoded(server.grpc, file), expected, rtol=0, atol=4)


@pytest.mark.parametrize("name", FILTERS)
def test_resizes_to_the_same_bytes_as_pillow(server, name):
    for width, height in [(301, 173), (9, 14), (32, 32), (1, 1), (900, 3)]:
        image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))
        size = [32 * side // min(width, height) for side in (width, height)]
        left, top = ((side - 27) // 2 for side in size)
        expected = np.asarray(image.resize(size, Image.Resampling[name.upper()]))[top : top + 27, left : left + 27]
        served = server.grpc.infer(name, {"image": column(saved(image))}).arrays["pixel_values"][0]
        np.testing.assert_array_equal(served, expected)


def test_base64_is_taken_in_each_form(client):
    file = saved(gradient())
    forms = [
        base64.b64encode(file),
        base64.encodebytes(file).replace(b"\n", b"\r\n"),
        base64.urlsafe_b64encode(file).rstrip(b"="),
        b"data:image/png;base64," + base64.b64encode(file),
    ]
    for form in forms:
        np.testing.assert_array_equal(decoded(client, form), np.asarray(gradient()))


def png_that_claims(width, height):
    file = saved(gradient())
    header = b"IHDR" + struct.pack(">II", width, height) + file[24:29]
    return file[:12] + header + struct.pack(">I", zlib.crc32(header)) + file[33:]


BAD_IMAGES = {
    "is empty": b"",
    "is GIF": saved(gradient(), "GIF"),
    "base64": b"photo.jpg",
    "not fetched": b"https://example.invalid/photo.jpg",
    "cut short": saved(gradient(), "JPEG")[:-100],
    "PNG cannot be decoded": saved(gradient())[:-100],
    "limit is 10000 pixels": saved(gradient(101, 100)),
    "60000x60000": png_that_claims(60_000, 60_000),
    "row 0 gives 60x40": saved(gradient(40, 60)),
}


@pytest.mark.parametrize("why", BAD_IMAGES)
def test_a_bad_image_is_refused_by_row(client, why):
    with client.fails("INVALID_ARGUMENT", '"image"', "row 1", why):
        client.infer("decode", {"image": column(saved(gradient()), BAD_IMAGES[why])})


@pytest.mark.parametrize(
    ("step", "parameters", "line", "why"),
    [
        ("tokenise", {}, 2, 'did you mean "tokenize"'),
        ("tokenize", {"max_length": 2}, 3, "2 special tokens"),
        ("image", {"resize": "224 by 224"}, 3, "WIDTHxHEIGHT"),
        ("image", {"resize": 224, "std": "1, 0, 1"}, 4, "holds a 0"),
        ("classify", {"top_k": 0}, 3, "from 1 to"),
        ("classify", {"labels": "../step/vocab.txt"}, 3, "not a file inside"),
        ("pool", {"pooling": "average"}, 3, "mean, cls, max"),
    ],
)
def test_a_mistaken_parameter_is_shown_at_its_line(larissa, tmp_path, step, parameters, line, why):
    builtin("step", step, {"vocab.txt": VOCABULARY}, **parameters).write(tmp_path)
    result = larissa("check", str(tmp_path))
    assert result.returncode != 0
    assert f"config.pbtxt:{line}:" in result.stdout + result.stderr and why in result.stdout + result.stderr


@pytest.mark.parametrize("model", ["votes", "fixed"])
def test_a_hugging_face_folder_gets_a_ready_pipeline(client, model):
    answer = client.infer(f"{model}-pipeline", {"text": column("Good film")})
    assert answer["label"] == [[b"POSITIVE"]] and answer["score"][0] == pytest.approx([0.7310586])
    answer = client.infer(f"{model}-pipeline", {"text": column("good"), "text_pair": column("bad bad")})
    assert answer["label"] == [[b"NEGATIVE"]]


def test_a_folder_with_no_tokenizer_is_served_and_told_why_it_has_no_pipeline(server):
    assert server.ready("bare") and not server.ready("bare-pipeline")
    assert "neither a tokenizer.json nor a vocab.txt" in server.output()


def test_the_steps_start_no_threads_of_their_own(launch):
    server = launch(MODELS[:2])

    def step_threads():
        # A thread inherits the name of the one that starts it.
        return thread_names(server.process.pid, "tokenize", "decode")

    before = step_threads()
    server.grpc.infer("tokenize", {"text": column("good", "bad film")})
    decoded(server.grpc, saved(gradient(), "JPEG"))
    assert before and step_threads() == before
