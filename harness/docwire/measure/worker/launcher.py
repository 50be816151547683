"""Run trials in forks, and turn what a fork sends, or how it dies, into an answer."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from enum import Enum
from functools import partial

import pytest

from docwire.contracts.limits import GRACE_SECONDS
from docwire.contracts.processes import has_other_threads
from docwire.measure.confinement.workspace import Workspace
from docwire.measure.observations import (
    CRASH,
    HANG,
    Baseline,
    Example,
    Failure,
    Observation,
    Recording,
    TestFile,
    TestSummary,
    WrittenFile,
)
from docwire.measure.requests import KnockOut, MapTestsToOptions, ScreenTests, TrialRequest
from docwire.measure.trial.trial import InstrumentedLibrary
from docwire.measure.worker.forks import Ending, ForkLimits, Send
from docwire.measure.worker.inputs import WorkerInputs
from docwire.measure.worker.patterns import Patterns, latest_pattern, patterns_after
from docwire.measure.worker.phases import PhaseTracing
from docwire.measure.worker.reports import ReportListener
from docwire.measure.worker.trial_run import Position, TrialRun
from docwire.measure.worker.written_files import WrittenFiles
from docwire.plugin.activation import CONTEXT
from docwire.plugin.items import ContractItem

_SLOWDOWN = 10
_SHORTEST_DEADLINE = 2.0
_SPARE_MEMORY = 500_000_000
_UNLIMITED = ForkLimits(float("inf"))
_WITH_LOST_THREAD = ForkLimits(10.0)

_Start = Callable[[Sequence[pytest.Item], ForkLimits], TrialRun]
"""In a fork, prepares the run of some items."""


class _Mark(Enum):
    SOUND = "the trial has ended, and its example still passes in this fork"
    NEXT = "another trial begins in this fork"


class TrialLauncher:
    """Runs the trials of a measuring worker."""

    def __init__(
        self,
        library: InstrumentedLibrary,
        config: pytest.Config,
        items: Sequence[pytest.Item],
        workspace: Workspace,
        inputs: WorkerInputs,
    ) -> None:
        """Take the items in the order of their collection."""
        self._library = library
        self._config = config
        self._workspace = workspace
        self._inputs = inputs
        self._examples: dict[str, list[pytest.Item]] = {}
        self.modules: dict[str, list[pytest.Item]] = {}
        """The items of each file."""
        for item in items:
            name = item.group[0].id if isinstance(item, ContractItem) else item.nodeid
            self._examples.setdefault(name, []).append(item)
            self.modules.setdefault(item.nodeid.partition("::")[0], []).append(item)
        plugins = config.pluginmanager
        plugins.register(phases := PhaseTracing(plugins, library, items))
        self._listener = ReportListener(phases)
        plugins.register(self._listener)

    def answer(self, trials: Sequence[TrialRequest]) -> tuple[object, ...]:
        """Run trials in one fork for as long as they leave no trace, and answer those that ran."""
        unchanged = _WITH_LOST_THREAD if has_other_threads() else _UNLIMITED
        files = WrittenFiles(self._workspace)
        heard: list[list[object]] = [[]]
        for message in self._fork(partial(self._run_trials, trials, unchanged), files):
            if message is _Mark.NEXT:
                heard.append([])
            else:
                heard[-1].append(message)
        # A later trial that went wrong may have met what an earlier one left, so it runs again.
        if len(heard) > 1 and _Mark.SOUND not in heard[-1]:
            heard.pop()
            files.found.clear()
        *earlier, last = zip(trials, heard, strict=False)
        return *(_answer(*each, ()) for each in earlier), _answer(*last, files.found)

    def map_tests_to_options(self, request: MapTestsToOptions) -> TestFile:
        """Run a file's tests one after another."""
        summaries: list[TestSummary] = []
        imported: set[str] = set()
        items = self.modules.get(request.module, [])

        def work(start: _Start) -> None:
            start(items[len(summaries) :], _UNLIMITED).map_tests_to_options()

        while len(summaries) < len(items):
            for message in self._fork(work):
                if isinstance(message, TestSummary):
                    summaries.append(message)
                elif isinstance(message, frozenset):
                    imported |= message
            if len(summaries) < len(items):  # That test has hung, or has killed its process.
                summaries.append(TestSummary(items[len(summaries)].nodeid))
        return TestFile(tuple(summaries), frozenset(imported))

    def screen(self, request: ScreenTests) -> tuple[str, ...]:
        """Run tests in one fork with a knock-out, and return the first few that do not pass."""
        items = [item for name in request.tests for item in self._examples.get(name, ())]
        failed, running = [], ""
        fork = self._fork(
            lambda start: start(items, _limits(request.baseline)).screen(request.knockout)
        )
        with closing(fork) as messages:
            for message in messages:
                if isinstance(message, Position):
                    running = message.example
                elif isinstance(message, Failure):
                    failed.append(message.contract)
                    if len(failed) == request.most:
                        return tuple(failed)
        return tuple(dict.fromkeys(filter(None, [*failed, running])))

    def _run_trials(
        self, trials: Sequence[TrialRequest], unchanged: ForkLimits, start: _Start
    ) -> None:
        """Run trials in a fork for as long as that is sound. A normal run has its own limits."""
        is_shared = len(trials) > 1
        for index, trial in enumerate(trials):
            items = self._items(trial.example)
            if isinstance(trial, KnockOut):
                run = start(items, _limits(trial.baseline))
                is_sound = run.knock_out(trial, needs_control=is_shared)
            else:
                run = start(items, unchanged)
                is_sound = bool(items) and run.record(trial)
            if not (is_sound and is_shared):
                return
            run.send(_Mark.SOUND)
            has_left_traces = self._workspace.guard.started_process or has_other_threads()
            if has_left_traces or not self._workspace.is_untouched() or index == len(trials) - 1:
                return
            run.send(_Mark.NEXT)

    def _items(self, example: Example) -> list[pytest.Item]:
        return [
            item
            for item in self._examples.get(example.id, ())
            if not isinstance(item, ContractItem) or item.contract in item.group[: example.length]
        ]

    def _fork(
        self, work: Callable[[_Start], None], files: WrittenFiles | None = None
    ) -> Generator[object, None, None]:
        context = self._config.stash[CONTEXT]
        timeout = context.project.settings.timeout

        def in_fork(send: Send) -> None:
            runs: list[TrialRun] = []
            mark = latest_pattern()

            def start(items: Sequence[pytest.Item], limits: ForkLimits) -> TrialRun:
                own = [
                    x.contract.options.timeout or timeout for x in items if type(x) is ContractItem
                ]
                # A contract has an alarm of its own, which must go off first.
                grace = GRACE_SECONDS if own else 0
                send(
                    limits._replace(silence=min(limits.silence, max(own, default=timeout)) + grace)
                )
                context.longest = limits.silence
                runs.append(
                    TrialRun(
                        items, self._library, self._config, self._listener, self._workspace, send
                    )
                )
                return runs[-1]

            work(start)
            self._inputs.send(send, is_fully_traced=all(run.is_fully_traced for run in runs))
            send(patterns_after(mark))

        try:
            with closing(self._inputs.fork(in_fork, ForkLimits(timeout + GRACE_SECONDS))) as fork:
                for message in fork:
                    if isinstance(message, Patterns):
                        message.compile()
                    else:
                        yield message
        finally:
            self._workspace.restore(files.add if files else lambda _: None)


