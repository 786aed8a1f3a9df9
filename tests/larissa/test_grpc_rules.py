"""Rules of gRPC and of headers, as a real client meets them."""

import grpc
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from harness.client import TIMEOUT, i32
from harness.models import offset

MODELS = [offset("plus", {1: 1})]


def channel_to(server, **options):
    return grpc.insecure_channel(server.address["grpc"], [("grpc.enable_http_proxy", 0)], **options)


@pytest.mark.parametrize("compression", [grpc.Compression.Gzip, grpc.Compression.Deflate])
def test_health_and_reflection_answer_a_channel_that_compresses(server, compression):
    with channel_to(server, compression=compression) as channel:
        answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=TIMEOUT)
        assert answer.status == answer.SERVING
        assert "inference.GRPCInferenceService" in ProtoReflectionDescriptorDatabase(channel).get_services()


def test_reflection_says_that_a_name_is_unknown(server):
    with channel_to(server) as channel:
        pool = DescriptorPool(ProtoReflectionDescriptorDatabase(channel))
        with pytest.raises(KeyError):
            pool.FindMessageTypeByName("inference.Absent")
        assert pool.FindMessageTypeByName("inference.ModelConfig").name == "ModelConfig"


def test_a_parameter_does_not_pass_for_a_header(launch):
    server = launch(MODELS, "--log-requests")
    server.grpc.infer("plus", {"X": i32([1])}, request_id="own-id", parameters={"x-request-id": "a-parameter"})
    server.wait_for(lambda: "request_id=" in server.output(), "the entry")
    assert 'request_id="own-id"' in server.output()
