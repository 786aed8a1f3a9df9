"""Who may call a server, and how long it waits for them: TLS, keys, uploads, origins, sockets and slow callers."""

import base64
import contextlib
import http.client
import json
import select
import shutil
import socket
import ssl
import subprocess
import time
from types import SimpleNamespace
from urllib.parse import quote

import gevent.ssl
import grpc
import h2.connection
import h2.events
import h2.settings
import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from tritonclient.grpc import service_pb2, service_pb2_grpc
from tritonclient.utils import InferenceServerException

from harness.certificates import authority
from harness.client import HOST, TIMEOUT, f32
from harness.models import Model, identity
from harness.server import ok, refused, tensor, wait_until

ECHO = identity("echo")
MODELS = [ECHO]
APP = "https://app.example"
FLAGS = ["--model-control-mode=explicit", "--load-model=echo", f"--cors-origin={APP}"]
INFER = "/v2/models/echo/infer"
BODY = json.dumps({"inputs": [tensor("X", "FP32", [1], [7])]})
NO_PROXY = [("grpc.enable_http_proxy", 0)]
ANY_PORTS = ["--http-port=0", "--grpc-port=0", "--metrics-port=0"]
# The server takes only 127.0.0.1 for its own machine.
ELSEWHERE = "127.0.0.2"


@pytest.fixture
def failed_start(larissa, tmp_path):
    """Gives what a server that must not start says."""

    def start(*flags):
        ECHO.write(tmp_path / "models")
        # Should the flags pass, this ends the server.
        result = larissa("serve", tmp_path / "models", *ANY_PORTS, "--load-model=absent", *flags)
        assert result.returncode > 0 and "absent" not in result.stderr, "the flags were accepted"
        return result.stderr

    return start


def echo(server, protocol, native, values=(7,), **options):
    result = native.infer("echo", server.clients[protocol].inputs({"X": f32(values)}), **options)
    return result.as_numpy("Y")


# TLS


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pki")
    ours, theirs = authority(folder, "ours"), authority(folder, "theirs")
    leaves = {name: ours.issue(name) for name in ("server", "renewed", "client")}
    return SimpleNamespace(ours=ours, stranger=theirs.issue("stranger"), **leaves)


def tls_flags(own):
    return [f"--tls-cert={own.certificate}", f"--tls-key={own.key}"]


def opened(server):
    server.wait_for(lambda: server.listens("http") and server.listens("grpc"), "the ports to open")
    return server


@pytest.fixture(scope="module")
def secure(launcher, pki):
    return opened(launcher(MODELS, *tls_flags(pki.server), wait=None))


@pytest.fixture(scope="module")
def mutual(launcher, pki):
    return opened(launcher(MODELS, *tls_flags(pki.server), f"--tls-client-ca={pki.ours.certificate}", wait=None))


def over_tls(server, protocol, pki, own=None):
    if protocol == "grpc":
        files = {"certificate_chain": own.certificate, "private_key": own.key} if own else {}
        options = [*NO_PROXY, ("grpc.max_receive_message_length", -1), ("grpc.use_local_subchannel_pool", 1)]
        return tritonclient.grpc.InferenceServerClient(
            server.address["grpc"], ssl=True, root_certificates=pki.ours.certificate, channel_args=options, **files
        )

    def context(**_):
        made = gevent.ssl.create_default_context(cafile=pki.ours.certificate)
        if own:
            made.load_cert_chain(own.certificate, own.key)
        return made

    return tritonclient.http.InferenceServerClient(server.address["http"], ssl=True, ssl_context_factory=context)


def assert_shut_out(native):
    with native, pytest.raises((InferenceServerException, OSError, http.client.HTTPException)):
        native.is_server_live()


@pytest.mark.parametrize("count", [1, 5_000_000])
def test_tls_carries_small_and_large_tensors(secure, protocol, pki, count):
    values = np.arange(count, dtype=np.float32)
    with over_tls(secure, protocol, pki) as native:
        for _ in range(2):
            assert np.array_equal(echo(secure, protocol, native, values), values)


