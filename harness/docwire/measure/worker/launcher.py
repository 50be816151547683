"""Fork for each trial, and turn what the fork sends, or how it dies, into an answer."""

import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Any

import pytest

from docwire.contracts.group_run import RunContext
from docwire.contracts.limits import GRACE_SECONDS
from docwire.measure.trial.model import (
    CRASH,
    HANG,
    Baseline,
    Example,
    Failure,
    Knockout,
    Observation,
    Reason,
    Recording,
    TestSummary,
)
from docwire.measure.trial.trial import Subject
from docwire.measure.worker.fork import TrialFork
from docwire.measure.worker.forks import SILENT, Send
from docwire.measure.worker.inputs import WorkerInputs
from docwire.measure.worker.phases import PhaseTracing
from docwire.measure.worker.reports import ReportListener
from docwire.options.model import Target
from docwire.plugin.items import ContractItem
from docwire.project.modules import is_installed, module_file

_SLOWDOWN = 10
_SHORTEST_DEADLINE = 2.0
_LONGEST_WAIT_FOR_LOST_THREAD = 10.0


class TrialLauncher:
    """Runs the trials of a measuring worker, each in a fork."""

    def __init__(
        self,
        subject: Subject,
        context: RunContext,
        config: pytest.Config,
        items: Sequence[pytest.Item],
        inputs: WorkerInputs,
    ) -> None:
        """Take the items in the order of their collection."""
        self._subject = subject
        self._context = context
        self._config = config
        self._inputs = inputs
        self._examples: dict[str, list[pytest.Item]] = {}
        self.modules: dict[str, list[pytest.Item]] = {}
        """The items of each file."""
        for item in items:
            name = item.group[0].id if isinstance(item, ContractItem) else item.nodeid
            self._examples.setdefault(name, []).append(item)
            self.modules.setdefault(item.nodeid.partition("::")[0], []).append(item)
        plugins = config.pluginmanager
        plugins.register(phases := PhaseTracing(plugins, subject))
        self._listener = ReportListener(phases)
        plugins.register(self._listener)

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

    def survey(self, module: str) -> tuple[list[TestSummary], list[str]]:
        """Run a file's tests. Return a summary of each, and the modules worth importing early."""
        summaries: list[TestSummary] = []
        imported: list[str] = []
        items, known = self.modules.get(module, []), set(sys.modules)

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


def _deadline(normal_seconds: float) -> float:
    return max(_SHORTEST_DEADLINE, _SLOWDOWN * normal_seconds)


def _has_other_threads() -> bool:
    """Whether an import has started a thread, which a fork does not inherit."""
    # execnet's own thread is not started through `threading`, so it is at most a dummy there.
    kinds = (type(thread).__name__ for thread in threading.enumerate())
    return any(kind not in ("_MainThread", "_DummyThread") for kind in kinds)
