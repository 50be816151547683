"""Start to note what a worker's contracts depend on, for the cache of `check --changed`.

The command names this with `-p`, so that it is imported before other plugins and any conftest.py.
"""

import os

import pytest

from docwire.cache.watcher import InputWatcher
from docwire.plugin.assignment import WATCH_VARIABLE


def _start() -> InputWatcher | None:
    """Watch in a worker, and neither in the command that started it nor in a process below it."""
    if os.environ.get(WATCH_VARIABLE, "").partition(" ")[0] in ("", str(os.getpid())):
        return None
    watcher = InputWatcher()
    watcher.ignore(os.environ.pop(WATCH_VARIABLE).partition(" ")[2])
    watcher.start()
    return watcher


watcher = _start()


def pytest_sessionstart(session: pytest.Session) -> None:
    """Leave pytest's temporary folders out."""
    if watcher and (folder := session.config.getoption("basetemp", None)):
        watcher.ignore(os.path.dirname(folder))