def test_a_tls_port_takes_no_plain_calls(secure, protocol):
    assert_shut_out(secure.clients[protocol].connect())


def test_mutual_tls_takes_only_clients_of_its_authority(mutual, protocol, pki):
    assert_shut_out(over_tls(mutual, protocol, pki))
    assert_shut_out(over_tls(mutual, protocol, pki, pki.stranger))
    with over_tls(mutual, protocol, pki, pki.client) as native:
        assert echo(mutual, protocol, native) == [7]


def test_metrics_need_no_certificate(mutual):
    assert "nv_inference_count" in mutual.scrape().text


@pytest.mark.parametrize("is_mutual", [False, True])
def test_tritons_flags_secure_grpc_alone(launch, pki, is_mutual):
    files = [f"--grpc-server-cert={pki.server.certificate}", f"--grpc-server-key={pki.server.key}"]
    mode = ["--grpc-use-ssl-mutual=1", f"--grpc-root-cert={pki.ours.certificate}"] if is_mutual else ["--grpc-use-ssl"]
    server = launch(MODELS, *files, *mode)
    ok(server.post(INFER, data=BODY))
    assert_shut_out(over_tls(server, "grpc", pki) if is_mutual else server.grpc.connect())
    with over_tls(server, "grpc", pki, pki.client if is_mutual else None) as native:
        assert echo(server, "grpc", native) == [7]


def test_certificates_reload_and_a_broken_one_keeps_the_old(launch, pki, tmp_path):
    live = SimpleNamespace(certificate=tmp_path / "tls.crt", key=tmp_path / "tls.key")
    context = ssl.create_default_context(cafile=pki.ours.certificate)

    def put(own):
        shutil.copy(own.certificate, live.certificate)
        shutil.copy(own.key, live.key)

    def name_on(kind):
        with context.wrap_socket(connect(server, kind), server_hostname=HOST) as secured:
            return secured.getpeercert()["subject"][0][0][1]

    def names():
        return {name_on("http"), name_on("grpc")}

    put(pki.server)
    server = opened(launch(MODELS, *tls_flags(live), wait=None))
    with over_tls(server, "grpc", pki) as earlier:
        assert earlier.is_server_live()
        live.certificate.write_text("half a file")
        wait_until(lambda: names() and "stays in use" in server.output(), "a warning")
        assert names() == {"server"} and str(live.certificate) in server.output()
        put(pki.renewed)
        wait_until(lambda: names() == {"renewed"}, "the new certificate")
        assert echo(server, "grpc", earlier) == [7]


@pytest.mark.parametrize("flag", ["--tls-cert", "--tls-key", "--tls-client-ca"])
@pytest.mark.parametrize("content", [None, "", "-----BEGIN PRIVATE KEY-----\nhunter2!\n"])
def test_a_bad_certificate_file_is_named(failed_start, pki, tmp_path, flag, content):
    bad = tmp_path / "bad.pem"
    if content is not None:
        bad.write_text(content)
    files = {"--tls-cert": pki.server.certificate, "--tls-key": pki.server.key, flag: bad}
    said = failed_start(*(f"{name}={file}" for name, file in files.items()))
    assert str(bad) in said and "hunter2" not in said


def test_a_key_of_another_certificate_is_named_with_it(failed_start, pki):
    said = failed_start(f"--tls-cert={pki.server.certificate}", f"--tls-key={pki.client.key}")
    assert str(pki.server.certificate) in said and str(pki.client.key) in said


def test_half_of_the_tls_flags_stops_the_start(failed_start, pki):
    assert "--tls-key" in failed_start(f"--tls-cert={pki.server.certificate}")
    assert "--tls-cert" in failed_start(f"--tls-client-ca={pki.ours.certificate}")
    files = [f"--grpc-server-cert={pki.server.certificate}", f"--grpc-server-key={pki.server.key}"]
    assert "--grpc-root-cert" in failed_start("--grpc-use-ssl-mutual", *files)


