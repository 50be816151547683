"""A plugin that notes what a worker's results depend on, for the cache of `check --changed`.

The command names it with `-p`, so that it is imported before other plugins and any conftest.py.
"""

import os
import pickle
from collections.abc import Generator
from typing import Any

import pytest

from docwire.cache.watcher import InputWatcher
from docwire.measure.trial.origins import Origins
from docwire.measure.trial.tracing import Listener, Tracer, new_tracer
from docwire.plugin.request import INPUTS_KEY, WATCH_VARIABLE, Watch


def _start() -> tuple[InputWatcher | None, Tracer | None]:
    """Watch in a worker, and neither in the command that started it nor in a process below it."""
    if os.environ.get(WATCH_VARIABLE, "").partition(" ")[0] in ("", str(os.getpid())):
        return None, None
    _, watch, scratch = os.environ.pop(WATCH_VARIABLE).split(" ", 2)
    watcher = InputWatcher()
    watcher.ignore(scratch)
    watcher.counts_machinery = watch == Watch.TESTS  # Which tests there are is an input too.
    watcher.start()
    if watch == Watch.CONTRACTS:
        return watcher, None
    tracer = new_tracer(Origins({}), Listener(), watcher.ran)
    tracer.start()
    return watcher, tracer


watcher, import_tracer = _start()
"""The tracer notes the functions that run before any trial, whose work every trial inherits."""
_volatile_pages: set[str] = set()
_has_volatile_fixture = False


def pytest_sessionstart(session: pytest.Session) -> None:
    """Leave pytest's temporary folders out."""
    if watcher and (folder := session.config.getoption("basetemp", None)):
        watcher.ignore(os.path.dirname(folder))


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(fixturedef: pytest.FixtureDef[Any]) -> Generator[None, object, object]:
    """A subprocess of a fixture that outlasts its page serves later pages too."""
    global _has_volatile_fixture
    before = watcher and watcher.volatile_events
    try:
        return (yield)
    finally:
        if watcher and fixturedef.scope in ("session", "package"):
            _has_volatile_fixture |= watcher.volatile_events != before


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    """Note the pages that depend on something that cannot be watched."""
    before = watcher and watcher.volatile_events
    result = yield
    if watcher and (
        watcher.volatile_events != before or watcher.has_volatile_import or _has_volatile_fixture
    ):
        _volatile_pages.add(item.nodeid.partition("::")[0])
    return result


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    """Send the command what the contracts of this worker depend on."""
    if watcher and not import_tracer:
        output = session.config.workeroutput  # type: ignore[attr-defined]
        output[INPUTS_KEY] = pickle.dumps((watcher.take(with_functions=False), _volatile_pages))
