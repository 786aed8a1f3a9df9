"""Input that other servers crash on, misread or let through."""

import gzip
import json
import random
import socket
import struct

import grpc
import numpy as np
import pytest
from tritonclient.grpc import service_pb2 as pb

from harness.client import HOST, TIMEOUT, f32, strings
from harness.models import ONNX_TYPES, identity
from harness.server import outputs_of, refused, tensor

LIMIT = 1 << 20
MODELS = [*(identity(datatype, datatype) for datatype in ONNX_TYPES), identity("rows", "UINT8", max_batch=4)]
FLAGS = [f"--http-max-input-size={LIMIT}", f"--grpc-max-input-size={LIMIT}"]
LENGTH = "Inference-Header-Content-Length"


def echo(server, datatype, data):
    return server.infer_json(datatype, tensor("X", datatype, [len(data)], data))


def grpc_refusal(server, model, item, raw=()):
    with pytest.raises(grpc.RpcError) as caught:
        server.rpc("ModelInfer", pb.ModelInferRequest(model_name=model, inputs=[item], raw_input_contents=raw))
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    return caught.value.details()


def test_classification_of_strings(client):
    with client.fails("INVALID_ARGUMENT", '"Y"', "BYTES"):
        client.infer("BYTES", {"X": strings([b"a"])}, [client.api.InferRequestedOutput("Y", class_count=1)])


@pytest.mark.parametrize("datatype, value", [("INT8", 300), ("INT32", 2**40), ("UINT64", 2**64), ("FP32", 1e39)])
def test_numbers_out_of_range_do_not_wrap(server, datatype, value):
    refused(echo(server, datatype, [value]), 400, '"X"', datatype, str(value))


@pytest.mark.parametrize("datatype, field", [("INT8", "int_contents"), ("UINT8", "uint_contents")])
def test_typed_contents_out_of_range_do_not_wrap(server, datatype, field):
    item = {"name": "X", "datatype": datatype, "shape": [1], "contents": {field: [300]}}
    assert "300" in grpc_refusal(server, datatype, item)


def test_nul_in_a_string_is_kept(client):
    assert client.infer("BYTES", {"X": strings([b"a\0b", b"\0c"])}) == {"Y": [b"a\0b", b"\0c"]}


def test_doubles_round_trip_exactly(server):
    rng = random.Random(1)
    values = [0.9127555772777217, *(rng.random() * 10 ** rng.randint(-300, 300) for _ in range(5000))]
    assert outputs_of(echo(server, "FP64", values))["Y"]["data"] == values


@pytest.mark.parametrize("datatype", ["FP16", "BF16"])
def test_half_precision_in_json(server, datatype):
    assert outputs_of(echo(server, datatype, [1, -2.5, 0.25]))["Y"]["data"] == [1.0, -2.5, 0.25]


def test_non_finite_outputs_reach_the_official_client_as_json(server):
    x = f32([np.nan, np.inf, -np.inf, 0.1])
    as_json = server.http.api.InferRequestedOutput("Y", binary_data=False)
    np.testing.assert_array_equal(server.http.infer("FP32", {"X": x}, [as_json]).arrays["Y"], x)


@pytest.mark.parametrize(
    "body, headers, culprit",
    [
        (b"", {}, "end of the text"),
        (b"", {LENGTH: "0"}, "empty"),
        (b"plain", {"Content-Encoding": "gzip"}, "gzip"),
        (gzip.compress(b"{}" * 100)[:-10], {"Content-Encoding": "gzip"}, "gzip"),
        (b"{}", {LENGTH: "two"}, "two"),
        (json.dumps({"inputs": [tensor("X", "FP32", [3], [[1], [2, 3]])]}), {}, "ragged"),
        (json.dumps({"inputs": [tensor("X", "FP32", [0], [1])]}), {}, '"X"'),
        (json.dumps({"inputs": [tensor("X", "FP32", [2**40], [1])]}), {}, '"X"'),
        (json.dumps({"inputs": [tensor("X", "FP32", [2], [1, "2"])]}), {}, '"X"'),
    ],
)
def test_bad_bodies_are_a_400(server, body, headers, culprit):
    refused(server.post("/v2/models/FP32/infer", data=body, headers=headers), 400, culprit)


def test_bytes_that_are_not_text_point_to_binary_output(server):
    as_json = server.http.api.InferRequestedOutput("Y", binary_data=False)
    with server.http.fails("INVALID_ARGUMENT", '"Y"', "binary_data"):
        server.http.infer("BYTES", {"X": strings([b"\xff"])}, [as_json])


def test_spare_raw_contents(server):
    item = {"name": "X", "datatype": "UINT8", "shape": [1]}
    assert "raw_input_contents has 2 entries" in grpc_refusal(server, "UINT8", item, [b"a", b"b"])


def test_minus_one_copied_from_the_metadata(server):
    details = grpc_refusal(server, "rows", {"name": "X", "datatype": "UINT8", "shape": [-1, 3]}, [b"abc"])
    assert '"X"' in details and "dimension 0" in details
    assert server.grpc.infer("rows", {"X": np.uint8([[1, 2, 3]])}) == {"Y": [[1, 2, 3]]}


def test_a_huge_name_does_not_make_a_huge_error(client):
    with client.fails("INVALID_ARGUMENT", "the inputs are"):
        client.infer("FP32", {"é" * 100_000: f32([1])})


def test_a_client_that_sends_too_much_hears_why(server):
    refused(server.post("/v2/models/UINT8/infer", data=bytes(32 * LIMIT), headers={LENGTH: "0"}), 413, str(LIMIT))
    chunks = (bytes(LIMIT // 4) for _ in range(8))
    refused(server.post("/v2/models/UINT8/infer", data=chunks, headers={LENGTH: "0"}), 413)
    refused(server.post("/v2/models/absent/infer", data=bytes(32 * LIMIT)), 404, "absent")


def test_a_declared_size_is_refused_before_any_of_it_arrives(server):
    with socket.create_connection((HOST, server.ports["http"]), TIMEOUT) as connection:
        connection.sendall(b"POST /v2/models/UINT8/infer HTTP/1.1\r\nhost: x\r\ncontent-length: 999999999999\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_the_limit_also_holds_after_decompression(server):
    headers = {"Content-Encoding": "gzip", LENGTH: "0"}
    refused(server.post("/v2/models/UINT8/infer", data=gzip.compress(bytes(50 * LIMIT)), headers=headers), 413)
    for compression in (None, "gzip"):
        with server.grpc.fails("OUT_OF_RANGE|RESOURCE_EXHAUSTED", str(LIMIT)):
            server.grpc.infer("UINT8", {"X": np.zeros(2 * LIMIT, np.uint8)}, compression_algorithm=compression)


def test_a_string_length_past_the_end_of_the_body(server):
    item = {"name": "X", "datatype": "BYTES", "shape": [1]}
    assert "cut short" in grpc_refusal(server, "BYTES", item, [struct.pack("<I", 2**32 - 1) + b"a"])
