"""Run each page in a process of its own, so that no page sees what another has left in memory."""

import atexit
import os
import pickle
import sys
import traceback
from collections.abc import Iterable, Iterator
from itertools import filterfalse
from multiprocessing.connection import Connection, Pipe
from typing import Any, NamedTuple, NoReturn

import pytest

from docwire.cache.model import Inputs, ObservedInputs
from docwire.contracts.group_run import RunContext
from docwire.contracts.processes import can_fork, fork_worker
from docwire.plugin import private, watching
from docwire.plugin.assignment import REPORT_KEY


class PageTrace(NamedTuple):
    """What the process of a page has imported and looked at."""

    page: str
    """As node ids name it."""
    imported: dict[str, str]
    """The file of each module that a contract, rather than pytest or a conftest.py, imported."""
    inputs: ObservedInputs | None


class PageForks:
    """A plugin for the command's workers. It forks for each page, and passes the reports on.

    A worker that cannot fork runs the page itself. The command gives such a worker only one.
    """

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._traces: list[PageTrace] = []
        self._start_up = ObservedInputs(Inputs(functions=None), {})
        self._earlier_modules: set[str] = set()
        self._indexes: dict[pytest.Item, int] = {}
        self._forks = False
        self._fork: tuple[int, Connection] | None = None

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Note what every page starts from."""
        self._indexes = {item: index for index, item in enumerate(session.items)}
        self._earlier_modules, self._forks = set(sys.modules), can_fork()
        if watcher := watching.watcher:
            watcher.volatile_events = watcher.has_volatile_import
            self._start_up = watcher.take(with_functions=False)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        """Have the page's fork run an item."""
        if not self._forks:
            return None
        pid, connection = self._fork = self._fork or self._start(item.session)
        following = nextitem if nextitem and _page(nextitem) == _page(item) else None
        try:
            connection.send((self._indexes[item], following and self._indexes[following]))
            while isinstance(message := _receive(connection, pid), private.WorkerEvent):
                private.send_event(item.config, message)
        except (EOFError, OSError):
            os._exit(1)  # The command then reports that this contract killed its process.
        item.session.shouldfail, item.session.shouldstop, trace = message
        if trace:
            self._traces.append(trace)
            connection.close()
            os.waitpid(pid, 0)
            self._fork = None
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Send the traces to the command."""
        if not self._forks and (last := private.running_item(session)):
            self._traces.append(self._trace(last))
        for inputs in filter(None, (each.inputs for each in self._traces)):
            inputs.add(self._start_up)
        private.worker_output(session.config)[REPORT_KEY] = pickle.dumps(self._traces)

    def _start(self, session: pytest.Session) -> tuple[int, Connection]:
        ours, theirs = Pipe()
        pid = fork_worker()
        if pid == 0:
            ours.close()
            self._serve(session, theirs)
        theirs.close()
        return pid, ours

    def _serve(self, session: pytest.Session, connection: Connection) -> NoReturn:
        """In the fork, run items until the page ends. Its last item tears every fixture down."""
        self._forks, trace, leave = False, None, os._exit
        try:
            atexit._clear()  # Those of the worker are for when the worker ends.
            if watching.watcher:
                watching.watcher.volatile_events = 0
            while trace is None:
                index, following = connection.recv()
                item = session.items[index]
                nextitem = None if following is None else session.items[following]
                private.divert_events(session.config, index, connection.send)
                item.ihook.pytest_runtest_protocol(item=item, nextitem=nextitem)
                if nextitem is None or session.shouldfail or session.shouldstop:
                    trace = self._trace(item)
                    self._finish()
                connection.send((session.shouldfail, session.shouldstop, trace))
        except BaseException:
            traceback.print_exc()
        finally:
            leave(0)

    def _finish(self) -> None:
        self._context.folders.clear()
        atexit._run_exitfuncs()
        coverage = sys.modules.get("coverage")
        if measuring := coverage and coverage.Coverage.current():  # pytest-cov saves only its own.
            measuring.stop()
            measuring.save()

    def _trace(self, item: pytest.Item) -> PageTrace:
        # In a fork, touching the earlier modules would copy their memory.
        imported = dict(
            _module_files(filterfalse(self._earlier_modules.__contains__, [*sys.modules]))
        )
        inputs = watching.watcher.take(with_functions=False) if watching.watcher else None
        return PageTrace(_page(item), imported, inputs)


def _page(item: pytest.Item) -> str:
    return item.nodeid.partition("::")[0]


def _receive(connection: Connection, pid: int) -> Any:
    """Return a fork's next message. A process that it started may hold the pipe open after it."""
    while not connection.poll(0.1):
        if os.waitpid(pid, os.WNOHANG)[0]:
            raise EOFError
    return connection.recv()


def _module_files(modules: Iterable[str]) -> Iterator[tuple[str, str]]:
    for name in modules:
        module = sys.modules.get(name)
        names = vars(module) if type(module) is type(sys) else {}
        # Importing multiprocessing gives a contract's module a second name, which stays.
        if isinstance(file := names.get("__file__"), str) and names.get("__name__") != "__main__":
            yield name, file
