"""What happens inside the fork of a trial: pytest's own protocol, traced."""

import builtins
import random
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import pytest

from docwire.contracts.group_run import skip_reason
from docwire.contracts.watchdog import Watchdog
from docwire.measure.confinement.guard import MESSAGE
from docwire.measure.confinement.refusals import error_text, kernel_denials, may_be_the_kernels
from docwire.measure.confinement.workspace import Workspace
from docwire.measure.observations import (
    CRASH,
    HANG,
    Baseline,
    Failure,
    Knockout,
    Mutation,
    Observation,
    TestSummary,
)
from docwire.measure.reasons import Obstacle, Reason
from docwire.measure.requests import KnockOut, Record
from docwire.measure.trial.framework_hooks import LookupKnockout
from docwire.measure.trial.injections import InjectionObserver
from docwire.measure.trial.instrument import HOOKS, Instrumenter
from docwire.measure.trial.knockouts import KnockoutObserver
from docwire.measure.trial.observer import causes_of
from docwire.measure.trial.recorder import Recorder
from docwire.measure.trial.statements import Statements
from docwire.measure.trial.trial import InstrumentedLibrary, Trial
from docwire.measure.worker.failures import error_name, failing_statement
from docwire.measure.worker.forks import Send, peak_memory
from docwire.measure.worker.reports import ReportListener
from docwire.measure.worker.written_files import WrittenFiles, steady
from docwire.plugin import private
from docwire.plugin.activation import CONTEXT
from docwire.plugin.items import ContractItem
from docwire.project.modules import is_installed, module_file

_SEED = 0x5EED_D0C5
"""Chance must not fail a knock-out and pass its control. No example would pass this as `seed=`."""
_LONGEST_OUTPUT = 200_000


class Position(NamedTuple):
    """How far a run has come. The fork sends each change, in case it dies before the end."""

    example: str = ""
    statement: str = ""
    has_knocked: bool = False
    refusals: tuple[Obstacle, ...] = ()


