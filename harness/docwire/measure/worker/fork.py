"""What happens inside the fork of a trial: pytest's own protocol, traced and guarded."""

import builtins
import os
import random
import re
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import pytest

from docwire.contracts.group_run import RunContext, skip_reason
from docwire.contracts.watchdog import Watchdog
from docwire.measure.trial.guard import Guard
from docwire.measure.trial.instrument import HOOKS, Instrumenter
from docwire.measure.trial.knocker import Knocker
from docwire.measure.trial.model import (
    Access,
    Baseline,
    Failure,
    Knockout,
    Mutation,
    Observation,
    Reason,
    Recording,
    TestSummary,
)
from docwire.measure.trial.recorder import Recorder
from docwire.measure.trial.statements import Statements
from docwire.measure.trial.trial import Subject, Trial
from docwire.measure.worker.failures import error_name, failing_statement
from docwire.measure.worker.forks import Send
from docwire.measure.worker.reports import ReportListener
from docwire.options.model import Target
from docwire.plugin import private
from docwire.plugin.items import ContractItem

_SEED = 0x5EED_D0C5
"""Chance must not fail a knock-out and pass its control. No example would pass this as `seed=`."""
_LONGEST_OUTPUT = 200_000


class TrialFork:
    """Runs items in this process, which is a fork that is thrown away afterwards."""

    def __init__(
        self,
        subject: Subject,
        context: RunContext,
        listener: ReportListener,
        config: pytest.Config,
        folder: str,
        send: Send,
    ) -> None:
        """Make `folder` the temporary folder, and guard everything outside it."""
        self._subject = subject
        self._listener = listener
        self._send = send
        self._statements = Statements()
        self._statement = ""
        self._refusal = ""
        self.is_fully_traced = True
        os.environ["TMPDIR"] = tempfile.tempdir = os.path.join(folder, "tmp")
        os.mkdir(tempfile.tempdir)
        context.scratch, context.watchdog = folder, Watchdog()
        context.instrument = Instrumenter(self._statements)
        private.discard_captured_output(config)  # A fork that was killed may have left some.
        own_folders = [folder, *filter(None, [config.getoption("basetemp", None)])]
        self._own_folders = [str(each) for each in own_folders]
        self.guard = Guard(own_folders, self._refused)
        self.guard.install()

    def record(self, items: Sequence[pytest.Item], detailed: frozenset[Target] | None) -> Recording:
        """Run an example unchanged."""
        recorder = Recorder(self._subject.library, self._subject.origins, detailed)
        began = time.monotonic()
        self._run(items, Trial(self._subject, recorder))
        recording = recorder.finish()
        recording.baseline.seconds = time.monotonic() - began
        recording.baseline.accesses = frozenset(self.guard.accesses)
        return recording

    def knock_out(
        self,
        items: Sequence[pytest.Item],
        knockout: Knockout,
        baseline: Baseline,
        *,
        wants_lines: bool = True,
    ) -> Observation:
        """Run an example with a knock-out."""
        knocker = self._knocker(knockout, baseline)
        needs_masks = bool(baseline.echoes) or knockout.mutation is Mutation.LEAVE_OFF
        trial = Trial(self._subject, knocker, knocker.masks if needs_masks else None)
        if not wants_lines:
            trial.skip_lines()
        self._run(items, trial)
        knocker.observation.has_masks = knocker.masks.has_been_used
        knocker.observation.has_unmasked_echo = knocker.masks.has_unmasked_echo
        observation = knocker.observation
        observation.invalid = observation.invalid if knocker.has_knocked else Reason.NOT_REACHED
        return observation

    def confirm(
        self, items: Sequence[pytest.Item], knockout: Knockout, baseline: Baseline, failure: Failure
    ) -> bool:
        """After a knock-out has failed, return whether a control passes and it fails again."""
        items = items[: [*map(_evidence_name, items)].index(failure.contract) + 1]
        for each, expected in ((knockout._replace(is_control=True), None), (knockout, failure)):
            private.resume(items[0].session)
            run = self.knock_out(items, each, baseline, wants_lines=False)
            is_complete = not run.is_untraced and failure.contract not in run.skipped
            if run.failure != expected or run.invalid or not is_complete:
                return False
        return True

    def survey(self, items: Sequence[pytest.Item]) -> None:
        """Run tests one after another, and send a summary of each."""
        self._listener.stops_at_failure = False
        for item, following in _with_next(items):
            recorder = Recorder(self._subject.library, self._subject.origins, frozenset())
            trial, began = Trial(self._subject, recorder), time.monotonic()
            trial.skim()
            self._run_alone(item, following, trial)
            has_problem = self._listener.has_failed or self._listener.was_skipped or self._refusal
            uses = recorder.finish().uses
            summary = TestSummary(
                item.nodeid,
                passed=not has_problem,
                was_skipped=self._listener.was_skipped,
                labels={target: frozenset(use.labels) for target, use in uses.items()},
                line_count=sum(map(len, trial.lines.values())),
                is_long=trial.is_long,
                accesses=frozenset(self.guard.accesses),
                seconds=time.monotonic() - began,
            )
            self._send("summary", summary)

    def screen(
        self, items: Sequence[pytest.Item], knockout: Knockout, accesses: frozenset[Access]
    ) -> None:
        """Run tests one after another with a knock-out, and send the id of each that fails."""
        self._listener.stops_at_failure = False
        for item, following in _with_next(items):
            trial = Trial(self._subject, self._knocker(knockout, Baseline(accesses=accesses)))
            trial.skim()
            trial.skip_lines()
            self._run_alone(item, following, trial)
            if self._listener.has_failed and not self._refusal:
                self._send("failed", item.nodeid)

    def _knocker(self, knockout: Knockout, baseline: Baseline) -> Knocker:
        self.guard.allowed = baseline.accesses
        on_knock = partial(self._send, "knocked", True)
        return Knocker(self._subject.library, self._subject.origins, knockout, baseline, on_knock)

    def _run_alone(self, item: pytest.Item, following: pytest.Item | None, trial: Trial) -> None:
        self._send("started", item.nodeid)
        self._refusal, self.guard.accesses = "", set()
        trial.observer.contract = item.nodeid
        random.seed(_SEED)
        self._run_item(item, following, trial)

    def _run_item(self, item: pytest.Item, following: pytest.Item | None, trial: Trial) -> None:
        self._listener.run(item, following, trial)
        self.is_fully_traced &= not trial.tracer.is_lost

    def _run(self, items: Sequence[pytest.Item], trial: Trial) -> None:
        observer, observation = trial.observer, trial.observer.observation
        setattr(builtins, HOOKS, trial.page_hooks(self._at))
        random.seed(_SEED)
        for item, following in _with_next(items):
            name = observer.contract = _evidence_name(item)
            self._send("started", name)
            self._run_item(item, following, trial)
            observation.output += self._listener.output[:_LONGEST_OUTPUT]
            if name and self._listener.has_failed:
                observation.failure = self._failure(item, name)
                break
            if name and self._listener.was_skipped and not isinstance(item, ContractItem):
                observation.invalid = observation.invalid or Reason.NOT_REACHED
            observation.skipped += [name] if name and self._listener.was_skipped else []
        observation.lines = trial.lines
        observation.started_process = self.guard.started_process
        observation.is_untraced = trial.tracer.is_lost
        observation.invalid = self._refusal or observation.invalid
        observation.output = self._without_folders(observation.output)
        for texts in observation.returned.values():
            texts[:] = map(self._without_folders, texts)

    def _without_folders(self, text: str) -> str:
        """Hide the paths of temporary folders, which differ in every run."""
        names = "|".join(re.escape(each) for each in self._own_folders if each in text)
        return re.sub(rf"(?:{names})(?:/contract-[\w-]+)?", "<folder>", text) if names else text

    def _failure(self, item: pytest.Item, name: str) -> Failure:
        error, statement = self._listener.error, ""
        with suppress(Exception):  # An exception of the library's may not even turn into text.
            statement = failing_statement(item, error, self._statements, self._subject.origins)
        return Failure(name, error_name(error), statement or self._statement)

    def _at(self, statement: str) -> None:
        self._statement = statement
        self._send("at", statement)

    def _refused(self, reason: Reason) -> None:
        self._refusal = self._refusal or reason
        self._send("invalid", reason)


def _evidence_name(item: pytest.Item) -> str:
    """Return the id under which an item is evidence, or nothing if it cannot be."""
    if not isinstance(item, ContractItem):
        return item.nodeid
    return "" if item.contract.options.xfail or skip_reason(item.contract) else item.contract.id


def _with_next(items: Sequence[pytest.Item]) -> list[tuple[pytest.Item, pytest.Item | None]]:
    return list(zip(items, [*items[1:], None], strict=False))
