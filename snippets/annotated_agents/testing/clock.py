"""A clock that only moves when it is told to."""

import math
import threading
import time


class FakeClock:
    """Sleeping moves the time on at once, and is noted in `sleeps`. It starts at the real time."""

    def __init__(self, now: float | None = None) -> None:
        self.sleeps: list[float] = []
        self._now = float(math.ceil(time.time())) if now is None else now
        self._lock = threading.Lock()

    def now(self) -> float:
        """Return the time."""
        return self._now

    def sleep(self, seconds: float) -> None:
        """Note the wait, and skip it."""
        self.sleeps.append(seconds)
        self.advance(seconds)

    def advance(self, seconds: float) -> None:
        """Move the time on."""
        with self._lock:
            self._now += seconds
