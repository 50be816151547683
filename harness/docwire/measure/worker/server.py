"""The pytest plugin that answers requests. It runs no example itself, but only in forks.

So every request starts from the same clean state, whatever ran before it and on whichever worker.
"""

import gc
import importlib
import os
import pickle
import sys
import traceback
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any

import execnet
import pytest

from docwire.contracts.watchdog import Watchdog
from docwire.findings import UsageError
from docwire.measure import requests
from docwire.measure.confinement.workspace import Workspace
from docwire.measure.injected_values import choice_texts
from docwire.measure.observations import TestSuite
from docwire.measure.requests import Answer, Reply, Request, WorkerPlan
from docwire.measure.trial.trial import InstrumentedLibrary
from docwire.measure.worker.flows import follow_options
from docwire.measure.worker.forks import Ending, ForkLimits, Send
from docwire.measure.worker.hypothesis_tests import prepare_hypothesis_tests
from docwire.measure.worker.import_time import options_set_on_import
from docwire.measure.worker.inputs import WorkerInputs
from docwire.measure.worker.launcher import TrialLauncher
from docwire.measure.worker.naming_tests import tests_that_name
from docwire.measure.worker.source_audit import audit_library
from docwire.options.inventory import take_inventory
from docwire.options.model import Target
from docwire.options.symbols import Library
from docwire.plugin import DRIVER, private
from docwire.plugin.activation import CONTEXT
from docwire.plugin.assignment import Assignment
from docwire.project.freezing import freeze, without_gc

_LONGEST_ANALYSIS = 600.0
_LONGEST_IMPORT = 120.0
"""For a conftest.py, a test file or a whole package, unless the project's timeout is longer."""


