"""Keep a contract from ending, or outstaying, the process that runs it."""

import faulthandler
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import NoReturn

from docwire.running.streams import Unclosable

GRACE_SECONDS = 2.0
"""How long past its timeout a contract may ignore the alarm before its process is ended."""

_LONGEST_TIMER = 1e8
_NEVER_AWAITED = "coroutine .* was never awaited"


class Stopped(BaseException):
    """We stopped the contract. `except Exception` in the contract does not catch this."""


class TimedOut(Stopped):
    """The contract ran past its timeout."""


class Limits:
    """Watches one contract. It remembers a stop, because the contract might swallow it."""

    def __init__(self, seconds: float | None, dump_to: int | None) -> None:
        self.stop: BaseException | None = None
        self._seconds = seconds
        self._dump_to = dump_to
        self._pid = os.getpid()
        self._real_exit = os._exit
        self._other_unraisable = sys.unraisablehook

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Enforce the limits on the body, and raise any stop once it is over."""
        with ExitStack() as undo:
            undo.callback(setattr, os, "_exit", os._exit)
            undo.callback(setattr, threading, "excepthook", threading.excepthook)
            os._exit, threading.excepthook = self._exit, self._thread_failed
            for name in ("stdout", "stderr"):
                undo.callback(setattr, sys, name, stream := getattr(sys, name))
                setattr(sys, name, Unclosable(stream))
            undo.callback(setattr, sys, "unraisablehook", sys.unraisablehook)
            sys.unraisablehook = self._unraisable
            # pytest puts the filters back after each test.
            warnings.filterwarnings("error", _NEVER_AWAITED, RuntimeWarning, "__main__")
            self._set_timers(undo)
            undo.callback(sys.setrecursionlimit, sys.getrecursionlimit())
            try:
                yield
            except BaseException as error:
                self._leave_if_forked(1)
                if self.stop is None or self.stop is error:
                    raise
            self._leave_if_forked(0)
        if self.stop is not None:
            raise self.stop

    def lift(self) -> None:
        """Cancel the timeout: someone is at a debugger's prompt, or the contract is over."""
        faulthandler.cancel_dump_traceback_later()
        if hasattr(signal, "setitimer"):
            signal.setitimer(signal.ITIMER_REAL, 0)

    def _set_timers(self, undo: ExitStack) -> None:
        is_main = threading.current_thread() is threading.main_thread()
        if is_main:
            undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, self._ctrl_c))
        if self._seconds is None:
            return
        seconds = min(self._seconds, _LONGEST_TIMER)
        if is_main and hasattr(signal, "setitimer"):
            undo.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, self._alarm))
            signal.setitimer(signal.ITIMER_REAL, seconds, GRACE_SECONDS / 4)
        undo.callback(self.lift)
        if self._dump_to is not None:
            # This watchdog is a C thread, so it fires even while C code holds the GIL.
            faulthandler.dump_traceback_later(
                seconds + GRACE_SECONDS, exit=True, file=self._dump_to
            )

    def _raise(self, stop: BaseException) -> NoReturn:
        self.stop = self.stop or stop
        raise stop

    def _alarm(self, _signal: int, _frame: FrameType | None) -> None:
        self._raise(TimedOut(f"timed out after {self._seconds:g} s"))

    def _ctrl_c(self, _signal: int, _frame: FrameType | None) -> None:
        self.stop = KeyboardInterrupt()
        raise self.stop

    def _exit(self, status: int) -> NoReturn:
        self._leave_if_forked(status)
        self._raise(Stopped(f"the contract called os._exit({status})"))

    def _thread_failed(self, failure: threading.ExceptHookArgs) -> None:
        if not isinstance(failure.exc_value, SystemExit | None) and self.stop is None:
            self.stop = Stopped("a thread of the contract failed")
            self.stop.__cause__ = failure.exc_value

    def _unraisable(self, failure: "sys.UnraisableHookArgs") -> None:
        """`main()` without `await` runs none of its asserts, and Python only warns."""
        if not re.match(_NEVER_AWAITED, str(failure.exc_value)):
            self._other_unraisable(failure)
        elif self.stop is None:
            self.stop = Stopped(str(failure.exc_value))

    def _leave_if_forked(self, status: int) -> None:
        """A child that the contract forked must not go on to run the rest of the tests."""
        if os.getpid() != self._pid:
            self._real_exit(status)
