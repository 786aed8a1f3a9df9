"""Python models made from a few lines of code."""

import textwrap

from .models import Model, Port, pbtxt
from .server import wait_until

X, Y = Port("X", "INT32", [-1]), Port("Y", "INT32", [-1])
DECOUPLED = "model_transaction_policy { decoupled: true }"

FRAME = """\
import asyncio, json, os, sys, threading, time
import numpy as np
import triton_python_backend_utils as pb

FINAL = pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL

def reply(y, **options):
    return pb.InferenceResponse([pb.Tensor("Y", np.asarray(y, np.int32).reshape(-1))], **options)

def call(model, x, **options):
    return pb.InferenceRequest(model_name=model, inputs=[pb.Tensor("X", x)], requested_output_names=["Y"], **options)

class TritonPythonModel:
    def execute(self, requests):
        return [self.answer(request, request.inputs()[0].as_numpy()) for request in requests]

    def answer(self, request, x):
{body}
{methods}
"""


def scripted(name, body="return reply(x)", methods="", config="", inputs=(X,), outputs=(Y,)):
    """`body` answers one `request`, whose first input is `x`. It starts at line 18."""
    body, methods = (textwrap.indent(textwrap.dedent(text).strip(), " " * n) for text, n in ((body, 8), (methods, 4)))
    config = pbtxt(name, 'backend: "python"', inputs, outputs, 0, f"{config}\ninstance_group {{ kind: KIND_CPU }}")
    return Model(name, config, {"1/model.py": FRAME.format(body=body, methods=methods)})


class Gate:
    """Holds requests inside a model, so that a test knows where they are without guessing at how long things take."""

    def __init__(self, folder):
        self.folder = folder

    def before(self, body):
        """A model's `body` that first waits for the gate to open."""
        return (
            f"open(f'{self.folder}/arrived-{{os.getpid()}}', 'w').close()\n"
            f"while not os.path.exists('{self.folder}/open'): time.sleep(0.01)\n{body}"
        )

    def wait_for_workers(self, count):
        wait_until(lambda: len(list(self.folder.glob("arrived-*"))) == count, f"{count} workers at the gate")

    def open(self):
        (self.folder / "open").touch()
