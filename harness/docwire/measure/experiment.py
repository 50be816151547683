"""Find out what one example says about one target.

The example sets the option. Two questions remain: does anything change without the option, and did
the library use its value? A change that the library had no part in is only a read-back.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from docwire.analysis import Flow, Span
from docwire.measure.comparison import executed, has_changed, is_within
from docwire.measure.evidence import Detail, Evidence
from docwire.measure.runner import TrialRunner
from docwire.measure.trial.model import (
    OUTPUT,
    Example,
    Failure,
    Knockout,
    Masking,
    Mutation,
    Observation,
    Reason,
    Recording,
    Use,
)
from docwire.options.model import Target

_READ_BACK_ERRORS = {"AssertionError", "AttributeError", "KeyError", "TypeError", OUTPUT}
"""How an example fails when a value that it reads is different, or missing."""


def is_never_used(flow: Flow) -> bool:
    """Whether the source is known to hold no use of an option at all."""
    return flow.is_known and not flow.uses and not flow.is_always_used


@dataclass(frozen=True)
class Experiment:
    """The trials of one example for one target."""

    runner: TrialRunner
    example: Example
    recording: Recording
    target: Target
    flow: Flow
    needs_proof: bool = False
    """Whether only a proof would improve on what is known, so no other change is looked for."""
    may_accuse: bool = True
    """Whether a verdict of no effect would be accepted, and so is worth a second look."""

    def run(self) -> Evidence:
        """Try each knock-out in turn, until one gives a proof."""
        if is_never_used(self.flow):
            return Evidence(Detail.IGNORED, self._use.contract)
        best = None
        for knockout in self._knockouts():
            evidence = self._try(knockout)
            is_decisive = knockout.mutation is not Mutation.REPLACE
            if evidence.detail is Detail.ASSERTED or evidence.reason == Reason.UNSTABLE:
                return evidence
            if is_decisive and evidence.reason != Reason.REFUSED:
                return evidence
            best = evidence if best is None or evidence.detail.is_better_than(best.detail) else best
        return best or Evidence.unusable(Reason.NO_REPLACEMENT)

    @property
    def _use(self) -> Use:
        return self.recording.uses[self.target.whole]

    @property
    def _normal(self) -> Observation:
        return self.recording.observation

    def _knockouts(self) -> Iterator[Knockout]:
        flow, mutations = self.flow, self._use.mutations
        if not self.target.member:
            mutation = Mutation.LEAVE_OFF if Mutation.LEAVE_OFF in mutations else Mutation.IDLE
            yield Knockout(self.target, mutation)
            return
        masking = Masking(flow.copies, flow.computed, flow.getters, flow.computers)
        spared = self._validated_calls(self._normal)
        if Mutation.DROP in mutations:
            yield Knockout(self.target, Mutation.DROP, 0, spared, masking)
        for index in range(self._use.replacements):
            yield Knockout(self.target, Mutation.REPLACE, index, spared, masking)

    def _validated_calls(self, run: Observation) -> frozenset[int]:
        """Return the calls that the library rejected in a check of this option alone."""
        return frozenset(
            visit
            for visit, places in run.raised.get(self.target.whole, {}).items()
            if not places or any(is_within(place, self.flow.checks) for place in places)
        )

    def _try(self, knockout: Knockout) -> Evidence:
        first = self._rerun(knockout, confirms=True)
        if first.invalid == Reason.NOT_REACHED and knockout.spared:
            return Evidence.unusable(Reason.ONLY_REJECTED)
        if first.invalid or first.skipped != self._normal.skipped[: len(first.skipped)]:
            return Evidence.unusable(first.invalid or Reason.NOT_REACHED)
        if self._validated_calls(first) - knockout.spared:
            return Evidence.unusable(Reason.REFUSED)
        uses = executed(self.flow.uses, self._normal.lines, first.lines)
        if not (uses or self.flow.is_always_used or not self.flow.is_known):
            return self._unchanged(first, uses)
        if first.failure:
            return self._confirm_proof(knockout, first, first.failure, uses)
        if self.needs_proof:
            return Evidence.unusable(Reason.NOT_NAMED)
        if self._acts(knockout, first) or self._acts_behind_masks(knockout, first):
            return Evidence(Detail.ACTS, self._use.contract, used_at=self._shown(uses))
        return self._unchanged(first, uses)

    def _confirm_proof(
        self, knockout: Knockout, first: Observation, failure: Failure, uses: set[Span]
    ) -> Evidence:
        """A proof takes three runs: the knock-out fails, a control passes, and it fails again."""
        if self._may_only_read_back(first, failure, uses):
            return Evidence.unusable(Reason.READ_BACK)
        if not first.is_confirmed and not self._repeats_in_fresh_forks(knockout, first, failure):
            return Evidence.unusable(Reason.UNSTABLE)
        return Evidence(
            Detail.ASSERTED,
            failure.contract,
            statement=failure.statement,
            error=failure.error,
            used_at=self._shown(uses),
        )

    def _repeats_in_fresh_forks(
        self, knockout: Knockout, first: Observation, failure: Failure
    ) -> bool:
        """Confirm a failure of an example that cannot run three times in one process."""
        turns = [knockout._replace(is_control=True), knockout]
        if first.is_confirmed is False:  # Chance has had one try with this failure already.
            turns.insert(0, knockout)
        for turn in turns:
            run = self._rerun(turn)
            failed = run.failure.contract if run.failure else None
            if run.invalid or failed != (None if turn.is_control else failure.contract):
                return False
        return True

    def _may_only_read_back(self, run: Observation, failure: Failure, uses: set[Span]) -> bool:
        """Whether two of three signs say that a failure only shows a read which no mask hid."""
        if failure.error not in _READ_BACK_ERRORS:
            return False
        name = re.escape(self.target.member)
        reads_it = re.search(rf"""\.{name}\b(?!\()|\[["']{name}["']\]""", failure.statement)
        has_new_lines = any(
            lines - self._normal.lines.get(path, frozenset()) for path, lines in run.lines.items()
        )
        is_doubtful = self.flow.is_known and not uses - self.flow.escapes and not has_new_lines
        # If every echo was masked, what the statement reads is something that the library made.
        is_exposed = run.has_unmasked_echo or not run.has_masks
        signs = [run.has_unmasked_echo, bool(reads_it) and is_exposed, is_doubtful]
        return bool(self.target.member) and signs.count(True) >= 2

    def _acts(self, knockout: Knockout, first: Observation) -> bool:
        """A change takes three runs too: the control shows the noise, and the change repeats."""
        normal, checks = [self._normal], self.flow.checks
        if first.invalid or not has_changed(normal, [first], self.target, checks):
            return False
        normal.append(control := self._rerun(knockout._replace(is_control=True)))
        if control.failure or not has_changed(normal, [first], self.target, checks):
            return False
        return has_changed(normal, [first, self._rerun(knockout)], self.target, checks)

    def _acts_behind_masks(self, knockout: Knockout, first: Observation) -> bool:
        """Whether a mask hid a real change, by taking a computed value for the stored option."""
        if not (first.has_masks and self.may_accuse and self.target.member):
            return False
        narrow = knockout._replace(masking=knockout.masking._replace(is_narrow=True))
        return self._acts(narrow, self._rerun(narrow))

    def _unchanged(self, run: Observation, uses: set[Span]) -> Evidence:
        if run.started_process or self._normal.started_process:
            return Evidence.unusable(Reason.CHILD_PROCESS)
        if not self._use.is_distinct:
            return Evidence.unusable(Reason.DEFAULT)
        return Evidence(Detail.UNCHANGED, self._use.contract, used_at=self._shown(uses))

    def _shown(self, uses: set[Span]) -> tuple[Span, ...]:
        """Prefer the uses that were executed, and among those the ones that are beyond doubt."""
        uses = uses or set(self.flow.uses)
        return tuple(sorted(uses - self.flow.escapes or uses))

    def _rerun(self, knockout: Knockout, *, confirms: bool = False) -> Observation:
        baseline = self.recording.baseline.about(self.target)
        return self.runner.rerun(self.example, knockout, baseline, confirms)
