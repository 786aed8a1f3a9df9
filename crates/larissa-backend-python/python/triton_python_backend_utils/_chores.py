"""Work left by finalisers, which may run while their thread holds any lock and so must take none."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable

_chores: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()

later = _chores.put


def start() -> None:
    def work() -> None:
        while True:
            _chores.get()()

    threading.Thread(target=work, name="chores", daemon=True).start()
