"""Run a function in a fork that can hang or die without harming its parent."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

Send = Callable[[str, Any], None]

SILENT = "silent"
"""The last message from a fork that had to be killed because it sent nothing for too long."""

_POLL_SECONDS = 0.05


def messages_from_fork(
    work: Callable[[Send], None], patience: float
) -> Generator[tuple[str, Any], None, None]:
    """Yield what `work` sends, until it ends, dies or is silent for `patience` seconds."""
    receiver, sender = Pipe(duplex=False)
    # The one other thread is execnet's, and the child never touches what that uses.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pid = os.fork()
    if pid == 0:
        _be_the_child(work, sender)
    sender.close()
    has_exited = False
    try:
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            if receiver.poll(_POLL_SECONDS):
                yield receiver.recv()
                deadline = time.monotonic() + patience
            elif has_exited:
                break
            else:
                # A grandchild may hold the pipe open, so its end alone does not tell us.
                has_exited = os.waitpid(pid, os.WNOHANG)[0] != 0
        else:
            yield SILENT, None
    except (EOFError, OSError):
        pass
    finally:
        receiver.close()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
        if not has_exited:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _be_the_child(work: Callable[[Send], None], sender: Connection) -> None:
    leave = os._exit
    try:
        # A session of its own: it can signal its group, and we can kill that, with no one else hit.
        os.setsid()
        quiet = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(quiet, descriptor)
        own_pid, lock = os.getpid(), threading.Lock()

        def send(kind: str, payload: Any) -> None:
            if os.getpid() == own_pid:  # An example may fork, and may use threads.
                with lock:
                    sender.send((kind, payload))

        work(send)
    finally:
        leave(0)