# Keys

USER, SECOND_USER, ADMIN, WRONG = (f"{name}-0123456789abcdef" for name in ("user", "second", "admin", "wrong"))
COMMENT = "#retired-0123456789abcdef"


def bearer(key):
    return {"authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def locked(launcher, tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    (folder / "users").write_bytes(f"\ufeff{USER}\r\n\r\n{COMMENT}\r\n  {SECOND_USER} \r\n".encode())
    (folder / "admins").write_text(ADMIN)
    files = [f"--api-key-file={folder / 'users'}", f"--management-key-file={folder / 'admins'}"]
    return launcher(MODELS, *FLAGS, *files, "--log-verbose=2")


@contextlib.contextmanager
def denied(protocol, status):
    code = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED"}[status]
    with pytest.raises(InferenceServerException) as caught:
        yield
    assert caught.value.status() == (str(status) if protocol == "http" else f"StatusCode.{code}"), caught.value


@pytest.mark.parametrize("headers", [bearer(USER), bearer(ADMIN), {"x-api-key": SECOND_USER}])
def test_every_key_in_a_file_with_a_bom_and_crlf_may_infer(locked, protocol, headers):
    assert locked.clients[protocol].infer("echo", {"X": f32([7])}, headers=dict(headers)) == {"Y": [7]}


@pytest.mark.parametrize("key", [None, WRONG, COMMENT, USER[:-1], USER + "0", USER.upper()])
def test_anything_else_is_unauthenticated(locked, protocol, key):
    with denied(protocol, 401):
        locked.clients[protocol].infer("echo", {"X": f32([7])}, headers=bearer(key) if key else {})


@pytest.mark.parametrize(
    "call", ["get_server_metadata", "get_model_metadata echo", "get_model_config echo", "get_inference_statistics"]
)
def test_questions_need_a_key(locked, protocol, call):
    method, *arguments = call.split()
    with denied(protocol, 401):
        locked.clients[protocol].json(method, *arguments)
    assert locked.clients[protocol].json(method, *arguments, headers=bearer(USER))


@pytest.mark.parametrize(
    "call",
    ["load_model echo", "unload_model echo", "get_model_repository_index", "get_trace_settings", "get_log_settings"],
)
def test_management_needs_a_management_key(locked, protocol, call):
    method, *arguments = call.split()
    method = getattr(locked.clients[protocol], method)
    for status, headers in ((401, {}), (403, bearer(USER))):
        with denied(protocol, status):
            method(*arguments, headers=headers)
    method(*arguments, headers=bearer(ADMIN))
    locked.http.load_model("echo", headers=bearer(ADMIN))


@pytest.mark.parametrize("path", ["/v1/models/echo:predict", "/predictions/echo", "/v2/models/echo/generate"])
def test_the_other_routes_need_a_key(locked, path):
    assert locked.post(path, {}).status_code == 401


def test_a_401_names_its_scheme(locked):
    assert locked.post(INFER, data=BODY).headers.get("WWW-Authenticate", "").startswith("Bearer")


def test_a_stream_needs_a_key(locked):
    with locked.grpc.stream() as stream:
        assert stream.receive_error().status() == "StatusCode.UNAUTHENTICATED"
    with locked.grpc.stream(headers=bearer(USER)) as stream:
        stream.send("echo", {"X": f32([7])})
        assert stream.receive() == {"Y": [7]}


def test_health_needs_no_key(locked, protocol):
    client = locked.clients[protocol]
    assert client.is_server_live() and client.is_server_ready() and client.is_model_ready("echo")


def test_no_key_reaches_the_log_or_an_answer(locked):
    answers = []
    for key in (USER, ADMIN, WRONG):
        for headers in (bearer(key), {"x-api-key": key}):
            answers += [locked.post(path, data="{", headers=headers).text for path in (INFER, "/v2/logging")]
            with pytest.raises(InferenceServerException) as caught:
                locked.grpc.infer("absent", {"X": f32([7])}, headers=headers)
            answers.append(str(caught.value))
    assert "echo" in locked.output()
    assert "0123456789abcdef" not in "".join([locked.output(), locked.scrape().text, *answers])


@pytest.mark.parametrize("flag", ["--api-key-file", "--management-key-file"])
@pytest.mark.parametrize(
    "content, place",
    [(None, ""), ("", ""), ("# none\n\n", ""), (f"{USER}\nhunter2\n", ":2"), ("hunter2 and more words", ":1")],
)
def test_a_missing_empty_or_weak_key_file_stops_the_start(failed_start, tmp_path, flag, content, place):
    file = tmp_path / "keys"
    if content is not None:
        file.write_text(content)
    said = failed_start(f"{flag}={file}")
    assert f"{file}{place}" in said and "hunter2" not in said and USER not in said


def test_no_key_reaches_a_handler(launch, tmp_path):
    manifest = json.dumps({"runtime": "python", "model": {"modelName": "nosy", "handler": "handler.py"}})
    handler = "def handle(rows, context):\n    return rows and [str(context.get_all_request_header(0))]\n"
    (tmp_path / "keys").write_text(ADMIN)
    model = Model("nosy", 'backend: "torchserve"', {"1/MAR-INF/MANIFEST.json": manifest, "1/handler.py": handler})
    server = launch([model], f"--management-key-file={tmp_path / 'keys'}")
    for headers in (bearer(ADMIN), {"x-api-key": ADMIN}):
        seen = server.post("/predictions/nosy", {}, headers={**headers, "x-colour": "teal"}).text
        assert "teal" in seen and ADMIN not in seen


# Uploads and paths

ONNX = ECHO.files["1/model.onnx"]
UPLOAD = {"config": "{}", "file:1/model.onnx": base64.b64encode(ONNX).decode()}


def send(server, method, target, body=None, headers=None, source=HOST):
    """Gives the status and the text. Unlike requests, it leaves the target as it is."""
    connection = http.client.HTTPConnection(HOST, server.ports["http"], TIMEOUT, (source, 0))
    with contextlib.closing(connection):
        connection.request(method, target, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode()


def load(server, name, parameters, **options):
    body = json.dumps({"parameters": parameters})
    return send(server, "POST", f"/v2/repository/models/{name}/load", body, **options)


def test_this_machine_may_upload(server, client):
    client.load_model("local", config="{}", files={"file:1/model.onnx": ONNX})
    assert client.infer("local", {"X": f32([[7]])}) == {"Y": [[7]]}


@pytest.mark.parametrize("parameters", [UPLOAD, {"config": "{}"}], ids=["files", "config"])
def test_another_machine_may_load_but_not_upload(server, parameters):
    status, text = load(server, "remote", parameters, source=ELSEWHERE)
    assert status == 403 and "--allow-remote-uploads" in text and not server.ready("remote")
    assert load(server, "echo", {}, source=ELSEWHERE)[0] == 200


@pytest.mark.parametrize("header", ["x-forwarded-for", "forwarded", "x-real-ip"])
def test_a_proxy_on_this_machine_is_another_machine(client, protocol, header):
    with denied(protocol, 403):
        client.load_model("proxied", headers={header: HOST}, config="{}", files={"file:1/model.onnx": ONNX})


def test_a_management_key_or_the_flag_lets_another_machine_upload(locked, launch):
    assert load(locked, "remote", UPLOAD, source=ELSEWHERE, headers=bearer(USER))[0] == 403
    for server, headers in ((locked, bearer(ADMIN)), (launch(MODELS, *FLAGS, "--allow-remote-uploads"), {})):
        assert load(server, "remote", UPLOAD, source=ELSEWHERE, headers=headers)[0] == 200
        server.grpc.load_model("proxied", {**headers, "x-forwarded-for": HOST}, "{}", {"file:1/model.onnx": ONNX})
        assert server.ready("remote") and server.ready("proxied")


@pytest.fixture(scope="module")
def outside(server):
    """A good model beside the repository."""
    identity("outside").with_config(None).with_files({"labels": "hunter2"}).write(server.repository.parent)
    return server.repository.parent / "outside"


@pytest.mark.parametrize("name", ["../outside", "echo/../../outside", "..\\outside", "{outside}", "..", ".", "echo\0"])
def test_no_name_reaches_outside_the_repository(server, outside, name):
    name = name.format(outside=outside)
    for spelling in (quote(name), quote(name, safe=""), quote(quote(name, safe=""))):
        assert load(server, spelling, {})[0] in (400, 404)
    with server.grpc.fails("INVALID_ARGUMENT|NOT_FOUND"):
        server.grpc.load_model(name)
    assert not [entry for entry in ok(server.post("/v2/repository/index")) if "outside" in entry["name"]]


@pytest.mark.parametrize("path", ["{escape}", "../../../../../../../..{escape}", "1/../../../../../../../..{escape}"])
def test_no_uploaded_file_lands_outside_its_folder(client, tmp_path, path):
    escape = tmp_path / "escaped"
    with client.fails("INVALID_ARGUMENT"):
        files = {"file:1/model.onnx": ONNX, f"file:{path.format(escape=escape)}": b"x"}
        client.load_model("escape", config="{}", files=files)
    assert not escape.exists()


@pytest.mark.parametrize("root", ["relative", "absolute"])
@pytest.mark.parametrize("field", ["default_model_filename", "label_filename"])
def test_no_config_sent_with_a_load_names_a_file_outside(server, outside, field, root):
    config = ok(server.get("/v2/models/echo/config"))
    if field == "label_filename":
        config["output"][0][field] = f"{outside if root == 'absolute' else '../../outside'}/labels"
    else:
        config[field] = f"{outside if root == 'absolute' else '../../../outside'}/1/model.onnx"
    status, text = load(server, "echo", {"config": json.dumps(config)})
    assert status == 400, text


@pytest.mark.parametrize("path, setting", [("/v2/logging", "log_file"), ("/v2/trace/setting", "trace_file")])
def test_no_request_chooses_a_file_to_write(server, tmp_path, path, setting):
    refused(server.post(path, {setting: str(tmp_path / "written")}), (400, 501))
    assert not (tmp_path / "written").exists()


# Web pages

PREFLIGHT = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}


@pytest.mark.parametrize("origin", ["https://other.example", f"{APP}.other.example", "http://app.example", "null"])
def test_other_origins_are_refused_before_the_model_runs(server, origin):
    before = server.stats("echo")["inference_count"]
    refused(server.post(INFER, data=BODY, headers={"Origin": origin, "Content-Type": "text/plain"}), 403, origin)
    preflight = server.request("OPTIONS", INFER, headers={"Origin": origin, **PREFLIGHT})
    assert preflight.status_code == 403 and "Access-Control-Allow-Origin" not in preflight.headers
    assert server.stats("echo")["inference_count"] == before


@pytest.mark.parametrize(
    "port, method, path, headers, status",
    [
        ("http", "POST", INFER, {"Origin": "https://other.example"}, 403),
        ("http", "OPTIONS", INFER, {"Origin": APP, **PREFLIGHT}, 204),
        ("http", "POST", "/nowhere", {}, 404),
        ("http", "GET", "/v2/health/live", {}, 200),
        ("metrics", "GET", "/metrics", {}, 200),
    ],
)
def test_a_connection_outlives_an_answer_that_came_before_the_body(server, port, method, path, headers, status):
    with contextlib.closing(http.client.HTTPConnection(server.address[port], timeout=TIMEOUT)) as connection:
        for _ in range(2):
            connection.request(method, path, headers={**headers, "Content-Length": str(len(BODY))})
            response = connection.getresponse()
            response.read()
            assert (response.status, response.will_close) == (status, False)
            connection.send(BODY.encode())


def test_no_origin_is_allowed_by_default(impatient):
    refused(impatient.post(INFER, data=BODY, headers={"Origin": APP}), 403, APP)


def test_an_allowed_origin_can_read_answers_and_errors(server):
    for body, status in ((BODY, 200), ("{", 400)):
        response = server.post(INFER, data=body, headers={"Origin": APP})
        assert (response.status_code, response.headers["Access-Control-Allow-Origin"]) == (status, APP)
        assert "origin" in response.headers["Vary"].lower()


def test_a_preflight_needs_no_key_and_the_call_still_does(locked):
    response = locked.request("OPTIONS", INFER, headers={"Origin": APP, **PREFLIGHT})
    allowed = [response.headers[f"Access-Control-Allow-{what}"] for what in ("Origin", "Methods", "Headers")]
    assert (response.status_code, allowed) == (204, [APP, "POST", "authorization"])
    refused(locked.post(INFER, data=BODY, headers={"Origin": APP}), 401)


def test_the_servers_own_pages_may_call_it_and_those_of_another_port_may_not(server):
    for host in (server.address["http"], f"localhost:{server.ports['http']}"):
        ok(server.post(INFER, data=BODY, headers={"Origin": f"http://{host}", "Host": host}))
    refused(server.post(INFER, data=BODY, headers={"Origin": f"http://{server.address['metrics']}"}), 403)


def test_another_site_may_link_to_the_server_but_not_embed_it(server):
    refused(server.get("/v2", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}), 403)
    ok(server.get("/v2", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}))


