"""Keep a contract from ending the process that runs it, or from running past its timeout."""

import os
import re
import signal
import sys
import threading
import warnings
from types import FrameType
from typing import Any, NoReturn

from docwire.contracts.streams import StandardStream
from docwire.contracts.watchdog import Watchdog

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

    def __init__(self, seconds: float | None, watchdog: Watchdog) -> None:
        self.stop: BaseException | None = None
        self._seconds = seconds
        self._watchdog = watchdog
        self._pid = os.getpid()
        self._real_exit = os._exit
        self._other_unraisable = sys.unraisablehook

    def __enter__(self) -> None:
        """Enforce the limits on the body, and raise any stop once it is over."""
        self._saved = threading.excepthook, sys.stdout, sys.stderr, sys.getrecursionlimit()
        os._exit, threading.excepthook = self._exit, self._thread_failed
        sys.stdout, sys.stderr = StandardStream(sys.stdout, 1), StandardStream(sys.stderr, 2)
        sys.unraisablehook = self._unraisable
        # pytest puts the filters back after each test.
        warnings.filterwarnings("error", _NEVER_AWAITED, RuntimeWarning, "__main__")
        self._handlers: dict[int, Any] = {}
        is_main = threading.current_thread() is threading.main_thread()
        if is_main:
            self._handlers[signal.SIGINT] = signal.signal(signal.SIGINT, self._ctrl_c)
        if self._seconds is None:
            return
        seconds = min(self._seconds, _LONGEST_TIMER)
        self._watchdog.arm(seconds + GRACE_SECONDS)
        if is_main and hasattr(signal, "setitimer"):
            self._handlers[signal.SIGALRM] = signal.signal(signal.SIGALRM, self._alarm)
            signal.setitimer(signal.ITIMER_REAL, seconds, GRACE_SECONDS / 4)

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        try:
            self._leave_if_forked(int(error is not None))
            self._stop_alarm()
        finally:
            threading.excepthook, sys.stdout, sys.stderr, depth = self._saved
            sys.setrecursionlimit(depth)
            os._exit, sys.unraisablehook = self._real_exit, self._other_unraisable
            self._watchdog.disarm()
            for number, handler in self._handlers.items():
                signal.signal(number, handler)
        if self.stop is not None and self.stop is not error:
            raise self.stop from self.stop.__cause__

    def lift(self) -> None:
        """Cancel the timeout, since someone is at a debugger's prompt."""
        self._watchdog.disarm()
        self._stop_alarm()

    def _stop_alarm(self) -> None:
        if self._seconds is not None and hasattr(signal, "setitimer"):
            signal.setitimer(signal.ITIMER_REAL, 0)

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
        """Fail on a coroutine that was never awaited, because none of its asserts has run."""
        if not re.match(_NEVER_AWAITED, str(failure.exc_value)):
            self._other_unraisable(failure)
        elif self.stop is None:
            self.stop = Stopped(str(failure.exc_value))

    def _leave_if_forked(self, status: int) -> None:
        """End a child that the contract forked, so that it does not run the remaining tests."""
        if os.getpid() != self._pid:
            self._real_exit(status)
