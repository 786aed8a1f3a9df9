"""The files that the manual's commands take for granted: a checkout's examples, and stand-ins for the reader's own."""

import json
import shutil

import numpy as np

from harness.archives import mar
from harness.certificates import authority
from harness.models import Port, onnx_model
from harness.server import tensor

from .pages import ROOT

# What the examples' own instructions download or train.
MADE_BY_READERS = shutil.ignore_patterns("*.pt", "*.safetensors", "*.mar", "__pycache__")

HANDLER = "def handle(rows, context):\n    return rows and ['cat'] * len(rows)\n"


def lay_out(folder, ports):
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=MADE_BY_READERS)
    for empty in ("usr/local/bin", "run/larissa", ".local/bin"):
        (folder / empty).mkdir(parents=True)
    _repository(folder / "models")
    _inputs(folder)
    _archives(folder, ports)
    authority(folder, "tls")


def _repository(folder):
    shutil.copytree(ROOT / "examples/models", folder)
    image, scores = Port("image", "FP32", [8]), Port("scores", "FP32", [8])
    onnx_model("resnet", [image], [scores], "scores = Identity(image)", max_batch=8).write(folder)
    ids, mask, seen = (Port(name, "INT64", [-1]) for name in ("ids", "mask", "seen"))
    onnx_model("bert", [ids, mask], [seen], "seen = Mul(ids, mask)", max_batch=8).write(folder)


def _inputs(folder):
    np.save(folder / "cat.npy", np.arange(8, dtype=np.float32))
    np.save(folder / "ids.npy", np.array([[101, 2307, 102]]))
    (folder / "mask.json").write_text("[[1, 1, 1]]")
    request = {"inputs": [tensor(name, "INT64", [1, 1], [1]) for name in ("ids", "mask")]}
    (folder / "request.json").write_text(json.dumps(request))
    (folder / "kitten.jpg").write_bytes(b"\xff\xd8\xff")


def _archives(folder, ports):
    for store in (".", "model_store", "mnt/models/model-store"):
        (folder / store).mkdir(parents=True, exist_ok=True)
        (folder / store / "resnet.mar").write_bytes(mar("resnet", HANDLER))
    (folder / "mnt/models/config").mkdir()
    for file, inference, management in (("", 8080, 8081), ("mnt/models/config", 8085, 8085)):
        (folder / file / "config.properties").write_text(
            f"inference_address=http://127.0.0.1:{ports[inference]}\n"
            f"management_address=http://127.0.0.1:{ports[management]}\n"
            f"metrics_address=http://127.0.0.1:{ports[8082]}\n"
            f"grpc_inference_port={ports[7070]}\ngrpc_management_port={ports[7071]}\n"
            "default_workers_per_model=1\nload_models=all\n"
        )
