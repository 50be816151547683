"""Find and end the processes that contracts leave behind."""

import contextlib
import os
import sys
import threading
import time
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

RUN_VARIABLE = "DOCWIRE_RUN"
"""Inherited by everything that a run starts, so even a daemon that has left us can be found."""

# multiprocessing starts this once, and needs it for as long as its own process lives.
_RESOURCE_TRACKER = "multiprocessing.resource_tracker"
_FORK_SERVER = "multiprocessing.forkserver"


def descendants() -> set["psutil.Process"]:
    """Return every process below this one."""
    if hasattr(os, "waitid"):
        # Asking psutil takes milliseconds, and nearly always there is no child.
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return set()
    import psutil

    return set(psutil.Process().children(recursive=True))


def has_other_threads() -> bool:
    """Whether an import has started a thread, which a fork does not inherit."""
    # execnet's own thread is not started through `threading`, so it is at most a dummy there.
    kinds = (type(thread).__name__ for thread in threading.enumerate())
    return any(kind not in ("_MainThread", "_DummyThread") for kind in kinds)


def can_fork() -> bool:
    """Whether a fork would be a whole copy of this process."""
    # On macOS, system libraries that a contract calls may crash in a fork.
    return sys.platform == "linux" and not has_other_threads()


def fork_worker() -> int:
    """Fork a worker, and return what `os.fork` does."""
    # The one other thread is execnet's, and the child never touches what that uses.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return os.fork()


def has_had_children() -> bool:
    """Whether this process may have started a child. One that has ended shows as memory used."""
    if sys.platform == "win32":
        return True
    import resource

    return bool(descendants() or resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)


def end(processes: Iterable["psutil.Process"]) -> None:
    """Kill processes."""
    for process in processes:
        import psutil

        with contextlib.suppress(psutil.Error):
            command = " ".join(process.cmdline())
            if _RESOURCE_TRACKER not in command:
                process.kill()
            # multiprocessing starts another fork server only if it finds the last one dead.
            for _ in range(1000 if _FORK_SERVER in command else 0):
                if process.status() == psutil.STATUS_ZOMBIE:
                    break
                time.sleep(0.001)


def end_run(token: str) -> None:
    """Kill every other process that inherited `token`, and all that those have started."""
    import psutil

    def is_marked(process: psutil.Process) -> bool:
        with contextlib.suppress(psutil.Error):
            return process.pid != os.getpid() and process.environ().get(RUN_VARIABLE) == token
        return False

    # A process may start another just before it is killed, so look again until none is new.
    ended: set[psutil.Process] = set()
    while marked := set(filter(is_marked, psutil.process_iter())) - ended:
        for process in list(marked):
            with contextlib.suppress(psutil.Error):
                marked.update(process.children(recursive=True))
        end(marked)
        ended |= marked
