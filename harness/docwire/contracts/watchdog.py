"""End the process when a contract ignores its alarm."""

import faulthandler
import os
import threading
import warnings


class Watchdog:
    """A deadline that kills the process. It uses a C thread, so it works without the GIL."""

    def __init__(self, dump_to: int | None = None) -> None:
        """Take the file descriptor for the stack trace. With None, the watchdog does nothing."""
        self._dump_to = dump_to
        self._is_armed = False
        if dump_to is not None and hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._excuse_own_thread)

    def arm(self, seconds: float) -> None:
        """End the process after this many seconds."""
        if self._dump_to is not None:
            faulthandler.dump_traceback_later(seconds, exit=True, file=self._dump_to)
            self._is_armed = True

    def disarm(self) -> None:
        """Cancel the deadline."""
        if self._dump_to is not None:
            faulthandler.cancel_dump_traceback_later()
            self._is_armed = False

    def _excuse_own_thread(self) -> None:
        """Python warns of a fork among threads. A contract is not to blame if only ours runs."""
        if self._is_armed and threading.active_count() == 1:
            warnings.filterwarnings("ignore", r"This process .* multi-threaded", DeprecationWarning)
