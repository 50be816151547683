"""Decide every verdict. These functions are pure: they run nothing, and only read observations.

An example sets an option. Two questions remain: does anything change without the option, and did
the library use its value? A change that the library had no part in is only a read-back.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from docwire.analysis import Flow, Span, Usage
from docwire.measure.comparison import (
    Comparison,
    compare_effects,
    compare_lines,
    executed,
    has_library_acted,
    is_within,
)
from docwire.measure.evidence import AuditFinding, Citation, Detail, Evidence, Source
from docwire.measure.observations import (
    HANG,
    OUTPUT,
    Failure,
    Knockout,
    Masking,
    Mutation,
    Observation,
    Use,
)
from docwire.measure.reasons import Obstacle, Reason
from docwire.measure.requests import Run
from docwire.options.model import Target

_REPEATS_AGAINST_CHANCE = 7
"""An example that fails half the time passes seven controls and fails seven knock-outs once in
16,384 times."""
_REPEATS_OF_A_CONTRACT = 4
"""A contract has the same odds with fewer: its own run, its normal run and four runs of this
experiment count too. Those of a test do not, since it was picked from many for how they went."""

_READ_BACK_ERRORS = {"AssertionError", "AttributeError", "KeyError", "TypeError", OUTPUT}
"""How an example fails when a value that it reads is different, or missing."""

_SIGNS_OF_AN_EFFECT = (
    Reason.UNEXPLAINED_EFFECT,
    Reason.READ_BACK,
    Reason.NOT_CONFINABLE,
    Reason.REFUSED_FILE,
    Reason.REFUSED_SERVER,
    Reason.REFUSED_SIGNAL,
    Reason.REFUSED_BY_KERNEL,
)
"""If one example gives such a reason, no other example may say that the option has no effect."""


@dataclass(frozen=True)
class Experiment:
    """All that is known of one target in one example."""

    target: Target
    flow: Flow
    use: Use
    normal: Observation
    source: Source
    is_set_on_import: bool = False
    needs_proof: bool = False
    """Whether only a proof would improve on what is known, so no other change is looked for."""
    citation: Citation | None = None
    """The stored proof, if it cites this example."""
    injected: str = ""
    """The source text of a value to pass, if the example leaves the option out. See `injection`."""
    runs: Mapping[Run, tuple[Observation, ...]] = field(default_factory=dict)


def decide(experiment: Experiment) -> Evidence | Run:
    """Return what an example shows about a target or, until that is known, the next run to make."""
    try:
        return _Decision(experiment).evidence()
    except _NotRunError as missing:
        return missing.run


def combine(found: Sequence[Evidence]) -> Evidence:
    """Return the verdict on a target from what its examples show. Earlier ones win a tie."""
    best = min(found, key=lambda each: list(Detail).index(each.detail))
    if best.detail not in (Detail.ASSERTED, Detail.ACTS):
        best = next((each for each in found if each.reason in _SIGNS_OF_AN_EFFECT), best)
    elif best.source is not Source.NAMING_CONTRACT:
        weak = (x.example if x.detail is Detail.UNCHANGED else x.weak_example for x in found)
        best = best._replace(weak_example=next(filter(None, weak), ""))
    is_unchecked = any(x.is_unchecked or x.reason is Reason.NOT_CONFINABLE for x in found)
    return best._replace(is_unchecked=is_unchecked and best.detail is not Detail.ASSERTED)


def with_audit(evidence: Evidence, findings: Sequence[AuditFinding]) -> Evidence:
    """Call an option ignored if the audit finds it unused, unless some trial says otherwise."""
    if not any(each.means_unused for each in findings):
        return evidence
    example = evidence.example if evidence.detail is Detail.UNCHANGED else ""
    return combine([evidence, Evidence(Detail.IGNORED, example)])


def normal_run_obstacle(normal: Observation) -> Obstacle | None:
    """Return why an example can give no evidence on any option, or None if it can."""
    if normal.failure and normal.refusals:
        return normal.refusals[-1]
    if normal.failure:
        return Obstacle(Reason.LOST_THREAD if normal.has_lost_thread else Reason.NOT_REPEATABLE)
    return Obstacle(Reason.NOT_TRACED) if normal.is_untraced else None


def _is_decisive(knockout: Knockout, reason: Reason | None) -> bool:
    """Whether no other value is tried. One is if this was one, or if the library needs a value."""
    return knockout.mutation is not Mutation.REPLACE and reason is not Reason.REJECTED


class _NotRunError(Exception):
    def __init__(self, run: Run) -> None:
        self.run = run


class _Decision:
    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._target, self._flow = experiment.target, experiment.flow
        self._use, self._normal = experiment.use, experiment.normal

    def evidence(self) -> Evidence:
        """Try each knock-out in turn, until one settles the matter."""
        if obstacle := normal_run_obstacle(self._normal):
            return Evidence.unusable(*obstacle)
        citation = self._experiment.citation
        if citation and citation.error and (proof := self._stored_proof(citation)):
            return proof
        found = []
        for knockout in self._knockouts():
            evidence = self._judge(knockout)
            if evidence.detail is Detail.ASSERTED or evidence.reason is Reason.NOT_REPEATABLE:
                return evidence
            if _is_decisive(knockout, evidence.reason):
                return evidence
            found.append(evidence)
        return combine(found) if found else Evidence.unusable(Reason.NO_REPLACEMENT)

    def _stored_proof(self, citation: Citation) -> Evidence | None:
        """A stored proof was confirmed before, so one knock-out that fails alike upholds it."""
        for knockout in self._knockouts():
            run = self._runs(knockout)[0]
            obstacle, failure = self._obstacle(knockout, run), run.failure
            if failure and not obstacle and not self._doubt_on(failure, run):
                is_alike = (failure.statement, failure.error) == (
                    citation.statement,
                    citation.error,
                )
                if is_alike and failure.contract in citation.examples:
                    return self._proven(failure, self._uses(run))
            if _is_decisive(knockout, obstacle.reason if obstacle else None):
                break
        return None

    def _knockouts(self) -> Iterator[Knockout]:
        target, flow, mutations = self._target, self._flow, self._use.mutations
        if not target.member:
            mutation = Mutation.LEAVE_OFF if Mutation.LEAVE_OFF in mutations else Mutation.IDLE
            yield Knockout(target, mutation)
            return
        if value := self._experiment.injected:
            yield Knockout(target, Mutation.INJECT, value=value)
            return
        masking = Masking(flow.copies, flow.computed, flow.getters, flow.computers)
        spared = self._validated_calls(self._normal)
        if Mutation.DROP in mutations:
            yield Knockout(target, Mutation.DROP, 0, spared, masking)
        for index in range(self._use.replacements):
            yield Knockout(target, Mutation.REPLACE, index, spared, masking)

    def _judge(self, knockout: Knockout) -> Evidence:
        first = self._runs(knockout, repeats=1)[0]
        if obstacle := self._obstacle(knockout, first):
            return Evidence.unusable(*obstacle)
        uses, may_be_used = self._uses(first), self._may_be_used(first)
        if first.failure:
            if doubt := self._doubt_on(first.failure, first):
                return Evidence.unusable(doubt)
            return self._proof(knockout, first.failure, uses)
        if self._experiment.needs_proof:
            return Evidence.unusable(Reason.NOT_NAMED)
        # An injected value nearly always takes another branch, which no test could assert.
        with_lines = may_be_used and not self._experiment.injected
        comparison = self._compare(knockout, first, with_lines=with_lines)
        if may_be_used and comparison is not Comparison.DIFFERENT:
            comparison = max(comparison, self._compare_behind_masks(knockout, first))
        if comparison is not Comparison.DIFFERENT:
            return self._no_change(first, uses, is_comparable=comparison is Comparison.SAME)
        if not may_be_used:
            return Evidence.unusable(Reason.UNEXPLAINED_EFFECT)
        return self._verdict(Detail.ACTS, uses)

    def _uses(self, run: Observation) -> set[Span]:
        return executed(self._flow.uses, self._normal.lines, run.lines)

    def _may_be_used(self, run: Observation) -> bool:
        return bool(self._uses(run)) or self._flow.is_always_used or not self._flow.is_known

    def _doubt_on(self, failure: Failure, run: Observation) -> Reason | None:
        """Return why a failure may not come of the library's use of the value, if it may not."""
        if self._may_only_read_back(run, failure, self._uses(run)):
            return Reason.READ_BACK
        return None if self._may_be_used(run) else Reason.UNEXPLAINED_EFFECT

    def _obstacle(self, knockout: Knockout, run: Observation) -> Obstacle | None:
        """Return why a knock-out or a control is no evidence either way, or None if it is."""
        has_hung = run.failure is not None and run.failure.error == HANG
        # A refusal that the normal run also met, and survived, is not what makes the difference.
        if refusals := [x for x in run.refusals if x not in self._normal.refusals]:
            return refusals[0]
        if run.has_failed_by_refusal:
            return run.refusals[-1]
        if not run.has_knocked:
            return Obstacle(Reason.ONLY_INVALID_VALUES if knockout.spared else Reason.NOT_REACHED)
        if has_hung and run.has_lost_thread:
            return Obstacle(Reason.LOST_THREAD)
        if run.is_untraced and not has_hung:  # The alarm may go off inside the tracer.
            return Obstacle(Reason.NOT_TRACED)
        if run.lacks_replacement:
            return Obstacle(Reason.NO_REPLACEMENT)
        if run.was_rejected or self._validated_calls(run) - knockout.spared:
            return Obstacle(Reason.REJECTED)
        if run.skipped != self._normal.skipped[: len(run.skipped)]:
            return Obstacle(Reason.NOT_REACHED)
        return None

    def _validated_calls(self, run: Observation) -> frozenset[int]:
        """Return the calls that the library rejected in a check of this option alone."""
        return frozenset(
            visit
            for visit, places in run.raised.get(self._target.whole, {}).items()
            if not places or any(is_within(place, self._flow.checks) for place in places)
        )

    def _may_only_read_back(self, run: Observation, failure: Failure, uses: set[Span]) -> bool:
        """Whether two of three signs say that a failure only shows a read which no mask hid."""
        if failure.error not in _READ_BACK_ERRORS or not self._target.member:
            return False
        name = re.escape(self._target.member)
        reads_it = re.search(rf"""\.{name}\b(?!\()|\[["']{name}["']\]""", failure.statement)
        has_new_lines = any(
            set(lines).difference(self._normal.lines.get(path, ()))
            for path, lines in run.lines.items()
        )
        is_doubtful = self._flow.is_known and not uses - self._flow.escapes and not has_new_lines
        # If every stored copy was masked, the statement reads something that the library made.
        is_exposed = run.has_unmasked_copy or not run.has_masks
        return [run.has_unmasked_copy, bool(reads_it) and is_exposed, is_doubtful].count(True) >= 2

    def _proof(self, knockout: Knockout, failure: Failure, uses: set[Span]) -> Evidence:
        """A failure is a proof if a control passes and the knock-out fails again, often enough."""
        first, *repeated = self._runs(knockout, repeats=1)
        fits_one_fork = self._alternate(knockout, failure, repeated, 1)
        if not fits_one_fork:
            # A failed try in one fork has given chance a turn already, so this takes one run more.
            is_repeated = not repeated or self._has_failed(knockout, failure, turn=-1)
            if not (is_repeated and self._alternate_in_fresh_forks(knockout, failure, range(1))):
                return Evidence.unusable(Reason.NOT_REPEATABLE)
            repeated = [self._runs(each)[0] for each in (knockout.control, knockout)]
        control, second = repeated
        is_explained = bool(uses - self._flow.escapes) and has_library_acted(
            [self._normal, control], [first, second], self._target
        )
        # Repeating a hang would take a minute, and a hang is seldom a matter of chance.
        is_sure = is_explained or failure.error == HANG
        if not (is_sure or self._defies_chance(knockout, failure, fits_one_fork=fits_one_fork)):
            return Evidence.unusable(Reason.NOT_REPEATABLE)
        return self._proven(failure, uses)

    def _proven(self, failure: Failure, uses: set[Span]) -> Evidence:
        return self._verdict(Detail.ASSERTED, uses)._replace(
            example=failure.contract, statement=failure.statement, error=failure.error
        )

    def _defies_chance(self, knockout: Knockout, failure: Failure, *, fits_one_fork: bool) -> bool:
        """Whether the failure comes so regularly that a flaky example could not have caused it."""
        if fits_one_fork:
            is_test = self._experiment.source is Source.TEST
            repeats = _REPEATS_AGAINST_CHANCE if is_test else _REPEATS_OF_A_CONTRACT
            if self._alternate(knockout, failure, self._runs(knockout, repeats)[1:], repeats):
                return True
        turns = range(1, _REPEATS_AGAINST_CHANCE + 1)
        return self._alternate_in_fresh_forks(knockout, failure, turns)

    def _alternate(
        self, knockout: Knockout, failure: Failure, runs: Sequence[Observation], repeats: int
    ) -> bool:
        """Whether some runs are controls that pass and knock-outs that fail alike, in turn."""
        is_valid = not any(self._obstacle(knockout, run) for run in runs)
        return is_valid and [run.failure for run in runs] == [None, failure] * repeats

    def _alternate_in_fresh_forks(self, knockout: Knockout, failure: Failure, turns: range) -> bool:
        """Do the same for an example that cannot run several times in one process."""
        for turn in turns:
            control = self._runs(knockout.control, turn=turn)[0]
            if control.failure or self._obstacle(knockout, control):
                return False
            if not self._has_failed(knockout, failure, turn):
                return False
        return True

    def _has_failed(self, knockout: Knockout, failure: Failure, turn: int) -> bool:
        run = self._runs(knockout, turn=turn)[0]
        is_alike = run.failure is not None and run.failure.contract == failure.contract
        return is_alike and not self._obstacle(knockout, run)

    def _compare(self, knockout: Knockout, first: Observation, *, with_lines: bool) -> Comparison:
        """A change takes three runs too: the control shows the noise, and the change repeats."""

        def compare(normal: list[Observation], knocked: list[Observation]) -> Comparison:
            effects = compare_effects(normal, knocked, self._target)
            # Leaving a decorator off always changes the lines that are executed.
            if with_lines and self._target.member:
                return max(effects, compare_lines(normal, knocked, self._flow.checks))
            return effects

        if (found := compare([self._normal], [first])) is not Comparison.DIFFERENT:
            return found
        normal = [self._normal, control := self._runs(knockout.control)[0]]
        if control.failure:
            return Comparison.NOT_COMPARABLE
        if (found := compare(normal, [first])) is not Comparison.DIFFERENT:
            return found
        return compare(normal, [first, self._runs(knockout)[0]])

    def _compare_behind_masks(self, knockout: Knockout, first: Observation) -> Comparison:
        """Look for a change that a mask hid, by taking a computed value for the stored option."""
        may_accuse = self._experiment.source is Source.NAMING_CONTRACT
        if not (first.has_masks and may_accuse and self._target.member):
            return Comparison.SAME
        narrow = knockout._replace(masking=knockout.masking._replace(is_narrow=True))
        run = self._runs(narrow)[0]
        if self._obstacle(narrow, run):
            return Comparison.SAME
        return self._compare(narrow, run, with_lines=True)

    def _no_change(self, run: Observation, uses: set[Span], *, is_comparable: bool) -> Evidence:
        """Say that the option has no effect, unless an effect could have gone unseen."""
        is_unused = self._flow.usage is Usage.UNUSED
        if not is_unused:
            if run.refusals:
                return Evidence.unusable(*run.refusals[0])
            if run.started_process or self._normal.started_process:
                return Evidence.unusable(Reason.CHILD_PROCESS)
            if not self._use.is_distinct:
                return Evidence.unusable(Reason.DEFAULT_VALUE)
        if self._experiment.source is not Source.NAMING_CONTRACT:
            return Evidence.unusable(Reason.NOT_NAMED_OR_USED if is_unused else Reason.NOT_NAMED)
        if is_unused:
            return self._verdict(Detail.IGNORED, uses)
        if self._experiment.is_set_on_import:
            return Evidence.unusable(Reason.SET_ON_IMPORT)
        if not is_comparable:
            return Evidence.unusable(Reason.NOT_COMPARABLE)
        return self._verdict(Detail.UNCHANGED, uses)

    def _verdict(self, detail: Detail, uses: set[Span]) -> Evidence:
        """Cite the uses that were executed, and among those the ones that are beyond doubt."""
        uses = uses or set(self._flow.uses)
        used_at = tuple(sorted(uses - self._flow.escapes or uses))
        return Evidence(detail, self._use.contract, self._experiment.source, used_at=used_at)

    def _runs(self, knockout: Knockout, repeats: int = 0, turn: int = 0) -> tuple[Observation, ...]:
        run = Run(knockout, repeats, turn)
        if run not in self._experiment.runs:
            raise _NotRunError(run)
        return self._experiment.runs[run]
