"""`larissa infer`, `larissa models` and `larissa completions`, with NumPy as the reference for .npy."""

import io
import json
import os
import shutil
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from harness.client import HOST
from harness.models import add_sub, corrupt, identity, offset

NUMBERS = {
    "BOOL": "?", "FP16": "f2", "FP32": "f4", "FP64": "f8",
    **{f"{u.upper()}INT{8 * n}": f"{u or 'i'}{n}" for u in ("", "u") for n in (1, 2, 4, 8)},
}  # fmt: skip
MODELS = [
    *(identity(datatype, datatype, dims=(-1, -1, -1)) for datatype in [*NUMBERS, "BYTES", "BF16"]),
    identity("rows", max_batch=4),
    identity("column", "BYTES", dims=(1,), max_batch=4),
    add_sub(),
    offset("offset", {1: 1, 2: 2}, config="version_policy { all {} }"),
]


@pytest.fixture
def larissa(command, tmp_path):
    """larissa(url, *arguments) gives what it printed; with `fails`, it checks the error for those words."""

    def run(url, *arguments, stdin=b"", fails=None, **variables):
        result = subprocess.run(
            [command[0], *arguments], input=stdin, capture_output=True, cwd=tmp_path, timeout=60,
            env={**os.environ, "LARISSA_URL": url, **variables},
        )  # fmt: skip
        assert result.returncode == (0 if fails is None else 1), result.stderr
        assert all(word in result.stderr.decode() for word in fails or []), result.stderr
        return (result.stdout if fails is None else result.stderr).decode()

    return run


def url_of(server, protocol):
    return f"{protocol}://{server.address[protocol]}"


@pytest.fixture
def infer(larissa, server, protocol):
    return lambda *arguments, **options: larissa(url_of(server, protocol), "infer", *arguments, **options)


@pytest.fixture
def echo(infer, tmp_path):
    """Sends an array through an identity model, from one .npy file to another."""

    def run(model, array):
        np.save(tmp_path / "x.npy", array)
        infer(model, "X=x.npy", "--save=out")
        return np.load(tmp_path / "out/Y.npy")

    return run


@pytest.fixture
def fake():
    """fake(answer) serves that JSON to every request, and returns its address and the headers that it saw."""
    servers = []

    def start(answer, status=200, tls=None):
        seen = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                seen.append(self.headers)
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
                self.send_response(status)
                self.send_header("Content-Length", str(len(body := json.dumps(answer).encode())))
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST

        servers.append(server := HTTPServer((HOST, 0), Handler))
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return f"{HOST}:{server.server_port}", seen

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def outputs(printed):
    return {output["name"]: (output["shape"], output["data"]) for output in json.loads(printed)["outputs"]}


def npy(array, **options):
    np.lib.format.write_array(file := io.BytesIO(), array, **options)
    return file.getvalue()


def with_header(text):
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode()


def test_json_takes_its_type_and_missing_dimensions_from_the_model(infer):
    assert outputs(infer("rows", "[0.1, 2]")) == {"Y": ([1, 2], [0.1, 2])}
    assert outputs(infer("rows", "X=[[1], [-Infinity]]")) == {"Y": ([2, 1], [1, -np.inf])}
    assert outputs(infer("rows", "-3")) == {"Y": ([1, 1], [-3])}
    assert outputs(infer("column", '"a=b"')) == {"Y": ([1, 1], ["a=b"])}
    assert outputs(infer("column", '["a", "é"]')) == {"Y": ([2, 1], ["a", "é"])}


