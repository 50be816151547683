"""A clock that only moves when it is told to."""

import math
import threading
import time


class FakeClock:
    """A clock that never waits. Sleeping advances the time at once, and is listed in `sleeps`.

    Args:
        now: The starting time, in seconds since the Unix epoch; by default the real time.
    """

    def __init__(self, now: float | None = None) -> None:
        self.sleeps: list[float] = []
        self._now = float(math.ceil(time.time())) if now is None else now
        self._lock = threading.Lock()

    def now(self) -> float:
        """Return the seconds since the Unix epoch."""
        return self._now

    def sleep(self, seconds: float) -> None:
        """Add the wait to `sleeps`, and advance the time by it."""
        self.sleeps.append(seconds)
        self.advance(seconds)

    def advance(self, seconds: float) -> None:
        """Advance the time by a number of seconds."""
        with self._lock:
            self._now += seconds
