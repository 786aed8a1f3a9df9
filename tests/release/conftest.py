"""Larissa as users install it, in a home and a working folder that hold nothing."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

# Each would point the server at something that this machine already has.
HINTS = ("LARISSA_", "XDG_", "ORT_DYLIB_PATH", "LD_LIBRARY_PATH", "LIBTORCH", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHON")


def pytest_addoption(parser):
    parser.addoption("--packages", type=Path, help="the folder that `cargo xtask dist` filled")
    parser.addoption("--git-url", help="a repository for `cargo install --git`, which makes a release build")


def pytest_generate_tests(metafunc):
    ways = {"archive": "packages", "wheel": "packages", "git": "git_url"}
    chosen = [way for way, option in ways.items() if metafunc.config.getoption(option)]
    if not chosen:
        raise pytest.UsageError("pass --packages=FOLDER, --git-url=URL or both")
    metafunc.parametrize("installed", chosen, indirect=True)


def from_archive(config, folder):
    (archive,) = config.getoption("packages").glob("*.tar.gz")
    with tarfile.open(archive) as members:
        members.extractall(folder, **({"filter": "data"} if hasattr(tarfile, "data_filter") else {}))
    (program,) = folder.glob("*/larissa")
    # Only a Python with NumPy: there is no cargo to build a worker with.
    return program, {"PATH": os.path.dirname(sys.executable)}


def from_wheel(config, folder):
    (wheel,) = config.getoption("packages").glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "--quiet", wheel], check=True)
    # Not even a Python, since the environment is not activated.
    return folder / "bin/larissa", {"PATH": str(folder / "nothing")}


def from_git(config, folder):
    url = config.getoption("git_url")
    subprocess.run(["cargo", "install", "--locked", "--git", url, "--root", folder, "larissa"], check=True)
    # The worker is built with the user's own Rust.
    homes = {"CARGO_HOME": ".cargo", "RUSTUP_HOME": ".rustup"}
    return folder / "bin/larissa", {name: os.environ.get(name, str(Path.home() / it)) for name, it in homes.items()}


@pytest.fixture
def installed(request, tmp_path, monkeypatch):
    """The program's path. Processes that the test starts get the empty home."""
    install = {"archive": from_archive, "wheel": from_wheel, "git": from_git}[request.param]
    program, variables = install(request.config, tmp_path / "installed")
    (tmp_path / "home").mkdir()
    for name in [name for name in os.environ if name.startswith(HINTS)]:
        monkeypatch.delenv(name)
    for name, value in {**variables, "HOME": str(tmp_path / "home")}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    return str(program)