class TrialRun:
    """Runs items in this process, which is a fork that is thrown away afterwards."""

    def __init__(
        self,
        items: Sequence[pytest.Item],
        library: InstrumentedLibrary,
        config: pytest.Config,
        listener: ReportListener,
        workspace: Workspace,
        send: Send,
    ) -> None:
        self.send = send
        self.is_fully_traced = True
        self._items = items
        self._library = library
        self._listener = listener
        self._workspace = workspace
        self._statements = Statements()
        self._position = Position()
        self._earlier_modules = len(sys.modules)
        context = config.stash[CONTEXT]
        context.watchdog, context.instrument = Watchdog(), Instrumenter(self._statements)
        if items:
            private.resume(items[0].session)
        private.discard_captured_output(config)  # A fork that was killed may have left some.
        workspace.guard.on_refusal = self._refused

    def record(self, request: Record) -> bool:
        """Run the example unchanged, and send the recording. Return whether it has passed."""
        library, origins = self._library.library, self._library.origins
        recorder = Recorder(library, origins, request.detailed, request.omitted)
        began = time.monotonic()
        observation = self._run(self._items, Trial(self._library, recorder))
        recording = recorder.finish(observation, time.monotonic() - began, peak_memory())
        self.send(recording._replace(imported=self._imported()))
        return not observation.failure

    def knock_out(self, request: KnockOut, *, needs_control: bool) -> bool:
        """Run the example with a knock-out, and send the observation of each run that is asked for.

        Return whether the example is known to pass in this process, as it is if a control has.
        """
        knockout, baseline = request.run.knockout, request.baseline
        self.send(first := self._run(self._items, self._trial(knockout, baseline)))
        if not (failure := first.failure) or failure.error in (HANG, CRASH):
            return not failure
        items = self._items[: [*map(_evidence_name, self._items)].index(failure.contract) + 1]

        def again(each: Knockout) -> Observation:
            private.resume(items[0].session)
            trial = self._trial(each, baseline)
            trial.skip_lines()
            return self._run(items, trial)

        for each in (knockout.control, knockout) * request.run.repeats:
            self.send(run := again(each))
            if run.failure != (None if each.is_control else failure):
                return False
        return bool(request.run.repeats) or (needs_control and not again(knockout.control).failure)

    def map_tests_to_options(self) -> None:
        """Run the tests one after another. Send a summary of each, and then what they imported."""
        listener = self._listener
        listener.stops_at_failure = False
        for item, following in _with_next(self._items):
            recorder = Recorder(self._library.library, self._library.origins, frozenset())
            trial, began = Trial(self._library, recorder), time.monotonic()
            self._run_alone(item, following, trial)
            refusals = self._position.refusals if listener.has_failed else ()
            summary = TestSummary(
                item.nodeid,
                passed=not (listener.has_failed or listener.was_skipped),
                was_skipped=listener.was_skipped,
                refusal=refusals[-1] if refusals else None,
                labels=recorder.labels(),
                omitted=recorder.omitted(),
                lines={path: sum(1 << n for n in each) for path, each in trial.lines.items()},
                is_long=trial.is_long,
                seconds=time.monotonic() - began,
                memory=peak_memory(),
            )
            self.send(summary)
        self.send(self._imported())

    def screen(self, knockout: Knockout) -> None:
        """Run the tests one after another with a knock-out, and send each failure."""
        self._listener.stops_at_failure = False
        for item, following in _with_next(self._items):
            trial = self._trial(knockout, Baseline())
            trial.skip_lines()
            self._run_alone(item, following, trial)
            if self._listener.has_failed:
                self.send(Failure(item.nodeid, error_name(self._listener.error), ""))
        self._move(example="")

    def _imported(self) -> frozenset[str]:
        """Return the installed or library modules that are new. Any other may act on import."""
        # In a fork, touching the names of the earlier ones would copy them.
        new = list(islice(reversed(sys.modules), max(len(sys.modules) - self._earlier_modules, 0)))
        files = {name: module_file(name) for name in new}
        is_own = self._library.origins.library_path
        return frozenset(name for name, file in files.items() if is_installed(file) or is_own(file))

    def _trial(self, knockout: Knockout, baseline: Baseline) -> Trial:
        library, origins = self._library.library, self._library.origins
        on_knock = partial(self._move, has_knocked=True)
        if knockout.target.whole in self._library.frameworks.options:
            return Trial(self._library, LookupKnockout(library, origins, knockout, on_knock))
        kind = InjectionObserver if knockout.mutation is Mutation.INJECT else KnockoutObserver
        observer = kind(library, origins, knockout, baseline, on_knock)
        needs_masks = bool(baseline.stored_copies) or knockout.mutation is Mutation.LEAVE_OFF
        return Trial(self._library, observer, observer.masks if needs_masks else None)

    def _begin(self) -> None:
        self._position, self._workspace.guard.started_process = Position(), False
        random.seed(_SEED)

    def _run_alone(self, item: pytest.Item, following: pytest.Item | None, trial: Trial) -> None:
        self._begin()
        trial.map_only()
        self._run_item(item, following, trial)

    def _run_item(self, item: pytest.Item, following: pytest.Item | None, trial: Trial) -> None:
        trial.observer.contract = _evidence_name(item)
        self._move(example=trial.observer.contract)
        self._listener.run(item, following, trial)
        self.is_fully_traced &= not trial.tracer.is_lost
        said = self._listener.output if self._workspace.guard.started_process else ""
        for denial in self._denials(said):
            self._refused(Obstacle(Reason.REFUSED_BY_KERNEL, denial))

    def _run(self, items: Sequence[pytest.Item], trial: Trial) -> Observation:
        listener, guard = self._listener, self._workspace.guard
        files, failure, output, skipped = WrittenFiles(self._workspace), None, "", []
        guard.on_removal, listener.warnings = files.add, set()
        setattr(builtins, HOOKS, trial.page_hooks(lambda text: self._move(statement=text)))
        self._begin()
        for item, following in _with_next(items):
            self._run_item(item, following, trial)
            output += listener.output
            if (name := _evidence_name(item)) and listener.has_failed:
                failure = self._failure(item, name)
                break
            if name and listener.was_skipped:
                skipped.append(name)
        may_be_refused = bool(failure and self._position.refusals)
        return trial.observer.observation(lambda text: steady(text, self._workspace))._replace(
            failure=failure,
            skipped=tuple(skipped),
            output=steady(output[:_LONGEST_OUTPUT], self._workspace),
            is_output_cut=len(output) > _LONGEST_OUTPUT,
            warnings=frozenset(listener.warnings),
            files=tuple(files.found),
            lines=trial.lines,
            lines_before_failure=listener.lines_before_failure if failure else {},
            refusals=self._position.refusals,
            has_failed_by_refusal=may_be_refused and self._is_error_a_refusal(),
            started_process=guard.started_process,
            is_untraced=trial.tracer.is_lost,
        )

    def _failure(self, item: pytest.Item, name: str) -> Failure:
        error, statement = self._listener.error, ""
        with suppress(Exception):  # An exception of the library's may not even turn into text.
            statement = failing_statement(item, error, self._statements, self._library.origins)
        return Failure(name, error_name(error), statement or self._position.statement)

    def _is_error_a_refusal(self) -> bool:
        return MESSAGE in error_text(causes_of(self._listener.error)) or any(self._denials())

    def _denials(self, output: str = "") -> Iterator[str]:
        """Yield what the kernel may have denied. Any error may quote a subprocess."""
        if self._workspace.limits.confines_writes:
            has_child = self._workspace.guard.started_process
            errors = causes_of(self._listener.error)
            text = error_text(errors if has_child else filter(may_be_the_kernels, errors))
            yield from kernel_denials(f"{output}\n{text}", [self._workspace.temporary])

    def _refused(self, obstacle: Obstacle) -> None:
        refusal = obstacle._replace(refused=self._workspace.shortened(obstacle.refused))
        if refusal not in self._position.refusals:
            self._move(refusals=(*self._position.refusals, refusal))

    def _move(self, **changes: Any) -> None:
        self._position = self._position._replace(**changes)
        self.send(self._position)


def _evidence_name(item: pytest.Item) -> str:
    """Return the id under which an item is evidence, or nothing if it cannot be."""
    if not isinstance(item, ContractItem):
        return item.nodeid
    return "" if item.contract.options.xfail or skip_reason(item.contract) else item.contract.id


def _with_next(items: Sequence[pytest.Item]) -> list[tuple[pytest.Item, pytest.Item | None]]:
    return list(zip(items, [*items[1:], None], strict=False))
