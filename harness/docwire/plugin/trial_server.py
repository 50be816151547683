"""The measuring worker. It imports the library, runs no example itself, and forks for each trial.

So every trial starts from the same clean state, whatever ran before it and on whichever worker.
"""

import gc
import importlib
import inspect
import os
import pickle
import shutil
import sys
import tempfile
import threading
import traceback
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, TypeVar

import pytest

from docwire.findings import UsageError
from docwire.flow import Flow
from docwire.library.inventory import take_inventory
from docwire.library.model import Inventory, Target
from docwire.library.symbols import Library
from docwire.plugin.items import ContractItem
from docwire.plugin.request import Request
from docwire.plugin.trial_fork import ReportListener, TrialFork
from docwire.plugin.trial_phases import PhaseTracing
from docwire.plugin.worker_inputs import WorkerInputs
from docwire.project.modules import is_installed, module_file
from docwire.project.settings import CatalogSettings
from docwire.running.group_run import RunContext
from docwire.running.limits import GRACE_SECONDS
from docwire.trials import guard
from docwire.trials.flows import follow_options
from docwire.trials.forks import SILENT, Send
from docwire.trials.import_time import options_set_on_import
from docwire.trials.model import (
    CRASH,
    HANG,
    Baseline,
    Example,
    Failure,
    Knockout,
    Observation,
    Reason,
    Recording,
    TestSuite,
    TestSummary,
)
from docwire.trials.trial import Subject

_Answer = TypeVar("_Answer")
_SLOWDOWN = 10
_SHORTEST_DEADLINE = 2.0
_LONGEST_WAIT_FOR_LOST_THREAD = 10.0
_LONGEST_ANALYSIS = 600.0


class _WithoutHooks:
    """Stands in for the terminal's plugin, which others look up, but which nobody reads here."""

    def __init__(self, plugin: object) -> None:
        self._plugin = plugin

    def __getattr__(self, name: str) -> Any:
        return getattr(self._plugin, name)


