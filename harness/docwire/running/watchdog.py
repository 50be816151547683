"""End the process when a contract ignores its alarm."""

import faulthandler
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SLACK_SECONDS = 0.25


class Watchdog:
    """It is a C thread, so it fires even while C code holds the GIL."""

    def __init__(self, dump_to: int | None = None) -> None:
        """Without a file for the stack of the contract that it kills, it does nothing."""
        self._is_kept = False
        self._dump_to = dump_to
        self._deadline = 0.0

    def arm(self, seconds: float) -> None:
        """Fire after so long, or a little later."""
        due = time.monotonic() + seconds
        if self._dump_to is not None and not due <= self._deadline <= due + _SLACK_SECONDS:
            self._deadline = due + _SLACK_SECONDS
            faulthandler.dump_traceback_later(
                seconds + _SLACK_SECONDS, exit=True, file=self._dump_to
            )

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Leave it armed from one contract to the next, as its thread costs more than they do."""
        self._is_kept = True
        try:
            yield
        finally:
            self._is_kept = False
            self.disarm()

    def rest(self) -> None:
        """A contract has ended."""
        if not self._is_kept:
            self.disarm()

    def disarm(self) -> None:
        """Do not fire."""
        if self._deadline:
            self._deadline = 0.0
            faulthandler.cancel_dump_traceback_later()
