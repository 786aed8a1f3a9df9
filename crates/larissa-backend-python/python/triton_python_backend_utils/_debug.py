"""What `breakpoint()` does in a served model, which has no terminal."""

from __future__ import annotations

import socket
import sys
import tempfile
from types import FrameType
from typing import Any

from ._host import Logger


def _place(frame: FrameType) -> str:
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def skip(*_: Any, **__: Any) -> None:
    Logger.log_warn(f"the breakpoint at {_place(sys._getframe(1))} is skipped; pass --debug-python to stop there")


def stop(*_: Any, **__: Any) -> None:
    import pdb

    frame = sys._getframe(1)
    # Only this user can enter the folder, and so reach the debugger.
    with tempfile.TemporaryDirectory(prefix="larissa-") as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/pdb")
        listener.listen(1)
        Logger.log_warn(f"stopped at {_place(frame)}; run: larissa attach {folder}/pdb")
        connection = listener.accept()[0]
    reader, writer = connection.makefile("r"), connection.makefile("w", buffering=1)

    class Debugger(pdb.Pdb):
        def do_continue(self, arg: str) -> bool:
            super().do_continue(arg)
            if not self.breaks:
                for stream in (writer, reader, connection):
                    stream.close()
            return True

        def do_quit(self, arg: str) -> bool:
            """Leaving lets the model go on."""
            self.clear_all_breaks()
            return self.do_continue("")

    # Each of pdb's other names for these is bound to its own method.
    for alias, command in {"c": "continue", "cont": "continue", "q": "quit", "exit": "quit", "EOF": "quit"}.items():
        setattr(Debugger, f"do_{alias}", getattr(Debugger, f"do_{command}"))
    Debugger(stdin=reader, stdout=writer, nosigint=True, readrc=False).set_trace(frame)
