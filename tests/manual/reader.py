"""Types a page's commands into a shell, in a folder of its own that cannot reach other machines."""

import contextlib
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from subprocess import DEVNULL, PIPE

from harness.client import HOST
from harness.server import free_port, wait_until

from . import commands, output, props
from .pages import ROOT

# A block that needs any other program fails, since these and the built ones are all that PATH has.
TOOLS = ("bash", "cat", "cp", "curl", "env", "grep", "ln", "ls", "mkdir", "mv", "openssl", "sed")

# Each is added unless the command has it. Measuring in earnest takes minutes.
SEARCH = ["--duration=30ms", "--instances=1", "--threads=1", "--batch-sizes=4", "--delays=0", "--concurrency=4"]
HURRY = {"perf": ["--duration=50ms", "--warm-up=10ms"], "tune": SEARCH, "optimize": SEARCH}

# How this machine reaches the Hub and the package index.
NETWORK_SETTINGS = r"(?i)HF_.*|PIP_.*|.*_proxy|SSL_CERT_.*|.*_CA_BUNDLE"

# The Rust examples that serve, by the usage that each gives in its first comment.
EXAMPLE_SERVERS = {
    name
    for file in ROOT.glob("examples/*/src/**/*.rs")
    for name in re.findall(r"`([\w-]+) \[PORT\]`", file.read_text())
}

PATIENCE = 180