def test_a_name_rebound_to_this_machine_cannot_post(server):
    host = f"rebound.example:{server.ports['http']}"
    refused(server.post(INFER, data=BODY, headers={"Host": host, "Origin": f"http://{host}"}), 403)


def test_a_name_rebound_to_this_machine_cannot_read(server):
    # A browser names no origin in a GET to what it takes for the page's own server.
    headers = {"Host": f"rebound.example:{server.ports['http']}", "User-Agent": "Mozilla/5.0"}
    refused(server.get("/v2/models/echo/config", headers=headers), 403)


@pytest.mark.parametrize("origin", ["app.example", "https://*.example", f"{APP}/page"])
def test_what_is_no_origin_stops_the_start(failed_start, origin):
    assert origin in failed_start(f"--cors-origin={origin}")


# Unix sockets


def test_unix_sockets_serve_replace_a_dead_one_and_are_removed(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unix")
    ECHO.write(folder / "models")
    paths = {kind: folder / kind for kind in ("http", "grpc")}
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(paths["http"]))
    flags = [f"--{kind}-address=unix:{path}" for kind, path in paths.items()]
    process = subprocess.Popen([*command, folder / "models", "--metrics-port=0", *flags], stdout=subprocess.DEVNULL)
    try:
        # Its default authority is the escaped path, which HTTP/2 does not allow.
        options = [("grpc.default_authority", "localhost"), ("grpc.initial_reconnect_backoff_ms", 100)]
        with grpc.insecure_channel(f"unix:{paths['grpc']}", options) as channel:
            stub = service_pb2_grpc.GRPCInferenceServiceStub(channel)
            answer = stub.ModelInfer(infer_message(1), timeout=TIMEOUT, wait_for_ready=True)
            assert list(answer.raw_output_contents) == [bytes(4)]
        with socket.socket(socket.AF_UNIX) as sock:
            sock.connect(str(paths["http"]))
            sock.sendall(head(len(BODY)) + BODY.encode())
            status, text = answer_on(sock)
            assert (status, json.loads(text)["outputs"][0]["data"]) == (200, [7])
    finally:
        process.terminate()
        status = process.wait(TIMEOUT)
    assert status == 0 and not any(path.exists() for path in paths.values())


