"""The protocols beyond inference: descriptors, reflection, health, HTTP/2, metrics and deadlines."""

import collections
import json
import queue
import random
import socket
from urllib.parse import quote

import grpc
import h2.connection
import h2.events
import psutil
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from prometheus_client.parser import text_string_to_metric_families
from tritonclient.grpc import service_pb2 as pb
from tritonclient.grpc import service_pb2_grpc

from harness.client import HOST, TIMEOUT, i32
from harness.models import batch_probe, identity, offset
from harness.server import ok, outputs_of, post_unread, tensor, wait_until

ODD_NAME = 'a "b"\\ é\n{x}'
MODELS = [
    offset("plus", {1: 1}),
    batch_probe("fast", "dynamic_batching {}"),
    batch_probe("holding", "dynamic_batching { max_queue_delay_microseconds: 25000000 }"),
    batch_probe("tagged", 'metric_tags { key: "team-name" value: "a\\"b" }'),
    identity(ODD_NAME).with_config(None),
]
SERVICE = "inference.GRPCInferenceService"
Health = health_pb2.HealthCheckResponse


def channel_to(server):
    return grpc.insecure_channel(server.address["grpc"], [("grpc.enable_http_proxy", 0)])


def one_row(model):
    item = {"name": "X", "datatype": "INT32", "shape": [1, 1], "contents": {"int_contents": [1]}}
    return pb.ModelInferRequest(model_name=model, inputs=[item])


def describe(message, into):
    """Every field and enum value that can be reached from a message, with all that the wire depends on."""
    for field in message.fields:
        if field.full_name in into:
            continue
        inner = field.message_type or field.enum_type
        oneof = field.containing_oneof and field.containing_oneof.name
        into[field.full_name] = (field.number, field.type, field.is_repeated, inner and inner.full_name, oneof)
        if field.enum_type:
            into[inner.full_name] = {value.name: value.number for value in inner.values}
        elif field.message_type:
            describe(inner, into)


def test_reflected_descriptors_match_the_official_clients(server):
    ours, theirs = {}, {}
    with channel_to(server) as channel:
        database = ProtoReflectionDescriptorDatabase(channel)
        assert {SERVICE, "grpc.health.v1.Health"} <= set(database.get_services())
        for method in DescriptorPool(database).FindServiceByName(SERVICE).methods:
            official = pb.DESCRIPTOR.services_by_name["GRPCInferenceService"].methods_by_name[method.name]
            for side, found in ((method, ours), (official, theirs)):
                found[side.name] = (side.input_type.full_name, side.output_type.full_name, side.server_streaming)
                describe(side.input_type, found)
                describe(side.output_type, found)
    assert len(ours) > 200
    assert {name: theirs.get(name) for name in ours} == ours
    never_sent = ("inference.ModelStatistics.", "inference.MemoryUsage.", "inference.InferResponseStatistics.")
    assert [name for name in theirs.keys() - ours.keys() if not name.startswith(never_sent)] == []


def test_standard_health_follows_the_server_to_its_end(launch):
    server = launch([])
    with channel_to(server) as channel:
        health = health_pb2_grpc.HealthStub(channel)
        for service in ("", SERVICE):
            assert health.Check(health_pb2.HealthCheckRequest(service=service)).status == Health.SERVING
        with pytest.raises(grpc.RpcError) as caught:
            health.Check(health_pb2.HealthCheckRequest(service="other"))
        assert caught.value.code() == grpc.StatusCode.NOT_FOUND
        changes = health.Watch(health_pb2.HealthCheckRequest(), timeout=TIMEOUT)
        assert next(changes).status == Health.SERVING
        server.terminate()
        assert [change.status for change in changes] == [Health.NOT_SERVING]
    assert server.process.wait(TIMEOUT) == 0


def test_health_bodies_are_the_ones_kserve_reads(server):
    assert ok(server.get("/v2/health/live")) == {"live": True}
    assert ok(server.get("/v2/health/ready")) == {"ready": True}
    assert ok(server.get("/v2/models/plus/ready")) == {"name": "plus", "ready": True}


def test_inference_over_unencrypted_http2(server):
    connection, body, ended = h2.connection.H2Connection(), b"", False
    connection.initiate_connection()
    target = {":method": "POST", ":scheme": "http", ":authority": HOST, ":path": "/v2/models/plus/infer"}
    connection.send_headers(1, list(target.items()))
    connection.send_data(1, json.dumps({"inputs": [tensor("X", "INT32", [1], [4])]}).encode(), end_stream=True)
    with socket.create_connection((HOST, server.ports["http"]), TIMEOUT) as wire:
        while not ended:
            wire.sendall(connection.data_to_send())
            received = wire.recv(65536)
            assert received
            for event in connection.receive_data(received):
                body += event.data if isinstance(event, h2.events.DataReceived) else b""
                ended |= isinstance(event, h2.events.StreamEnded)
    assert json.loads(body)["outputs"][0]["data"] == [5]


