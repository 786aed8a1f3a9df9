"""Emulators of S3, Google Cloud Storage and Azure on loopback, and a relay that can cut them off."""

import base64
import contextlib
import hashlib
import hmac
import http.client
import json
import os
import socket
import socketserver
import subprocess
import sys
import threading
from urllib.parse import quote, urlencode

from .client import HOST, TIMEOUT
from .server import free_port, wait_until

PYTHON_PACKAGES = ["moto[s3]==5.2.7", "flask==3.1.3", "flask-cors==6.0.5", "gcp-storage-emulator==2026.7.19"]
# Later releases need Node.js 22.
AZURITE = "azurite@3.35.0"


def install(folder, *commands):
    """Runs the commands, unless these same ones have already filled `folder`."""
    record, wanted = folder / "installed.txt", repr(commands)
    if not (record.exists() and record.read_text() == wanted):
        for command in commands:
            result = subprocess.run(command, capture_output=True, text=True)
            assert result.returncode == 0, f"{command} failed:\n{result.stdout[-2000:]}{result.stderr[-2000:]}"
        record.write_text(wanted)


def new_venv(folder):
    return [os.path.realpath(sys.executable), "-m", "venv", "--clear", str(folder)]


def python_with_emulators(tools):
    """They have an environment of their own, so that their dependencies cannot clash with the tests."""
    folder = tools / "python"
    python = str(folder / "bin" / "python")
    install(folder, new_venv(folder), [python, "-m", "pip", "install", "--quiet", *PYTHON_PACKAGES])
    return python


class Emulator:
    page_size = 1000

    def __init__(self, tools, folder):
        self.port, log = free_port(), folder / "emulator.log"
        environment = {**os.environ, "AWS_EC2_METADATA_DISABLED": "true", "AZURITE_ACCOUNTS": f"account:{Azure.key}"}
        command = self.command(tools)
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd=folder, env=environment
            )

        def listens():
            assert self.process.poll() is None, log.read_text(errors="replace")
            with socket.socket() as sock:
                return sock.connect_ex((HOST, self.port)) == 0

        try:
            wait_until(listens, "the emulator", timeout=180)
        except BaseException:
            self.stop()
            raise

    def stop(self):
        self.process.kill()
        self.process.wait()

    def send(self, method, target, body=b"", **headers):
        """Uses http.client, which leaves a `..` in the target as it is."""
        headers = {"Content-Type": "application/octet-stream"} | {k.replace("_", "-"): v for k, v in headers.items()}
        with contextlib.closing(http.client.HTTPConnection(HOST, self.port, timeout=3 * TIMEOUT)) as connection:
            connection.request(method, target, body, headers)
            response = connection.getresponse()
            text = response.read()
            assert response.status < 300, f"{method} {target}: {response.status} {text}"


class S3(Emulator):
    def command(self, tools):
        return [python_with_emulators(tools), "-m", "moto.server", "--host", HOST, "--port", str(self.port)]

    def create(self, bucket):
        self.send("PUT", f"/{bucket}")

    def put(self, bucket, key, data):
        self.send("PUT", f"/{bucket}/{quote(key)}", data, Authorization="AWS id:signature")

    def access(self, bucket, host):
        """The bucket's address, and the variables that a server needs to read it at `host`."""
        return f"s3://{host}/{bucket}", {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"}


class Google(Emulator):
    def command(self, tools):
        options = ["--host", HOST, "--port", str(self.port), "--no-store-on-disk"]
        return [python_with_emulators(tools), "-m", "gcp_storage_emulator", "start", *options]

    def create(self, bucket):
        self.send("POST", "/storage/v1/b", json.dumps({"name": bucket}), Content_Type="application/json")

    def put(self, bucket, key, data):
        self.send("POST", f"/upload/storage/v1/b/{bucket}/o?{urlencode({'uploadType': 'media', 'name': key})}", data)

    def access(self, bucket, host):
        return f"gs://{bucket}", {"STORAGE_EMULATOR_HOST": f"http://{host}"}


class Azure(Emulator):
    page_size = 5000
    key = base64.b64encode(b"a key for the emulator").decode()

    def command(self, tools):
        folder = tools / "node"
        install(folder, ["npm", "install", "--prefix", str(folder), "--no-audit", "--ignore-scripts", AZURITE])
        options = ["--silent", "--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck"]
        return [folder / "node_modules/.bin/azurite-blob", "--blobHost", HOST, "--blobPort", str(self.port), *options]

    def signature(self, permissions):
        """An account SAS."""
        expiry, version = "2999-01-01T00:00:00Z", "2019-12-12"
        text = f"account\n{permissions}\nb\nsco\n\n{expiry}\n\n\n{version}\n"
        proof = base64.b64encode(hmac.digest(base64.b64decode(self.key), text.encode(), hashlib.sha256))
        return urlencode({"sv": version, "ss": "b", "srt": "sco", "sp": permissions, "se": expiry, "sig": proof})

    def create(self, bucket):
        self.send("PUT", f"/account/{bucket}?restype=container&{self.signature('wc')}")

    def put(self, bucket, key, data):
        target = f"/account/{bucket}/{quote(key, safe='')}?{self.signature('wc')}"
        self.send("PUT", target, data, x_ms_blob_type="BlockBlob")

    def access(self, bucket, host):
        variables = {"AZURE_STORAGE_KEY": self.key, "AZURE_STORAGE_SERVICE_ENDPOINT": f"http://{host}/account"}
        return f"as://account/{bucket}", variables


class Relay(socketserver.ThreadingTCPServer):
    """Passes connections on to a port. While `down`, it hangs up on everyone."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, port):
        super().__init__((HOST, 0), _Link)
        self.target, self.host = port, f"{HOST}:{self.server_address[1]}"
        self.down = False
        # It goes down by itself when one connection has brought back this many bytes.
        self.allowance = None
        self.asked = bytearray()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def restore(self):
        self.allowance, self.down = None, False

    def stop(self):
        self.down = True
        self.shutdown()
        self.server_close()


class _Link(socketserver.BaseRequestHandler):
    def handle(self):
        if not self.server.down:
            with socket.create_connection((HOST, self.server.target)) as far:
                answers = threading.Thread(target=self.carry, args=[far, self.request], daemon=True)
                answers.start()
                self.carry(self.request, far)
                answers.join()

    def carry(self, source, sink):
        relay, count = self.server, 0
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(1 << 16)) and not relay.down:
                if source is self.request:
                    relay.asked += data
                sink.sendall(data)
                count += len(data)
                if count >= (relay.allowance or sys.maxsize):
                    relay.down = True
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