def test_a_file_or_a_live_socket_is_not_replaced(failed_start, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unix")
    (folder / "file").write_text("kept")
    with socket.socket(socket.AF_UNIX) as live:
        live.bind(str(folder / "live"))
        live.listen()
        for path in (folder / "file", folder / "live"):
            assert str(path) in failed_start(f"--http-address=unix:{path}")
    assert (folder / "file").read_text() == "kept" and (folder / "live").is_socket()


def test_a_socket_that_is_claimed_but_not_yet_open_is_not_replaced(failed_start, tmp_path_factory):
    path = tmp_path_factory.mktemp("unix") / "both"
    assert str(path) in failed_start(f"--http-address=unix:{path}", f"--grpc-address=unix:{path}")


# Slow and greedy callers


@pytest.fixture(scope="module")
def impatient(launcher):
    return launcher(MODELS, "--header-timeout-secs=0.4", "--body-timeout-secs=0.4", "--max-streams=2")


@pytest.fixture(scope="module")
def tidy(launcher):
    return launcher(MODELS, "--idle-timeout-secs=0.4")


def connect(server, kind="http"):
    # Well under every default limit, so that a limit that is not applied fails the test.
    return socket.create_connection((HOST, server.ports[kind]), 10)


def head(length):
    return f"POST {INFER} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode()


def answer_on(sock):
    with http.client.HTTPResponse(sock) as response:
        response.begin()
        return response.status, response.read().decode()


def is_closed_by_server(sock):
    with contextlib.suppress(ConnectionResetError):
        try:
            while sock.recv(1 << 20):
                pass
        except TimeoutError:
            return False
    return True


def infer_message(count):
    inputs = [{"name": "X", "datatype": "FP32", "shape": [count]}]
    return service_pb2.ModelInferRequest(model_name="echo", inputs=inputs, raw_input_contents=[bytes(4 * count)])


def framed(message):
    return b"\0" + message.ByteSize().to_bytes(4, "big") + message.SerializeToString()


class RawGrpc:
    """HTTP/2 by hand, to send what no client would."""

    def __init__(self, sock):
        self.sock, self.h2 = sock, h2.connection.H2Connection()
        self.h2.initiate_connection()
        self.until(lambda event: isinstance(event, h2.events.RemoteSettingsChanged))

    def until(self, is_wanted):
        while True:
            self.sock.sendall(self.h2.data_to_send())
            data = self.sock.recv(1 << 16)
            assert data, "the server hung up"
            for event in filter(is_wanted, self.h2.receive_data(data)):
                return event

    def call(self, method, data, end=False):
        stream = self.h2.get_next_available_stream_id()
        headers = {":method": "POST", ":scheme": "http", ":authority": "localhost"}
        headers |= {":path": f"/inference.GRPCInferenceService/{method}", "content-type": "application/grpc"}
        self.h2.send_headers(stream, list(headers.items()))
        self.h2.send_data(stream, data, end_stream=end)
        self.sock.sendall(self.h2.data_to_send())
        return stream

    def status(self):
        event = self.until(lambda event: b"grpc-status" in dict(getattr(event, "headers", [])))
        return next(code for code in grpc.StatusCode if code.value[0] == int(dict(event.headers)[b"grpc-status"]))


def test_connections_over_the_limit_are_turned_away_until_one_closes(launch):
    server = opened(launch(MODELS, "--max-connections=2", wait=None))

    def admitted():
        sock = stack.enter_context(connect(server))
        sock.sendall(head(len(BODY)) + BODY.encode())
        return answer_on(sock)[0] == 200 and sock

    with contextlib.ExitStack() as stack:
        first, _ = wait_until(admitted, "a place"), wait_until(admitted, "a second place")
        refused(server.get("/v2"), 503, "2 connections")
        assert server.grpc.is_server_live()
        first.close()
        wait_until(admitted, "the freed place")


def test_headers_that_stop_half_way_get_a_408(impatient):
    with connect(impatient) as sock:
        sock.sendall(head(1)[:-4])
        status, text = answer_on(sock)
        assert status == 408 and "headers" in text and is_closed_by_server(sock)


def test_a_tls_handshake_that_never_comes_is_dropped(launch, pki):
    server = opened(launch(MODELS, *tls_flags(pki.server), "--header-timeout-secs=0.2", wait=None))
    with connect(server) as silent_http, connect(server, "grpc") as silent_grpc:
        assert is_closed_by_server(silent_http) and is_closed_by_server(silent_grpc)


def test_a_body_that_stops_half_way_gets_a_408(impatient):
    with connect(impatient) as sock:
        sock.sendall(head(len(BODY)) + BODY[:10].encode())
        status, text = answer_on(sock)
        assert status == 408 and "10 bytes" in text


@pytest.mark.parametrize("method", ["ModelInfer", "ModelStreamInfer"])
def test_a_grpc_message_that_stops_half_way_times_out(impatient, method):
    with connect(impatient, "grpc") as sock:
        raw = RawGrpc(sock)
        raw.call(method, framed(infer_message(8))[:-3])
        assert raw.status() == grpc.StatusCode.DEADLINE_EXCEEDED


def test_a_unary_call_whose_message_never_comes_times_out(impatient):
    with connect(impatient, "grpc") as sock:
        sock.settimeout(3)
        raw = RawGrpc(sock)
        raw.call("ModelInfer", b"")
        assert raw.status() == grpc.StatusCode.DEADLINE_EXCEEDED


def test_resting_streams_and_kept_connections_outlast_the_timeouts(impatient, tidy):
    with impatient.grpc.stream() as first, tidy.grpc.stream() as second, connect(impatient) as kept:
        for pause in (1.2, 0):
            for stream in (first, second):
                stream.send("echo", {"X": f32([7])})
                assert stream.receive() == {"Y": [7]}
            kept.sendall(head(len(BODY)) + BODY.encode())
            assert answer_on(kept)[0] == 200
            time.sleep(pause)


def test_idle_connections_are_closed(tidy):
    with connect(tidy) as silent, connect(tidy) as used, connect(tidy, "grpc") as channel:
        used.sendall(head(len(BODY)) + BODY.encode())
        assert answer_on(used)[0] == 200
        RawGrpc(channel)
        assert all(map(is_closed_by_server, (silent, used, channel)))


def test_a_grpc_response_that_is_not_being_read_is_given_up(tidy):
    with connect(tidy, "grpc") as sock:
        sock.settimeout(4)
        raw = RawGrpc(sock)
        # Over HTTP/2, a caller that stops reading closes its window and leaves the socket free.
        raw.h2.update_settings({h2.settings.SettingCodes.INITIAL_WINDOW_SIZE: 0})
        raw.call("ModelInfer", framed(infer_message(1000)), end=True)
        assert is_closed_by_server(sock)


def test_streams_over_the_limit_are_refused(impatient):
    with connect(impatient, "grpc") as sock:
        raw = RawGrpc(sock)
        assert raw.h2.remote_settings.max_concurrent_streams == 2
        raw.h2.remote_settings.max_concurrent_streams = 3
        raw.h2.remote_settings.acknowledge()
        streams = [raw.call("ModelStreamInfer", b"") for _ in range(3)]
        reset = raw.until(lambda event: isinstance(event, h2.events.StreamReset))
        assert (reset.stream_id, reset.error_code.name) == (streams[-1], "REFUSED_STREAM")


def test_bodies_still_arriving_share_one_budget_and_give_it_back(launch):
    server = launch(MODELS, "--max-queued-bytes=1MiB")
    body = BODY.encode().ljust((1 << 20) - 4000)
    for _ in range(2):
        with connect(server) as large, connect(server) as small, connect(server, "grpc") as channel:
            large.sendall(head(len(body)) + body[:-1])
            assert not select.select([large], [], [], 0.5)[0]
            small.sendall(head(20_000) + body[:10_000])
            status, text = answer_on(small)
            assert status == 503 and str(1 << 20) in text
            raw = RawGrpc(channel)
            raw.call("ModelInfer", framed(infer_message(5000))[:10_000])
            assert raw.status() == grpc.StatusCode.UNAVAILABLE
            large.sendall(body[-1:])
            assert answer_on(large)[0] == 200
