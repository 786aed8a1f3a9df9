"""Watches the programs that tests start. A process or a thread may end between any two looks at it."""

import contextlib
from pathlib import Path

import psutil
import requests

from .server import wait_until


def direct_session():
    session = requests.Session()
    session.trust_env = False
    return session


def wait_for(process, condition, what):
    """Gives the first truthy value of `condition()`, which may fail to connect until then."""

    def check():
        assert process.poll() is None, f"it exited before {what}:\n{process.log.read_text()[-4000:]}"
        try:
            return condition()
        except OSError:
            return False

    return wait_until(check, what, timeout=90)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def threads_of(pid):
    """The fields of each thread's /proc status, such as "Name"."""
    threads = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            fields = (line.partition(":") for line in (task / "status").read_text().splitlines())
            threads.append({name: value.strip() for name, _, value in fields})
    return threads


def thread_names(pid, *prefixes):
    return sorted(thread["Name"] for thread in threads_of(pid) if thread["Name"].startswith(prefixes))
