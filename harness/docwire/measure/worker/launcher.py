"""Fork for each trial, and turn what the fork sends, or how it dies, into an answer."""

import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace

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
)
from docwire.measure.requests import KnockOut, MapTestsToOptions, Record, ScreenTests
from docwire.measure.trial.trial import InstrumentedLibrary
from docwire.measure.worker.forks import Ending, ForkLimits, Send
from docwire.measure.worker.inputs import WorkerInputs
from docwire.measure.worker.phases import PhaseTracing
from docwire.measure.worker.reports import ReportListener
from docwire.measure.worker.trial_run import Position, TrialRun
from docwire.measure.worker.written_files import WrittenFiles
from docwire.plugin.activation import CONTEXT
from docwire.plugin.items import ContractItem
from docwire.project.modules import is_installed, module_file

_SLOWDOWN = 10
_SHORTEST_DEADLINE = 2.0
_LONGEST_WAIT_FOR_LOST_THREAD = 10.0
_SPARE_MEMORY = 500_000_000
_UNLIMITED = ForkLimits(float("inf"))


class TrialLauncher:
    """Runs the trials of a measuring worker, each in a fork."""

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
        plugins.register(phases := PhaseTracing(plugins, library))
        self._listener = ReportListener(phases)
        plugins.register(self._listener)

    def record(self, request: Record) -> Recording:
        """Run an example with nothing knocked out."""
        items = self._items(request.example)
        limits = ForkLimits(_LONGEST_WAIT_FOR_LOST_THREAD) if has_other_threads() else _UNLIMITED
        files = WrittenFiles(self._workspace)
        heard = list(self._fork(items, lambda run: run.record(request), limits, files))
        recordings = [each for each in heard if isinstance(each, Recording) and items]
        recording = recordings[0] if recordings else Recording(_cut_short(heard))
        return replace(recording, observation=_completed(recording.observation, files))

    def knock_out(self, request: KnockOut) -> tuple[Observation, ...]:
        """Run an example with a knock-out, and repeat it as the request says."""
        items, limits = self._items(request.example), _limits(request.baseline)
        files = WrittenFiles(self._workspace)
        heard = list(self._fork(items, lambda run: run.knock_out(request), limits, files))
        first, *repeats = [x for x in heard if isinstance(x, Observation)] or [_cut_short(heard)]
        return _completed(first, files), *repeats

    def map_tests_to_options(self, request: MapTestsToOptions) -> TestFile:
        """Run a file's tests one after another."""
        summaries: list[TestSummary] = []
        imported: set[str] = set()
        items, known = self.modules.get(request.module, []), set(sys.modules)

        def work(run: TrialRun) -> None:
            run.map_tests_to_options()
            run.send({name for name in set(sys.modules) - known if self._is_shared(name)})

        while len(summaries) < len(items):
            for message in self._fork(items[len(summaries) :], work, _UNLIMITED):
                if isinstance(message, TestSummary):
                    summaries.append(message)
                elif isinstance(message, set):
                    imported |= message
            if len(summaries) < len(items):  # That test has hung, or has killed its process.
                summaries.append(TestSummary(items[len(summaries)].nodeid))
        return TestFile(tuple(summaries), frozenset(imported))

    def screen(self, request: ScreenTests) -> tuple[str, ...]:
        """Run tests in one fork with a knock-out, and return the first few that do not pass."""
        items = [item for name in request.tests for item in self._examples.get(name, ())]
        failed, running = [], ""
        fork = self._fork(items, lambda x: x.screen(request.knockout), _limits(request.baseline))
        with closing(fork) as messages:
            for message in messages:
                if isinstance(message, Position):
                    running = message.example
                elif isinstance(message, Failure):
                    failed.append(message.contract)
                    if len(failed) == request.most:
                        return tuple(failed)
        return tuple(dict.fromkeys(filter(None, [*failed, running])))

    def _items(self, example: Example) -> list[pytest.Item]:
        return [
            item
            for item in self._examples.get(example.id, ())
            if not isinstance(item, ContractItem) or item.contract in item.group[: example.length]
        ]

    def _is_shared(self, module: str) -> bool:
        """Whether a module is installed or the library's. Any other may act when it is imported."""
        file = module_file(module)
        return is_installed(file) or bool(self._library.origins.library_path(file))

    def _fork(
        self,
        items: Sequence[pytest.Item],
        work: Callable[[TrialRun], None],
        limits: ForkLimits,
        files: WrittenFiles | None = None,
    ) -> Generator[object, None, None]:
        context = self._config.stash[CONTEXT]
        timeout = context.project.settings.timeout
        timeouts = [x.contract.options.timeout or timeout for x in items if type(x) is ContractItem]
        # A contract has an alarm of its own, which must go off first.
        grace = GRACE_SECONDS if timeouts else 0
        silence = min(limits.silence, max(timeouts, default=timeout)) + grace

        def in_fork(send: Send) -> None:
            context.longest = limits.silence
            run = TrialRun(
                items, self._library, self._config, self._listener, self._workspace, send
            )
            work(run)
            self._inputs.send(send, is_fully_traced=run.is_fully_traced)

        try:
            yield from self._inputs.fork(in_fork, limits._replace(silence=silence))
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


def _completed(observation: Observation, files: WrittenFiles) -> Observation:
    """Add what only the worker knows."""
    written = (*observation.files, *files.found)
    return replace(observation, files=written, has_lost_thread=has_other_threads())