class Reader(contextlib.ExitStack):
    """A server runs until the next is started, as if in a second terminal."""

    def __init__(self, larissa, folder, cache, may_download):
        super().__init__()
        self.home, self.may_download, self.server = folder, may_download, None
        self.ports = {port: free_port() for port in commands.DEFAULT_PORTS}
        props.lay_out(folder, self.ports)
        (folder / ".curlrc").write_text("fail-with-body\nsilent\nshow-error\n")
        self.variables = {
            "HOME": str(folder),
            "PWD": str(folder),
            "PATH": str(self._programs(larissa)),
            "LARISSA_CACHE_DIR": str(cache),
            "LARISSA_URL": f"localhost:{self.ports[8000]}",
            "LARISSA_STORE_ANONYMOUS": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "NO_GCE_CHECK": "true",
            "ORT_DISABLE_TELEMETRY": "1",
            **self._network(),
            "no_proxy": ",".join(commands.LOOPBACK),
        }
        self.callback(lambda: _kill(self.server))

    def _programs(self, larissa):
        folder = self.home / ".programs"
        folder.mkdir()
        for built in larissa.parent.iterdir():
            if built.is_file() and os.access(built, os.X_OK):
                (folder / built.name).symlink_to(built)
        for tool in TOOLS:
            (folder / tool).symlink_to(shutil.which(tool))
        # A link to a virtual environment's Python would leave that environment.
        (folder / "python3").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
        (folder / "python3").chmod(0o755)
        return folder

    def _network(self):
        if self.may_download:
            return {name: value for name, value in os.environ.items() if re.fullmatch(NETWORK_SETTINGS, name)}
        # It never listens, so whatever is sent through it is refused.
        proxy = self.enter_context(socket.socket())
        proxy.bind((HOST, 0))
        return dict.fromkeys(("all_proxy", "ALL_PROXY"), f"http://{HOST}:{proxy.getsockname()[1]}")

    def follow(self, block):
        typed = [commands.without_cargo(command) for command in commands.split(block.text)]
        outside = [it for command in typed for it in commands.outside_addresses(command)]
        outside = [it for it in outside if not (self.may_download and it.startswith("hf://"))]
        assert not outside, f"{block} names {outside}; list it in tests/manual/exceptions.py"

        shown = block.output and self._move_ports(block.output)
        printed = ""
        for command in typed:
            if _starts_server(command):
                self._serve(command, block)
                continue
            if _calls_server(command) and not self.server:
                self._serve("larissa serve models", block)
            result = self._run(command)
            printed += result.stdout + (result.stderr if result.returncode else "")
            shows_failure = shown and "error" in shown and command is typed[-1]
            assert result.returncode == 0 or shows_failure, (
                f"{block}: `{command}` exited with {result.returncode}:\n{result.stdout}{result.stderr}\n"
                "If no test can run it, list it in tests/manual/exceptions.py"
            )
        if shown and _starts_server(typed[-1]):
            # The lines after the first address may still be on their way.
            with contextlib.suppress(AssertionError):
                wait_until(lambda: output.agree(shown, self._server_said()), "the rest")
            printed += self._server_said()
        assert not shown or output.agree(shown, printed), f"{block} shows:\n{shown}\nbut printed:\n{printed}"

    def _move_ports(self, text):
        return re.sub(r"(:|port[ =])(\d{4})\b", lambda it: f"{it[1]}{self.ports.get(int(it[2]), it[2])}", text)

    def _confine(self, command):
        """Moves ports to free ones, all interfaces to loopback, and absolute paths into the folder."""
        command = self._move_ports(command).replace("0.0.0.0", HOST)
        return re.sub(r"""(?<=[\s=:"'])/(?!dev/)(?=[a-z])""", "./", command)

    def _run(self, command):
        command = self._confine(_hurried(command))
        state = self.home / ".variables"
        state.unlink(missing_ok=True)
        script = ["bash", "-aeo", "pipefail", "-c", f"{command}\nenv -0 > {shlex.quote(str(state))}"]
        with subprocess.Popen(script, **self._context(), stdout=PIPE, stderr=PIPE, text=True) as process:
            try:
                printed = process.communicate(timeout=PATIENCE)
            finally:
                _kill(process)
        if state.exists():
            self.variables = dict(entry.split("=", 1) for entry in state.read_text().split("\0") if entry)
        return subprocess.CompletedProcess(script, process.returncode, *printed)

    def _context(self, **variables):
        environment = self.variables | variables
        return {"cwd": environment["PWD"], "env": environment, "stdin": DEVNULL, "start_new_session": True}

    def _serve(self, command, block):
        self.stop_server()
        command = self._confine(command).removesuffix("&")
        is_example = command.split()[0] in EXAMPLE_SERVERS
        command += f" {self.ports[8000]}" if is_example else ""
        with (self.home / ".out").open("wb") as out, (self.home / ".log").open("wb") as log:
            context = self._context(**self._listening(command))
            self.server = subprocess.Popen(["bash", "-c", f"exec env {command}"], **context, stdout=out, stderr=log)

        def is_open():
            assert self.server.poll() is None, f"{block}: `{command}` exited:\n{self._server_said()}{self._log()}"
            if is_example:
                with socket.socket() as probe:
                    return probe.connect_ex((HOST, self.ports[8000])) == 0
            return re.search(r"(?m)^(HTTP|gRPC) ", self._server_said())

        wait_until(is_open, f"`{command}` at {block}", timeout=PATIENCE)

    def _listening(self, command):
        """TorchServe's ports are in `config.properties`, and it refuses Triton's flags for them."""
        words = commands.invocations(command)[0]
        if any(word.startswith(("--model-store", "--ts-config")) for word in words):
            return {}
        in_kserves_layout = any(os.path.isdir(f"{self.variables['PWD']}/{word}/model-store") for word in words)
        usual = {"HTTP": 8080, "GRPC": 8081} if in_kserves_layout else {"HTTP": 8000, "GRPC": 8001, "METRICS": 8002}
        return {f"LARISSA_{kind}_PORT": str(self.ports[port]) for kind, port in usual.items()}

    def _server_said(self):
        return (self.home / ".out").read_text()

    def _log(self):
        return (self.home / ".log").read_text()

    def stop_server(self):
        if self.server:
            self.server.send_signal(signal.SIGINT)
            assert self.server.wait(PATIENCE) in (0, -signal.SIGINT), self._log()
            self.server = None


def _kill(process):
    if process and process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _subcommands(command):
    return [words[1] for words in commands.invocations(command) if words[0] == "larissa" and words[1:]]


def _starts_server(command):
    return command.split()[0] in EXAMPLE_SERVERS or (_subcommands(command) == ["serve"] and "--help" not in command)


def _calls_server(command):
    return "localhost" in command or {"infer", "models", "perf"} & set(_subcommands(command))


def _hurried(command):
    for name in _subcommands(command):
        flags = [flag for flag in HURRY.get(name, []) if flag.split("=")[0] not in command]
        command = command.replace(f"larissa {name}", " ".join(["larissa", name, *flags]))
    return command
