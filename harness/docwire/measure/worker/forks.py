"""Run a function in a fork that can hang, die or fill its memory without harming its parent."""

import os
import resource
import selectors
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from enum import Enum
from multiprocessing.connection import Connection, Pipe
from pickle import dumps, loads  # By name, since an example may patch the module.
from typing import NamedTuple

import psutil

from docwire.contracts.processes import fork_worker

Send = Callable[[object], None]

_POLL_SECONDS = 0.05
_SECONDS_BETWEEN_WEIGHINGS = 0.1
_WEIGHINGS_PER_SEARCH = 3
"""To find a fork's children, psutil has to look at every process on the machine."""


class ForkLimits(NamedTuple):
    """When a fork is killed."""

    silence: float
    """The most seconds between two of its messages."""
    memory: int = psutil.virtual_memory().total // 2
    """The most bytes that it and the processes below it may hold."""


class Ending(Enum):
    """The last message, which does not come from the fork itself."""

    OVER_LIMIT = "the fork was killed because it went past a limit"


def messages_from_fork(
    work: Callable[[Send], None], limits: ForkLimits
) -> Generator[object, None, None]:
    """Yield what `work` sends, until it ends, dies or goes past a limit. It may send new limits."""
    receiver, sender = Pipe(duplex=False)
    pid = fork_worker()
    if pid == 0:
        _be_the_child(work, sender)
    sender.close()
    has_exited, weights = False, _weights(pid)
    selector = selectors.DefaultSelector()  # `Connection.poll` would make one for each message.
    selector.register(receiver, selectors.EVENT_READ)
    try:
        last_heard = last_weighed = time.monotonic()
        while (now := time.monotonic()) < last_heard + limits.silence:
            if now > last_weighed + _SECONDS_BETWEEN_WEIGHINGS and not has_exited:
                last_weighed = now
                if next(weights) > limits.memory:
                    break
            if selector.select(_POLL_SECONDS):
                if isinstance(message := loads(receiver.recv_bytes()), ForkLimits):
                    limits = message
                else:
                    yield message
                last_heard = time.monotonic()
            elif has_exited:
                return
            else:
                # A grandchild may hold the pipe open, so its end alone does not tell us.
                has_exited = pid in _reap()
        yield Ending.OVER_LIMIT
    except (EOFError, OSError):
        pass
    finally:
        selector.close()
        receiver.close()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
        if not has_exited:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def peak_memory() -> int:
    """Return the most bytes that this process has held, with the largest child that has ended."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_maxrss for each in usages) * (1 if sys.platform == "darwin" else 1024)


def _weights(pid: int) -> Iterator[int]:
    """Yield, whenever asked, the memory of a child plus that of the largest process below it.

    Forks share most of their pages, so a sum over all of them would count those many times.
    """
    below: list[int] = []
    while True:
        for _ in range(_WEIGHINGS_PER_SEARCH):
            yield _memory(pid) + max(map(_memory, below), default=0)
        with suppress(psutil.Error):
            below = [each.pid for each in psutil.Process(pid).children(recursive=True)]


def _memory(pid: int) -> int:
    with suppress(psutil.Error):
        return psutil.Process(pid).memory_info().rss
    return 0


def _reap() -> set[int]:
    """Return the children that have ended. They include the orphans that a worker adopts."""
    ended = set()
    with suppress(ChildProcessError):
        while pid := os.waitpid(-1, os.WNOHANG)[0]:
            ended.add(pid)
    return ended


def _be_the_child(work: Callable[[Send], None], sender: Connection) -> None:
    leave = os._exit
    try:
        # A session of its own: it can signal its group, and we can kill that, with no one else hit.
        os.setsid()
        quiet = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(quiet, descriptor)
        own_pid, lock = os.getpid(), threading.Lock()

        def send(message: object) -> None:
            if os.getpid() == own_pid:  # An example may fork, and may use threads.
                with lock:
                    sender.send_bytes(dumps(message))

        work(send)
    finally:
        leave(0)
