"""tritonclient's HTTP and gRPC clients behind one interface, so that a test runs on both."""

import contextlib
import queue

import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

HOST = "127.0.0.1"
TIMEOUT = 30

# gRPC status -> the HTTP status for the same failure.
HTTP_STATUS = {
    "INVALID_ARGUMENT": 400, "ALREADY_EXISTS": 400, "NOT_FOUND": 404,
    "INTERNAL": 500, "UNIMPLEMENTED": 501, "UNAVAILABLE": 503,
}  # fmt: skip


def i32(values):
    return np.array(values, np.int32)


def f32(values):
    return np.array(values, np.float32)


def strings(values):
    return np.array(values, object)


class Result(dict):
    """Outputs as nested lists by name; also `.arrays`, `.id`, `.version` and the client's `.raw` result."""

    def __init__(self, raw):
        self.raw = raw
        header = raw.get_response()
        if not isinstance(header, dict):
            header = raw.get_response(as_json=True)
        self.id, self.version = header.get("id", ""), header.get("model_version")
        self.parameters = header.get("parameters", {})
        self.arrays = {o["name"]: raw.as_numpy(o["name"]) for o in header.get("outputs", [])}
        super().__init__({name: array.tolist() for name, array in self.arrays.items()})


class Client:
    """Any other attribute is the tritonclient method of that name, on a connection of its own."""

    def __init__(self, address):
        self.address = address

    def __getattr__(self, method):
        def call(*arguments, **options):
            with self.connect() as native:
                return getattr(native, method)(*arguments, **options)

        return call

    def inputs(self, arrays):
        """Turns {name: array} into client inputs; a list of ready-made inputs passes through."""
        if not isinstance(arrays, dict):
            return arrays
        made = [self.api.InferInput(name, a.shape, np_to_triton_dtype(a.dtype)) for name, a in arrays.items()]
        for item, array in zip(made, arrays.values(), strict=True):
            item.set_data_from_numpy(array)
        return made

    def outputs(self, outputs):
        return outputs and [self.api.InferRequestedOutput(o) if isinstance(o, str) else o for o in outputs]

    def infer(self, model, inputs, outputs=None, **options):
        with self.connect() as native:
            options = {**self.infer_defaults, **options}
            return Result(native.infer(model, self.inputs(inputs), outputs=self.outputs(outputs), **options))

    @contextlib.contextmanager
    def fails(self, codes, *culprits):
        """Expects one of the |-separated gRPC `codes`, or its HTTP status, and a message naming each culprit."""
        with pytest.raises(InferenceServerException) as caught:
            yield
        assert caught.value.status() in [self.status(code) for code in codes.split("|")], str(caught.value)
        for culprit in culprits:
            assert culprit in caught.value.message()


class HttpClient(Client):
    protocol, api, infer_defaults = "http", tritonclient.http, {}

    def connect(self):
        return self.api.InferenceServerClient(self.address, network_timeout=TIMEOUT)

    def status(self, code):
        return str(HTTP_STATUS[code])

    def json(self, method, *arguments, **options):
        return getattr(self, method)(*arguments, **options)


class GrpcClient(Client):
    protocol, api, infer_defaults = "grpc", tritonclient.grpc, {"client_timeout": TIMEOUT}

    def connect(self):
        limits = [(f"grpc.max_{way}_message_length", -1) for way in ("send", "receive")]
        return self.api.InferenceServerClient(self.address, channel_args=[("grpc.enable_http_proxy", 0), *limits])

    def status(self, code):
        return f"StatusCode.{code}"

    def json(self, method, *arguments, **options):
        return getattr(self, method)(*arguments, as_json=True, client_timeout=TIMEOUT, **options)

    @contextlib.contextmanager
    def stream(self, **options):
        with self.connect() as native:
            stream = Stream(self, native)
            native.start_stream(stream.on_response, stream_timeout=TIMEOUT, **options)
            try:
                yield stream
            except BaseException:
                native.stop_stream(cancel_requests=True)
                raise


class Stream:
    """A ModelStreamInfer call."""

    def __init__(self, client, native):
        self.client, self.native, self.responses = client, native, queue.Queue()

    def on_response(self, result, error):
        self.responses.put(error or Result(result))

    def send(self, model, inputs, outputs=None, **options):
        inputs, outputs = self.client.inputs(inputs), self.client.outputs(outputs)
        self.native.async_stream_infer(model, inputs, outputs=outputs, **options)

    def receive(self):
        response = self.responses.get(timeout=TIMEOUT)
        assert isinstance(response, Result), str(response)
        return response

    def receive_error(self):
        response = self.responses.get(timeout=TIMEOUT)
        assert isinstance(response, InferenceServerException), response
        return response

    def finish(self):
        """Half-closes the call and returns everything that had not been received yet."""
        self.native.stop_stream()
        return list(self.responses.queue)