class TrialServer:
    """Answers the command's requests in place of pytest's own loop."""

    __name__ = DRIVER

    def __init__(
        self,
        channel: execnet.Channel,
        plan: WorkerPlan,
        workspace: Workspace,
        inputs: WorkerInputs,
        timeout: float,
        log: int,
    ) -> None:
        self.assignment = Assignment(
            pages=list(plan.pages),
            scratch=workspace.temporary,
            is_measuring=True,
            runs_tests=bool(plan.tests),
        )
        self._channel = channel
        self._catalog = plan.catalog
        self._workspace = workspace
        self._inputs = inputs
        self._timeout = timeout
        self._watchdog = Watchdog(log)
        self._collected: list[pytest.Item] = []
        self._uncollected: list[str] = []
        self._config: pytest.Config
        self._library: InstrumentedLibrary
        self._launcher: TrialLauncher

    def limit_import(self) -> None:
        """End the worker, with its stack in the log, if what it imports next never returns."""
        self._watchdog.arm(max(self._timeout, _LONGEST_IMPORT))

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, object, object]:
        """Run in this process, write none of the user's reports, and never wait at a prompt."""
        option = config.option
        option.numprocesses, option.looponfail = 0, False
        option.xmlpath, option.log_file, option.log_file_mode = None, os.devnull, "a"
        option.usepdb = option.trace = False
        option.basetemp = os.path.join(self._workspace.temporary, "pytest")
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        """Collect without the garbage collector."""
        with without_gc():
            return (yield)

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        """Give each test file its own time."""
        if isinstance(collector, pytest.File):
            self.limit_import()

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        """Keep the order of collection, which a plugin may shuffle later."""
        self._collected.append(item)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        """Note the files that could not be collected."""
        if report.failed:
            self._uncollected.append(report.nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        """Serve until the command hangs up."""
        self._watchdog.disarm()
        self._inputs.end_collection()
        self._workspace.keep()
        selected = set(map(id, session.items))
        self._collected = [each for each in self._collected if id(each) in selected]
        self._config = session.config
        private.silence_terminal(session.config)
        for message in self._channel:
            reply: Reply[Any] | Exception
            try:
                reply = Reply(self._answer(pickle.loads(message)), self._inputs.take())
            except UsageError as error:
                reply = UsageError(self._workspace.copy.real(str(error)))
            except Exception:
                reply = RuntimeError(f"a measuring worker failed:\n{traceback.format_exc()}")
            self._channel.send(pickle.dumps(reply))
        os._exit(0)  # What pytest would do now is for a run of tests, such as writing reports.

    def _answer(self, request: Request[Any]) -> object:
        match request:
            case requests.Start():
                return self._start()
            case requests.Preload(modules):
                self._preload(sorted(modules))
                return None
            case requests.WatchFrameworks(options):
                with self._importing():
                    self._library.frameworks.install(options)
                return None
            case requests.DescribeLibrary(asked):
                library, settings = self._library.library, self._library.library.settings
                found = self._examine(
                    lambda: take_inventory(library, settings, self._catalog, asked)
                )
                return found.with_paths(self._workspace.copy.real)
            case requests.FollowOptions(targets):
                return self._examine(lambda: follow_options(self._library, targets))
            case requests.AuditLibrary():
                root, real = self._config.stash[CONTEXT].project.root, self._workspace.copy.real
                return self._examine(lambda: audit_library(self._library.library, root, real))
            case requests.ListChoices():
                return {
                    Target(path, member): choice_texts(choices)
                    for path, signature in self._library.library.entries
                    for member in signature.members
                    if (choices := signature.choices(member))
                }
            case requests.FindOptionsSetOnImport():
                return self._examine(lambda: options_set_on_import(self._library))
            case requests.ListTests():
                return TestSuite(
                    tuple(self._launcher.modules),
                    tuple(self._uncollected),
                    self._library.library.twins(),
                )
            case requests.FindTestsThatName(targets):
                return self._examine(
                    lambda: tests_that_name(targets, self._collected, self._library)
                )
            case requests.MapTestsToOptions():
                return self._launcher.map_tests_to_options(request)
            case requests.ScreenTests():
                return self._launcher.screen(request)
            case requests.Record() | requests.KnockOut():
                return self._launcher.answer([request])[0]
            case requests.RunTogether(trials):
                return self._launcher.answer(trials)
        raise TypeError(f"no worker answers {request}")

    def _start(self) -> str:
        context = self._config.stash[CONTEXT]
        with self._importing():
            library = Library(context.project.settings, self._catalog, self._import_submodule)
            self._library = InstrumentedLibrary(library, self._inputs.ran)
            prepare_hypothesis_tests(self._collected)
            private.remember_packages(self._collected)
        self._launcher = TrialLauncher(
            self._library, self._config, self._collected, self._workspace, self._inputs
        )
        gc.collect()
        freeze()
        return self._workspace.limits.shortfall

    def _preload(self, modules: Iterable[str]) -> None:
        with without_gc(), self._importing(), warnings.catch_warnings(action="ignore"):
            for name in modules:
                # A module that only imports as an example arranged it is left to that example.
                with suppress(Exception, SystemExit):
                    importlib.import_module(name)
            self._library.points.follow_subclasses()
            freeze()

    @contextmanager
    def _importing(self) -> Iterator[None]:
        """Import in the worker itself. A script that is run so must not spoil the trials' files."""
        directory = os.getcwd()
        self.limit_import()
        try:
            with self._inputs.importing():
                yield
        finally:
            self._watchdog.disarm()
            self._workspace.keep(only_additions=True)
            os.chdir(directory)

    def _import_submodule(self, name: str) -> ModuleType:
        """Import a module that may be a script. A fork tries it first, as it may never return."""

        def attempt(send: Send) -> None:
            with suppress(BaseException):
                importlib.import_module(name)
            self._inputs.send(send, is_fully_traced=True)
            send(True)

        if name not in sys.modules:
            self._watchdog.disarm()  # A fork cannot cancel the deadline that it inherits.
            self._workspace.keep(only_additions=True)
            *_, last = None, *self._inputs.fork(attempt, ForkLimits(self._timeout))
            self._workspace.restore()
            self.limit_import()
            if last is Ending.OVER_LIMIT:
                raise TimeoutError(f"it takes more than {self._timeout:g} s, or half of the memory")
            if last is not True:
                raise ImportError("it ends the process")
        return importlib.import_module(name)

    def _examine(self, work: Callable[[], Answer]) -> Answer:
        """Do work in a fork, so that later trials inherit neither its imports nor its garbage."""

        def answer(send: Send) -> None:
            gc.disable()
            self._inputs.count_own_reads()
            try:
                send(Reply(work()))
                self._inputs.send(send, is_fully_traced=False)
            except UsageError as error:
                send(error)
            except Exception:
                send(RuntimeError(traceback.format_exc()))

        heard = list(self._inputs.fork(answer, ForkLimits(_LONGEST_ANALYSIS)))
        self._workspace.restore()
        for each in heard:
            if isinstance(each, Exception):
                raise each
            if isinstance(each, Reply):
                result: Answer = each.answer
                return result
        raise UsageError("a worker died while it examined the library")
