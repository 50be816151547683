"""Show how far a step has come: as a bar in a terminal, and as an occasional line in a log."""

import sys
import threading
import time

from tqdm import tqdm

_SECONDS_BETWEEN_LINES = 15


class Progress:
    """The progress of one step, on standard error. Use it as a context manager."""

    def __init__(self, title: str, total: int) -> None:
        self._title, self._total, self._done = title, total, 0
        self._due = time.monotonic() + _SECONDS_BETWEEN_LINES
        self._lock = threading.Lock()
        # tqdm's own lock would start multiprocessing's helper, and its monitor a thread.
        tqdm.set_lock(threading.RLock())
        tqdm.monitor_interval = 0
        self._bar = tqdm(
            desc=title,
            total=total,
            disable=None if total else True,
            leave=False,
            miniters=1,
            bar_format="{desc} {bar} {n} of {total}, {elapsed}",
        )

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def advance(self) -> None:
        """Count one job as done."""
        with self._lock:
            self._done += 1
            self._bar.update()
            if self._bar.disable and time.monotonic() >= self._due:
                self._due = time.monotonic() + _SECONDS_BETWEEN_LINES
                print(f"{self._title}: {self._done} of {self._total}", file=sys.stderr, flush=True)