def test_metrics_parse_with_histograms_tags_and_an_odd_model_name(server):
    server.http.infer("tagged", {"X": i32([[1]] * 3)})
    assert outputs_of(server.infer_json(quote(ODD_NAME), tensor("X", "FP32", [1, 1], [2])))["Y"]["data"] == [2]
    samples = [s for family in text_string_to_metric_families(server.scrape().text) for s in family.samples]

    def values(name, model):
        return {s.labels.get("le"): s.value for s in samples if s.name == name and s.labels.get("model") == model}

    sizes = values("larissa_batch_size_bucket", "tagged")
    assert (sizes["2"], sizes["4"], sizes["+Inf"]) == (0, 1, 1)
    for name in ("larissa_request_duration_seconds", "larissa_queue_duration_seconds"):
        buckets = values(f"{name}_bucket", "tagged")
        assert list(buckets.values()) == sorted(buckets.values()) and buckets["60"] == buckets["+Inf"] == 1
    assert values("larissa_batch_size_count", ODD_NAME) == {None: 1}
    assert {s.labels.get("_team_name") for s in samples if s.labels.get("model") == "tagged"} == {'a"b'}


def test_a_caller_that_hangs_up_leaves_the_queue(server):
    request = {"inputs": [tensor("X", "INT32", [1, 1], [1])]}
    with post_unread(server.ports["http"], "/v2/models/holding/infer", request), channel_to(server) as channel:
        call = service_pb2_grpc.GRPCInferenceServiceStub(channel).ModelInfer.future(one_row("holding"))
        server.wait_queued("holding", 2)
        call.cancel()
    wait_until(lambda: server.metric("nv_inference_request_failure", model="holding", reason="CANCELED") == 2, "both")
    assert server.metric("nv_inference_pending_request_count", model="holding") == 0
    assert server.stats("holding")["execution_count"] == 0


def test_deadlines_that_race_with_answers(server):
    rng, request, endings = random.Random(1), one_row("fast"), collections.Counter()
    with channel_to(server) as channel:
        infer = service_pb2_grpc.GRPCInferenceServiceStub(channel).ModelInfer

        def storm(rounds):
            for _ in range(rounds):
                calls = [infer.future(request, timeout=rng.uniform(0.001, 0.004)) for _ in range(rng.choice([1, 64]))]
                endings.update(call.code() for call in calls)
            return psutil.Process(server.process.pid).memory_info().rss

        assert infer(request, timeout=TIMEOUT).model_name == "fast"
        warm, later = storm(100), storm(300)
        assert infer(request, timeout=TIMEOUT).model_name == "fast"
    assert set(endings) <= {grpc.StatusCode.OK, grpc.StatusCode.DEADLINE_EXCEEDED}, endings
    assert later - warm < 16 << 20
    server.wait_queued("fast", 0)


def test_too_many_fields_are_refused_before_they_are_decoded(server):
    before = psutil.Process(server.process.pid).memory_info().rss
    with channel_to(server) as channel, pytest.raises(grpc.RpcError) as caught:
        channel.unary_unary(f"/{SERVICE}/ModelInfer")(b"\x2a\x00" * (2 << 20), timeout=TIMEOUT)
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT and "at most" in caught.value.details()
    assert psutil.Process(server.process.pid).memory_info().rss - before < 64 << 20


def test_an_open_reflection_stream_does_not_hold_up_the_exit(launch):
    server, questions = launch([]), queue.Queue()
    questions.put(reflection_pb2.ServerReflectionRequest(list_services=""))
    with channel_to(server) as channel:
        answers = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo(iter(questions.get, None))
        assert next(answers).list_services_response.service
        server.terminate()
        assert server.process.wait(60) == 0
    questions.put(None)


def test_a_stream_is_answered_in_order(launch):
    config = "dynamic_batching {} instance_group { count: 4 }"
    with launch([batch_probe("ordered", config)]).grpc.stream() as stream:
        for i in range(3000):
            stream.send("ordered", {"X": i32([[i] * (1 + i % 3)])}, request_id=str(i))
        assert [int(result.id) for result in stream.finish()] == list(range(3000))