def test_versions_outputs_and_classes(infer):
    assert outputs(infer("offset", "[0]", "--model-version=1")) == {"Y": ([1], [1])}
    assert outputs(infer("add_sub", "B=[1,1,1,1]", "A=[1,2,3,4]", "--output=DIFF")) == {"DIFF": ([1, 4], [0, 1, 2, 3])}
    _, classes = outputs(infer("rows", "[1, 5, 3]", "--top=2"))["Y"]
    assert [text.split(":")[1] for text in classes] == ["1", "2"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_and_standard_input(infer, tmp_path, encoding):
    request = {"id": "7", "inputs": [{"name": "X", "datatype": "FP32", "shape": [1, 1], "data": [4]}]}
    for value in (request, [4]):
        text = (json.dumps(value, indent=1).replace("\n", "\r\n") + "\r\n").encode(encoding)
        (tmp_path / "a=b.json").write_bytes(text)
        for printed in (infer("rows", "a=b.json"), infer("rows", stdin=text)):
            assert outputs(printed) == {"Y": ([1, 1], [4])}
            assert json.loads(printed).get("id") == ("7" if value is request else None)
    assert outputs(infer("rows", "X=a=b.json")) == {"Y": ([1, 1], [4])}


@pytest.mark.parametrize("datatype", NUMBERS)
def test_npy_in_every_byte_order_and_layout(echo, datatype):
    array = (np.arange(24).reshape(2, 3, 4) % 23).astype(NUMBERS[datatype])
    for given in (array, np.asfortranarray(array.astype(array.dtype.newbyteorder(">")))):
        np.testing.assert_array_equal(echo(datatype, given), array, strict=True)


def test_npy_strings_scalars_and_empty_arrays(echo, infer):
    words = np.array([[["a", "안녕🙂", ""], ["two words", "b", "c"]]])
    for given in (words, np.asfortranarray(words.astype(">U9")), np.char.encode(words)):
        np.testing.assert_array_equal(echo("BYTES", given), words, strict=True)
    raw = np.array([[[b"\xff", b"ab"]]])
    np.testing.assert_array_equal(echo("BYTES", raw), raw, strict=True)
    infer("BYTES", stdin=npy(raw), fails=["--save"])
    assert echo("FP32", np.float32(2)).tolist() == [[[2]]]
    assert echo("FP32", np.zeros((2, 0, 3), "f4")).shape == (2, 0, 3)
    assert outputs(infer("rows", stdin=npy(np.ones(1, "f4"), version=(3, 0)))) == {"Y": ([1, 1], [1])}


def test_a_final_zero_byte_is_printed_but_cannot_be_saved(infer):
    assert outputs(infer("column", '["a\\u0000"]')) == {"Y": ([1, 1], ["a\0"])}
    infer("column", '["a\\u0000"]', "--save", "saved", fails=["zero byte"])


def test_numpys_default_types_are_cast_where_nothing_is_lost(echo, infer):
    for model, values in [("FP32", [0.5, np.nan, np.inf]), ("FP16", [-2]), ("UINT8", [255]), ("INT32", [3.0])]:
        np.testing.assert_array_equal(echo(model, np.array(values)), np.array([[values]], NUMBERS[model]), strict=True)
    np.testing.assert_array_equal(echo("BF16", np.float32([1.501])), np.float32([[[1.5]]]), strict=True)
    for model, value in [("FP32", 0.1), ("FP32", 2**24 + 1), ("FP32", 1e300), ("UINT8", -1), ("INT32", np.nan)]:
        infer(model, stdin=npy(np.array([0, value])), fails=['input "X"', model, "element 1", "astype"])


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        (npy(np.zeros(4, "f4"))[:-1], "needs 16 bytes, but it has 15"),
        (npy(np.zeros(4, "f4"))[:20], "cut short"),
        (npy(np.array([{}])), "pickled"),
        (npy(np.zeros(1, "c8")), "no type for <c8"),
        (npy(np.zeros(1, [("a", "f4")])), "not a plain array"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "claims 4294967295 bytes"),
        (with_header("{'descr': '<f4', 'fortran_order': True, 'shape': (1000000, 1000000)}"), "but it has 0"),
        (with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({2**40}, {2**40})}}"), "too large"),
        (with_header(f"{{'descr': '<U0', 'fortran_order': False, 'shape': ({2**40},)}}"), "no size"),
        (with_header("(" * 9000), "not a plain array"),
        (b"\xff\xd8\xff\xe0", "neither JSON nor a .npy"),
        (b"", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_by_name(larissa, server, tmp_path, contents, expected):
    (tmp_path / "bad.npy").write_bytes(contents)
    larissa(server.address["http"], "infer", "rows", "bad.npy", fails=["bad.npy", expected])


def test_mistakes_say_what_was_expected(infer):
    infer("absent", "[1]", fails=["absent"])
    infer("add_sub", "[1]", fails=['["A", "B"]', "NAME=VALUE"])
    infer("rows", "Z=[1]", fails=['no input "Z"', '["X"]'])
    infer("column", '"a"', "--top=1", fails=["needs scores"])
    infer("rows", "X=[1]", "[2]", fails=["twice"])
    infer("offset", "[1.5]", fails=['input "X"', "INT32", "1.5"])
    infer("column", "hello", fails=['no file "hello"', "'\"text\"'"])


def test_a_server_that_cannot_be_reached(larissa, server, protocol):
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        url = f"{protocol}://{HOST}:{closed.getsockname()[1]}"
        larissa(url, "models", fails=[url, "Nothing is listening"])
        closed.listen()
        larissa(url, "models", "--timeout=0.05", fails=["no answer", "--timeout"])
    larissa(f"{protocol}s://{server.address[protocol]}", "models", fails=["scheme"])
    larissa(server.address["grpc"], "infer", "rows", "[1]", fails=["grpc://"])
    larissa(f"grpc://{server.address['http']}", "models", fails=["HTTP 404", "gRPC port"])


def test_headers_reach_the_server(larissa, launch, protocol):
    flag = {"http": "--http-restricted-api", "grpc": "--grpc-restricted-protocol"}[protocol]
    url = url_of(launch([identity("m")], f"{flag}=inference:key=a:b"), protocol)
    larissa(url, "infer", "m", "[1]", fails=["--header"])
    name = "key" if protocol == "http" else "triton-grpc-protocol-key"
    assert outputs(larissa(url, "infer", "m", "[1]", f"--header={name}: a:b")) == {"Y": ([1], [1])}


def test_headers_before_and_after_the_action_are_all_sent(larissa, fake):
    address, seen = fake({})
    larissa(address, "models", "-H", "a: 1", "load", "m", "-H", "b: 2")
    assert (seen[0]["a"], seen[0]["b"]) == ("1", "2")


def test_an_array_needs_no_metadata_but_json_does(larissa, launch):
    url = url_of(launch([identity("m")], "--http-restricted-api=metadata:key=a"), "http")
    assert outputs(larissa(url, "infer", "m", "X=-", stdin=npy(np.ones(1, "f4")))) == {"Y": ([1], [1])}
    larissa(url, "infer", "m", "[1]", fails=["--header"])


def test_a_chosen_output_keeps_its_parameters(infer):
    x = {"name": "X", "datatype": "FP32", "shape": [1, 2], "data": [4, 5]}
    request = json.dumps({"inputs": [x], "outputs": [{"name": "Y", "parameters": {"classification": 1}}]})
    assert outputs(infer("rows", request, "--output=Y")) == {"Y": ([1, 1], ["5.000000:1"])}


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_tls_trusts_only_the_platforms_roots(larissa, fake, tmp_path):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
    names = ["-subj", "/CN=test", "-addext", f"subjectAltName=IP:{HOST}", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run([*make.split(), *names], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    address, seen = fake([{"name": "m"}], tls=context)
    larissa(f"https://{address}", "models", fails=["certificate", "SSL_CERT_FILE"])
    assert not seen
    assert json.loads(larissa(f"https://{address}", "models", "--json", SSL_CERT_FILE="cert.pem")) == [{"name": "m"}]


def test_a_servers_text_stays_text(larissa, fake, tmp_path):
    odd = "a\x1b[2J\x9b\x7f\nb"
    index = [{"name": odd, "version": odd, "state": odd, "reason": odd}]
    as_json = larissa(fake(index)[0], "models", "--json")
    assert json.loads(as_json) == index
    for printed in (
        as_json,
        larissa(fake(index)[0], "models"),
        larissa(fake({"error": odd}, 500)[0], "models", fails=[]),
    ):
        assert printed.replace("\n", "").isprintable()

    names = ["../up", str(tmp_path / "root"), "..", "a/b", "a%2Fb", odd]
    answer = {"outputs": [{"name": name, "datatype": "INT8", "shape": [], "data": [i]} for i, name in enumerate(names)]}
    larissa(fake(answer)[0], "infer", "m", '{"inputs": []}', "--save=out")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert sorted(np.load(path).tolist() for path in (tmp_path / "out").iterdir()) == list(range(len(names)))


def test_listing_loading_and_unloading(larissa, launch, protocol):
    server = launch([offset("first", {1: 1}), corrupt("bad")], "--model-control-mode=explicit")
    url = url_of(server, protocol)
    assert larissa(url, "models", "load", "first") == "loaded first\n"
    assert larissa(url, "models") == "NAME   VERSION  STATE  REASON\nbad    -        -\nfirst  1        READY\n"
    larissa(url, "models", "load", "bad", fails=['cannot load "bad"'])
    assert json.loads(larissa(url, "models", "--json")) == server.post("/v2/repository/index").json()
    larissa(url, "models", "unload", "firts", fails=['did you mean "first"'])
    assert larissa("", "models", "unload", "first", "--url", url) == "unloaded first\n"
    server.wait_for(lambda: not server.ready("first"), "the unload")


def test_loading_with_a_config_or_from_a_folder(larissa, launch, protocol, tmp_path):
    model = offset("m", {1: 1, 2: 2})
    url = url_of(launch([model], "--model-control-mode=explicit"), protocol)
    (tmp_path / "c.pbtxt").write_text(model.config + "version_policy { specific { versions: 1 } }")
    (tmp_path / "c.json").write_text('{"backend": "onnxruntime"}', encoding="utf-16")
    for config, added in (("c.pbtxt", 1), ("c.json", 2)):
        larissa(url, "models", "load", "m", "--config", config)
        assert outputs(larissa(url, "infer", "m", "[0]"))["Y"][1] == [added]

    for upload in (offset("configured", {3: 30}), offset("bare", {3: 30}).with_config(None)):
        upload.write(tmp_path / "local")
        larissa(url, "models", "load", upload.name, "--from", f"local/{upload.name}")
        assert outputs(larissa(url, "infer", upload.name, "[0]"))["Y"][1] == [30]
    larissa(url, "models", "load", "m", "--from=local", fails=["version folder"])


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "powershell", "elvish"])
def test_completions(larissa, shell):
    script = larissa("", "completions", shell)
    assert all(word in script for word in ("unload", "model-version", "model-repository"))
    if shell == "bash":
        typed = 'COMP_WORDS=(larissa models unl) COMP_CWORD=2; _larissa larissa unl models; echo "${COMPREPLY[@]}"'
        assert subprocess.run(["bash"], input=f"{script}\n{typed}", capture_output=True, text=True).stdout == "unload\n"
