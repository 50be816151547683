"""A clock that only moves when it is told to."""

import threading


class FakeClock:
    """Sleeping moves the time on at once, and is noted in `sleeps`."""

    def __init__(self, now: float = 0.0) -> None:
        self.sleeps: list[float] = []
        self._now = now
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
