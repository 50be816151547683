"""The measuring worker. It imports the library, runs no example itself, and forks for each trial.

So every fork starts from the same clean state, whatever ran before it and on whichever worker.
"""

import gc
import importlib
import inspect
import os
import pickle
import traceback
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import pytest

from docwire.analysis import Flow
from docwire.contracts.group_run import RunContext
from docwire.findings import UsageError
from docwire.measure.trial import guard
from docwire.measure.trial.model import TestSuite
from docwire.measure.trial.trial import Subject
from docwire.measure.worker.flows import follow_options
from docwire.measure.worker.forks import Send
from docwire.measure.worker.import_time import options_set_on_import
from docwire.measure.worker.inputs import WorkerInputs
from docwire.measure.worker.launcher import TrialLauncher
from docwire.options.inventory import take_inventory
from docwire.options.model import Inventory, Target
from docwire.options.symbols import Library
from docwire.plugin.request import Request
from docwire.project.settings import CatalogSettings

_Answer = TypeVar("_Answer")
_LONGEST_ANALYSIS = 600.0


class _WithoutHooks:
    """Stands in for the terminal's plugin, which others look up, but which nobody reads here."""

    def __init__(self, plugin: object) -> None:
        self._plugin = plugin

    def __getattr__(self, name: str) -> Any:
        return getattr(self._plugin, name)


class TrialServer:
    """Answers the command's calls in place of pytest's own loop, with a `TrialLauncher`."""

    def __init__(self, context: RunContext, request: Request) -> None:
        self._context = context
        self._request = request
        self._collected: list[pytest.Item] = []
        self._uncollected: list[str] = []
        self._config: pytest.Config
        self._catalog: CatalogSettings
        self._subject: Subject
        self._launcher: TrialLauncher
        self._inputs = WorkerInputs()

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        """Collect without the garbage collector."""
        with _without_gc():
            return (yield)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        """Keep the order of collection, which a plugin may shuffle later."""
        self._collected.append(item)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        """Note the files that could not be collected."""
        if report.failed:
            self._uncollected.append(report.nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        """Serve until the command hangs up."""
        self._inputs.end_collection()
        selected = set(map(id, session.items))
        self._collected = [each for each in self._collected if id(each) in selected]
        self._config, plugins = session.config, session.config.pluginmanager
        # A fork must not report to the controller over the connection that it inherits.
        link = next(each for each in plugins.get_plugins() if hasattr(each, "sendevent"))
        plugins.unregister(link)
        if reporter := plugins.unregister(name="terminalreporter"):
            reporter.stats.clear()  # It holds the deselected tests, and a small process forks fast.
            plugins.register(_WithoutHooks(reporter), "terminalreporter")
        for message in (channel := self._request["channel"]):
            method, arguments = pickle.loads(message)
            owner = self if hasattr(self, method) else self._launcher
            try:
                answer = getattr(owner, method)(*arguments)
            except UsageError as error:
                answer = error
            except Exception:
                answer = RuntimeError(f"a measuring worker failed:\n{traceback.format_exc()}")
            channel.send(pickle.dumps((answer, self._inputs.take())))
        plugins.register(link)
        return True

    def start(self, catalog: CatalogSettings) -> None:
        """Import the library."""
        guard.forget_secrets(os.environ)
        self._catalog = catalog
        with self._inputs.importing():
            library = Library(self._context.project.settings, catalog)
            self._subject = Subject(library, self._inputs.ran)
        self._launcher = TrialLauncher(
            self._subject, self._context, self._config, self._collected, self._inputs
        )
        inspect.getblock(["pass"])  # This compiles the tokenizer's patterns for all the forks.
        gc.collect()
        gc.freeze()

    def preload(self, modules: Sequence[str]) -> None:
        """Import modules once, so that no fork has to."""
        with _without_gc(), self._inputs.importing(), warnings.catch_warnings(action="ignore"):
            for name in modules:
                # A module that only imports as an example arranged it is left to that example.
                with suppress(Exception, SystemExit):
                    importlib.import_module(name)
            self._subject.points.follow_subclasses()
            gc.freeze()

    def inventory(self, asked: Sequence[str]) -> Inventory:
        """Describe the library. `asked` holds names that the user may have spelt another way."""
        library, settings = self._subject.library, self._context.project.settings
        return self._examine(lambda: take_inventory(library, settings, self._catalog, asked))

    def flows(self, targets: Sequence[Target]) -> dict[Target, Flow]:
        """Follow options through the library's source."""
        return self._examine(lambda: follow_options(self._subject, targets))

    def set_on_import(self) -> frozenset[Target]:
        """Return the options that conftest files and helpers set while they were imported."""
        return self._examine(
            lambda: options_set_on_import(self._subject.library, self._subject.origins)
        )

    def suite(self) -> TestSuite:
        """Describe what pytest collected."""
        return TestSuite(tuple(self._launcher.modules), tuple(self._uncollected))

    def _examine(self, work: Callable[[], _Answer]) -> _Answer:
        """Do work in a fork, so that later trials inherit neither its imports nor its garbage."""

        def answer(send: Send) -> None:
            gc.disable()
            self._inputs.count_own_reads()
            try:
                send("answer", work())
                self._inputs.send(send, is_fully_traced=False)
            except UsageError as error:
                send("error", error)
            except Exception:
                send("error", RuntimeError(traceback.format_exc()))

        heard = dict(self._inputs.fork(answer, _LONGEST_ANALYSIS))
        if "answer" not in heard:
            raise heard.get("error", UsageError("a worker died while it examined the library"))
        result: _Answer = heard["answer"]
        return result


@contextmanager
def _without_gc() -> Iterator[None]:
    """Save time in work that makes many objects and keeps nearly all of them."""
    thresholds = gc.get_threshold()
    gc.set_threshold(0)  # Unlike `gc.disable`, this is seldom done by the code that is imported.
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
