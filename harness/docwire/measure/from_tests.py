"""Judge, by the project's own tests, what its docs have not proven.

A test can prove an option or show that it acts. It never accuses one, since nobody promised that
the test depends on every option that it passes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from docwire.analysis import Flow
from docwire.measure.evidence import Detail, Evidence, Measurement, TestReport, Verdict
from docwire.measure.experiment import Experiment, is_never_used
from docwire.measure.runner import TrialRunner
from docwire.measure.trial.model import Example, Knockout, Mutation, Reason, Recording, TestSummary
from docwire.options.model import Target

_TRIED_ALONE = 2
"""So many of a target's tests get a full experiment each, before the rest are screened."""
MOST_SCREENED = 300
_MOST_SUSPECTS = 8
"""So many of the tests that fail in the screening get a full experiment each."""


class _Result(NamedTuple):
    evidence: Evidence
    untried: int = 0


def measure_tests(runner: TrialRunner, earlier: Measurement) -> Measurement:
    """Run the suite once, then try each unproven target's tests, the smallest first."""
    suite = runner.suite()
    surveys = runner.map(runner.survey, suite.modules, "Running the tests")
    tests = [test for survey in surveys for test in survey]
    open_targets = {
        target: evidence
        for target, evidence in earlier.evidence.items()
        if target.member and evidence.detail not in (Detail.ASSERTED, Detail.IGNORED)
    }
    judge = _Judge(runner, tests, open_targets)
    results = runner.map(judge.judge, list(open_targets), "Knocking out options in the tests")
    by_target = dict(zip(open_targets, results, strict=True))
    evidence = {**earlier.evidence, **{x: each.evidence for x, each in by_target.items()}}
    acting = {
        x.symbol for x, each in evidence.items() if x.member and each.detail is Detail.ASSERTED
    }
    report = TestReport(
        passed=sum(test.passed for test in tests),
        failed=tuple(test.id for test in tests if not test.passed and not test.was_skipped),
        skipped=sum(test.was_skipped for test in tests),
        uncollected=suite.uncollected,
        long=tuple(test.id for test in tests if test.passed and test.is_long),
        untried={target: each.untried for target, each in by_target.items() if each.untried},
    )
    kept = {x: each for x, each in evidence.items() if x.member or x.symbol not in acting}
    return replace(earlier, evidence=kept, tests=report)


class _Judge:
    def __init__(
        self, runner: TrialRunner, tests: Sequence[TestSummary], earlier: Mapping[Target, Evidence]
    ) -> None:
        self._runner = runner
        self._earlier = earlier
        self._members = frozenset(target.whole for target in earlier)
        self._setters: dict[Target, list[TestSummary]] = {}
        # The sort is stable, so tests of one size stay in collection order.
        for test in sorted((x for x in tests if x.passed), key=lambda x: (x.is_long, x.line_count)):
            for target in self._members.intersection(test.labels):
                self._setters.setdefault(target, []).append(test)
        self._flows = runner.flows(sorted(self._setters)) if self._setters else {}
        self._set_on_import = runner.set_on_import()
        self._recordings: dict[str, Recording] = {}

    def judge(self, target: Target) -> _Result:
        best, flow = self._earlier[target], self._flows.get(target.whole, Flow())
        tests = [
            test
            for test in self._setters.get(target.whole, ())
            if not target.value or target.value in test.labels[target.whole]
        ]
        if not tests:
            is_early = target in self._set_on_import
            return _Result(
                best.or_better(Evidence.unusable(Reason.BEFORE_FORK)) if is_early else best
            )
        if is_never_used(flow):
            return _Result(best.or_better(Evidence.unusable(Reason.NOT_NAMED_OR_USED)))
        for test in tests[:_TRIED_ALONE]:
            if (best := self._try(test, target, flow, best)).detail is Detail.ASSERTED:
                return _Result(best)
        screened = {test.id: test for test in tests[_TRIED_ALONE:][:MOST_SCREENED]}
        suspects = self._screen(list(screened.values()), target)
        for name in suspects:
            if (best := self._try(screened[name], target, flow, best)).detail is Detail.ASSERTED:
                return _Result(best)
        is_cut_short = len(suspects) == _MOST_SUSPECTS
        reached = list(screened).index(suspects[-1]) + 1 if is_cut_short else len(screened)
        return _Result(best, len(tests[_TRIED_ALONE + reached :]))

    def _screen(self, tests: Sequence[TestSummary], target: Target) -> list[str]:
        """Return the tests that may prove a target. They share one fork, to save time."""
        if not tests:
            return []
        use = self._recording(self._setters[target.whole][0]).uses.get(target.whole)
        mutation = Mutation.REPLACE if use and Mutation.DROP not in use.mutations else Mutation.DROP
        return self._runner.screen(tests, Knockout(target, mutation), _MOST_SUSPECTS)

    def _try(self, test: TestSummary, target: Target, flow: Flow, best: Evidence) -> Evidence:
        recording = self._recording(test)
        if recording.observation.invalid or target.whole not in recording.uses:
            reason = recording.observation.invalid or Reason.UNSTABLE
            return best.or_better(Evidence.unusable(reason))
        needs_proof = best.detail is Detail.ACTS
        evidence = Experiment(
            self._runner, Example(test.id), recording, target, flow, needs_proof, may_accuse=False
        ).run()
        is_accusing = evidence.detail.verdict is Verdict.NO_EFFECT
        return best.or_better(Evidence.unusable(Reason.NOT_NAMED) if is_accusing else evidence)

    def _recording(self, test: TestSummary) -> Recording:
        if test.id not in self._recordings:
            detailed = self._members.intersection(test.labels)
            self._recordings[test.id] = self._runner.record(Example(test.id), detailed)
        return self._recordings[test.id]
