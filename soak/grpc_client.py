"""The ways in which clients send a request over one gRPC connection, and what they expect."""

import asyncio
import functools
import random
from typing import Any

from tritonclient.grpc.service_pb2 import ModelInferRequest, ModelInferResponse, ModelStreamInferResponse

from .http2 import Channel, Status
from .ledger import Failure, Ledger
from .models import OFFSETS, PARTS

OK, INVALID_ARGUMENT, INTERNAL = 0, 3, 13


@functools.cache
def fixed_fields(model: str) -> bytes:
    request = ModelInferRequest(model_name=model, inputs=[{"name": "X", "datatype": "INT64", "shape": [1, 1]}])
    if model == "decoupled":
        request.parameters["triton_enable_empty_final_response"].bool_param = True
    return bytes(request.SerializeToString())


def request(model: str, value: int, size: int = 8) -> bytes:
    """Protobuf's fields may come in any order, so `id` and `raw_input_contents` are appended."""
    digits = b"%d" % value
    return b"%b\x1a%c%b\x3a%c%b" % (fixed_fields(model), len(digits), digits, size, value.to_bytes(size, "little"))


def check(ledger: Ledger, value: int, model: str, responses: list[Any], is_whole: bool = True) -> None:
    found = [(response.id, response.model_name, response.raw_output_contents[:]) for response in responses]
    parts = range(PARTS if model == "decoupled" else 1)
    wanted = [(str(value), model, [(value + OFFSETS[model] + part).to_bytes(8, "little")]) for part in parts]
    ledger.expect(value, found, wanted if is_whole else wanted[: len(found)])


class Stream:
    """A `ModelStreamInfer` call, which many requests may share."""

    def __init__(self, ledger: Ledger, channel: Channel) -> None:
        self.ledger = ledger
        self.call = channel.call("ModelStreamInfer", self.receive)
        self.waiting: dict[str, tuple[list[Any], asyncio.Future[str]]] = {}

    def send(self, value: int, message: bytes) -> tuple[list[Any], asyncio.Future[str]]:
        """The responses so far, and in the end the error, which may be empty."""
        self.waiting[str(value)] = ([], self.call.channel.loop.create_future())
        self.call.send(message)
        return self.waiting[str(value)]

    def receive(self, message: bytes) -> None:
        envelope = ModelStreamInferResponse.FromString(message)
        response = envelope.infer_response
        if response.id not in self.waiting:
            raise Failure(f"a stream sent what none of its requests waits for: {envelope}")
        responses, error = self.waiting[response.id]
        if response.outputs:
            responses.append(response)
        if envelope.error_message or response.parameters["triton_final_response"].bool_param:
            del self.waiting[response.id]
            if not error.done():
                error.set_result(envelope.error_message)

    def settle(self, value: int, model: str, responses: list[Any], error: str) -> None:
        check(self.ledger, value, model, responses, is_whole=not error)
        if error:
            return self.ledger.close_with_error(value, f"stream {error}")
        self.ledger.close(value, "answered")


class GrpcClient:
    def __init__(self, ledger: Ledger, channel: Channel) -> None:
        self.ledger, self.channel = ledger, channel
        self.shared = Stream(ledger, channel)

    async def unary(self, model: str) -> None:
        value = self.ledger.open("gRPC", model)
        messages: list[bytes] = []
        call = self.channel.call("ModelInfer", messages.append)
        call.send(request(model, value), is_last=True)
        self.settle(value, model, messages, await call.status)

    async def streamed(self, model: str) -> None:
        value = self.ledger.open("decoupled" if model == "decoupled" else "gRPC stream", model)
        responses, error = self.shared.send(value, request(model, value))
        self.shared.settle(value, model, responses, await error)

    async def decoupled(self, _: str) -> None:
        await self.streamed("decoupled")

    async def impatient(self, model: str) -> None:
        value = self.ledger.open("impatient gRPC", model)
        messages: list[bytes] = []
        call = self.channel.call("ModelInfer", messages.append)
        call.send(request(model, value), is_last=True)
        await asyncio.sleep(random.choice([0, 0.001]))
        if call.status.done():
            return self.settle(value, model, messages, call.status.result())
        call.cancel()
        self.ledger.close(value, "cancelled")

    async def impatient_stream(self, _: str) -> None:
        value, stream = self.ledger.open("impatient stream", "decoupled"), Stream(self.ledger, self.channel)
        responses, error = stream.send(value, request("decoupled", value))
        await asyncio.sleep(random.choice([0, 0.001]))
        stream.call.cancel()
        if error.done():
            return stream.settle(value, "decoupled", responses, error.result())
        check(self.ledger, value, "decoupled", responses, is_whole=False)
        self.ledger.close(value, "cancelled")

    async def malformed(self, model: str) -> None:
        value = self.ledger.open("malformed gRPC", model)
        messages: list[bytes] = []
        call = self.channel.call("ModelInfer", messages.append)
        cut_short, wrong_size = request(model, value)[:-1], request(model, value, size=7)
        message, code = random.choice([(cut_short, INTERNAL), (wrong_size, INVALID_ARGUMENT)])
        call.send(message, is_last=True)
        self.ledger.expect(value, ((await call.status).code, messages), (code, []))
        self.ledger.close(value, "refused")

    async def malformed_in_stream(self, model: str) -> None:
        value = self.ledger.open("malformed stream", model)
        responses, error = self.shared.send(value, request(model, value, size=7))
        self.ledger.expect(value, ("X" in await error, responses), (True, []))
        self.ledger.close(value, "refused")

    async def finish(self) -> None:
        """Reads the shared stream to its end, so that a response too many is seen."""
        self.shared.call.finish()
        if (status := await self.shared.call.status).code != OK:
            raise Failure(f"a stream ended with {status}")

    def settle(self, value: int, model: str, messages: list[bytes], status: Status) -> None:
        if status.code != OK:
            return self.ledger.close_with_error(value, f"{status.code} {status.message}")
        check(self.ledger, value, model, [ModelInferResponse.FromString(message) for message in messages])
        self.ledger.close(value, "answered")