def _limits(normal: Baseline) -> ForkLimits:
    seconds = max(_SHORTEST_DEADLINE, _SLOWDOWN * normal.seconds)
    return ForkLimits(seconds, min(2 * normal.memory + _SPARE_MEMORY, _UNLIMITED.memory))


def _cut_short(heard: Sequence[object]) -> Observation:
    """Return what is known of a run whose fork died or was killed."""
    last = next((each for each in reversed(heard) if isinstance(each, Position)), Position())
    failure = Failure(last.example, HANG if Ending.OVER_LIMIT in heard else CRASH, last.statement)
    return Observation(failure, has_knocked=last.has_knocked, refusals=last.refusals)


def _answer(trial: TrialRequest, heard: Sequence[object], files: Sequence[WrittenFile]) -> object:
    def completed(observation: Observation) -> Observation:
        """Add what only the worker knows."""
        written = (*observation.files, *files)
        return observation._replace(files=written, has_lost_thread=has_other_threads())

    if isinstance(trial, KnockOut):
        first, *repeats = [x for x in heard if isinstance(x, Observation)] or [_cut_short(heard)]
        return completed(first), *repeats
    recording = next((x for x in heard if isinstance(x, Recording)), Recording(_cut_short(heard)))
    return recording._replace(observation=completed(recording.observation))