class TrialServer:
    """Answers the command's calls in place of pytest's own loop."""

    def __init__(self, context: RunContext, request: Request) -> None:
        self._context = context
        self._request = request
        self._listener: ReportListener
        self._collected: list[pytest.Item] = []
        self._uncollected: list[str] = []
        self._examples: dict[str, list[pytest.Item]] = {}
        self._modules: dict[str, list[pytest.Item]] = {}
        self._config: pytest.Config
        self._catalog: CatalogSettings
        self._subject: Subject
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
        for item in (each for each in self._collected if id(each) in selected):
            name = item.group[0].id if isinstance(item, ContractItem) else item.nodeid
            self._examples.setdefault(name, []).append(item)
            self._modules.setdefault(item.nodeid.partition("::")[0], []).append(item)
        self._collected.clear()
        self._config, plugins = session.config, session.config.pluginmanager
        # A fork must not report to the controller over the connection that it inherits.
        link = next(each for each in plugins.get_plugins() if hasattr(each, "sendevent"))
        plugins.unregister(link)
        if reporter := plugins.unregister(name="terminalreporter"):
            reporter.stats.clear()  # It holds the deselected tests, and a small process forks fast.
            plugins.register(_WithoutHooks(reporter), "terminalreporter")
        for message in (channel := self._request["channel"]):
            method, arguments = pickle.loads(message)
            try:
                answer = getattr(self, method)(*arguments)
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
        plugins = self._config.pluginmanager
        plugins.register(phases := PhaseTracing(plugins, self._subject))
        self._listener = ReportListener(phases)
        plugins.register(self._listener)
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

    def record(self, example: Example, detailed: frozenset[Target] | None) -> Recording:
        """Run an example with nothing knocked out."""
        items, has_lost_thread = self._items(example), _has_other_threads()
        longest = _LONGEST_WAIT_FOR_LOST_THREAD if has_lost_thread else float("inf")

        def work(fork: TrialFork, send: Send) -> None:
            send("recording", fork.record(items, detailed))

        heard = dict(self._fork(items, work, longest))
        recording: Recording = heard.get("recording", Recording())
        observation = recording.observation
        if "recording" not in heard or observation.failure or not items:
            unstable = Reason.LOST_THREAD if has_lost_thread else Reason.UNSTABLE
            observation.invalid = heard.get("invalid", unstable)
        elif observation.is_untraced:
            observation.invalid = Reason.NOT_TRACED
        return recording

    def rerun(
        self, example: Example, knockout: Knockout, baseline: Baseline, confirms: bool
    ) -> Observation:
        """Run an example with a knock-out. With `confirms`, confirm a failure in the same fork."""
        items = self._items(example)

        def work(fork: TrialFork, send: Send) -> None:
            send("observation", first := fork.knock_out(items, knockout, baseline))
            failure = None if first.invalid else first.failure
            if confirms and failure and failure.error not in (HANG, CRASH):
                send("confirmed", False)  # This stands if the fork dies.
                send("confirmed", fork.confirm(items, knockout, baseline, failure))

        heard: dict[str, Any] = {}
        for kind, payload in self._fork(items, work, _deadline(baseline.seconds)):
            if "observation" not in heard or kind == "confirmed":
                heard[kind] = payload
        error = HANG if SILENT in heard else CRASH
        ending = Failure(heard.get("started", ""), error, heard.get("at", ""))
        observation: Observation = heard.get("observation", Observation(ending))
        observation.is_confirmed = heard.get("confirmed")
        has_hung = observation.failure is not None and observation.failure.error == HANG
        if "invalid" in heard or "knocked" not in heard:
            observation.invalid = heard.get("invalid", Reason.NOT_REACHED)
        elif has_hung and _has_other_threads():
            observation.invalid = Reason.LOST_THREAD
        elif observation.is_untraced and not has_hung:  # The alarm may go off inside the tracer.
            observation.invalid = Reason.NOT_TRACED
        return observation

    def suite(self) -> TestSuite:
        """Describe what pytest collected."""
        return TestSuite(tuple(self._modules), tuple(self._uncollected))

    def survey(self, module: str) -> tuple[list[TestSummary], list[str]]:
        """Run a file's tests. Return a summary of each, and the modules worth importing early."""
        summaries: list[TestSummary] = []
        imported: list[str] = []
        items, known = self._modules.get(module, []), set(sys.modules)

        def work(fork: TrialFork, send: Send) -> None:
            fork.survey(items[len(summaries) :])
            send("imported", [name for name in set(sys.modules) - known if self._is_shared(name)])

        while len(summaries) < len(items):
            for kind, payload in self._fork(items, work, float("inf")):
                summaries += [payload] if kind == "summary" else []
                imported += payload if kind == "imported" else []
            if len(summaries) < len(items):  # That test has hung, or has killed its process.
                summaries.append(TestSummary(items[len(summaries)].nodeid))
        return summaries, imported

    def screen(self, tests: Sequence[TestSummary], knockout: Knockout, most: int) -> list[str]:
        """Run tests in one fork with a knock-out, and return the first few that do not pass."""
        items = [item for test in tests for item in self._examples.get(test.id, ())]
        accesses = frozenset(access for test in tests for access in test.accesses)

        def work(fork: TrialFork, send: Send) -> None:
            fork.screen(items, knockout, accesses)
            send("started", "")

        failed, running = [], ""
        deadline = _deadline(max(test.seconds for test in tests))
        with closing(self._fork(items, work, deadline)) as messages:
            for kind, payload in messages:
                running = payload if kind == "started" else running
                failed += [payload] if kind == "failed" else []
                if len(failed) == most:
                    return failed
        return list(dict.fromkeys(filter(None, [*failed, running])))

    def _items(self, example: Example) -> list[pytest.Item]:
        return [
            item
            for item in self._examples.get(example.id, ())
            if not isinstance(item, ContractItem) or item.contract in item.group[: example.length]
        ]

    def _is_shared(self, module: str) -> bool:
        """Whether a module is installed or the library's. Any other may act when it is imported."""
        file = module_file(module)
        return is_installed(file) or bool(self._subject.origins.library_path(file))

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

    def _fork(
        self, items: Sequence[pytest.Item], work: Callable[[TrialFork, Send], None], longest: float
    ) -> Generator[tuple[str, Any], None, None]:
        context, timeout = self._context, self._context.project.settings.timeout
        contracts = [item.contract for item in items if isinstance(item, ContractItem)]
        patience = min(
            longest, max((x.options.timeout or timeout for x in contracts), default=timeout)
        )
        folder = os.path.realpath(tempfile.mkdtemp(prefix="", dir=context.scratch))

        def in_fork(send: Send) -> None:
            context.longest = longest
            fork = TrialFork(self._subject, context, self._listener, self._config, folder, send)
            try:
                work(fork, send)
                self._inputs.send(send, is_fully_traced=fork.is_fully_traced)
            finally:
                fork.guard.allowed = None  # Tools such as coverage.py save their data on exit.

        try:
            # A contract has an alarm of its own, which must go off first.
            yield from self._inputs.fork(in_fork, patience + (GRACE_SECONDS if contracts else 0))
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _without_gc() -> Iterator[None]:
    """Save time in work that makes many objects and keeps nearly all of them."""
    thresholds = gc.get_threshold()
    gc.set_threshold(0)  # Unlike `gc.disable`, this is seldom done by the code that is imported.
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _deadline(normal_seconds: float) -> float:
    return max(_SHORTEST_DEADLINE, _SLOWDOWN * normal_seconds)


def _has_other_threads() -> bool:
    """Whether an import has started a thread, which a fork does not inherit."""
    # execnet's own thread is not started through `threading`, so it is at most a dummy there.
    kinds = (type(thread).__name__ for thread in threading.enumerate())
    return any(kind not in ("_MainThread", "_DummyThread") for kind in kinds)
