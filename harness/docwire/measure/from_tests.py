"""Measure by the project's own tests what its docs have not proven: choose the tests to try.

A test can prove an option or show that it acts. It never accuses one, since nobody promised that
the test depends on every option that it passes.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from docwire.analysis import Flow
from docwire.measure.decision import normal_run_obstacle
from docwire.measure.evidence import (
    Citation,
    Detail,
    Evidence,
    Measurement,
    Source,
    StoredEvidence,
    TestReport,
)
from docwire.measure.from_injections import Injector
from docwire.measure.from_stored import repeat_stored
from docwire.measure.observations import (
    Example,
    Knockout,
    Mutation,
    Recording,
    TestSuite,
    TestSummary,
)
from docwire.measure.ranking import by_promise, limits_of
from docwire.measure.reasons import Obstacle, Reason
from docwire.measure.requests import ListTests, MapTestsToOptions, Record, ScreenTests
from docwire.measure.runner import Runner
from docwire.measure.search import Candidate, Search
from docwire.options.model import Target

_TRIED_ALONE = 2
"""So many of a target's tests get a full experiment each, before the rest are screened."""
_MOST_SCREENED = 300
_MOST_SUSPECTS = 8
"""So many of the tests that fail in the screening get a full experiment each."""


def measure_tests(runner: Runner, earlier: Measurement, stored: StoredEvidence) -> Measurement:
    """Repeat the stored evidence, and search the tests for each target that is left."""
    runner.watch(earlier.inventory)
    suite = runner.ask(ListTests())
    evidence = dict(earlier.evidence)
    unproven = [x for x, each in evidence.items() if x.member and not each.is_proof]
    held = repeat_stored(runner, earlier, unproven, stored)
    measurement = replace(earlier, evidence=evidence | held)
    if left := [target for target in unproven if target not in held]:
        measurement = _search_suite(runner, suite, measurement, left, stored)
    evidence = dict(measurement.evidence)
    twinned = {each.path for each in earlier.inventory.symbols if each.module in suite.twins}
    for target, each in evidence.items():
        if target.symbol in twinned and each.detail is Detail.UNSET:
            evidence[target] = each._replace(detail=Detail.UNUSABLE, reason=Reason.IMPORTED_TWICE)
    acting = {x.symbol for x, each in evidence.items() if x.member and each.is_proof}
    kept = {x: each for x, each in evidence.items() if x.member or x.symbol not in acting}
    return replace(measurement, evidence=kept)


def _search_suite(
    runner: Runner,
    suite: TestSuite,
    earlier: Measurement,
    targets: Sequence[Target],
    stored: StoredEvidence,
) -> Measurement:
    """Run the suite once, try the tests that set each target, and then those that leave it out."""
    files = runner.map(runner.ask, [*map(MapTestsToOptions, suite.modules)], "Running the tests")
    runner.imports = runner.imports.union(*(file.imported for file in files))
    tests = [test for file in files for test in file.tests]
    candidates = _Tests(runner, tests, {x: earlier.evidence[x] for x in targets}, stored.citations)
    search = candidates.search
    search.settle(targets, candidates, "Knocking out options in the tests")
    left = {x: search.evidence[x] for x in targets if not search.evidence[x].is_proof}
    injected = Injector(runner, earlier.inventory, tests, search.flows, stored).improve(left)
    report = TestReport(
        passed=sum(test.passed for test in tests),
        failed=tuple(x.id for x in tests if not (x.passed or x.was_skipped or x.refusal)),
        skipped=sum(test.was_skipped for test in tests),
        uncollected=suite.uncollected,
        long=tuple(test.id for test in tests if test.passed and test.is_long),
        untried={x: number for x in left if (number := candidates.untried.get(x))},
    )
    return replace(
        earlier,
        evidence={**earlier.evidence, **search.evidence, **injected},
        refused={**earlier.refused, **{test.id: test.refusal for test in tests if test.refusal}},
        tests=report,
    )


class _Tests:
    """Yields the tests that may prove a target."""

    def __init__(
        self,
        runner: Runner,
        tests: Sequence[TestSummary],
        earlier: Mapping[Target, Evidence],
        citations: Mapping[Target, Citation],
    ) -> None:
        self._runner = runner
        self._earlier = earlier
        self._citations = citations
        self._members = frozenset(target.whole for target in earlier)
        self._setters: dict[Target, list[TestSummary]] = {}
        for test in (each for each in tests if each.passed or each.refusal):
            for target in self._members.intersection(test.labels):
                self._setters.setdefault(target, []).append(test)
        omitted = self._members & frozenset().union(*(test.omitted for test in tests))
        self.search = Search(runner, omitted.union(self._setters))
        self.untried: dict[Target, int] = {}

    def __call__(self, target: Target) -> Iterator[Candidate | Evidence]:
        yield self._earlier[target]
        setters = [
            test
            for test in self._setters.get(target.whole, ())
            if not target.value or target.value in test.labels[target.whole]
        ]
        yield from (Evidence.unusable(*test.refusal) for test in setters if test.refusal)
        if citation := self._citations.get(target):
            cited = (test for test in setters if test.passed and test.id in citation.examples)
            yield from (self._candidate(test, target, citation) for test in cited)
        flow = self.search.flows.get(target.whole, Flow())
        tests = by_promise([test for test in setters if test.passed], flow)
        yield from (self._candidate(test, target) for test in tests[:_TRIED_ALONE])
        screened = {test.id: test for test in tests[_TRIED_ALONE:][:_MOST_SCREENED]}
        suspects = self._screen(list(screened.values()), target, tests[0]) if screened else ()
        is_cut_short = len(suspects) == _MOST_SUSPECTS
        reached = list(screened).index(suspects[-1]) + 1 if is_cut_short else len(screened)
        self.untried[target] = len(tests[_TRIED_ALONE + reached :])
        yield from (self._candidate(screened[name], target) for name in suspects)

    def _screen(
        self, tests: Sequence[TestSummary], target: Target, recorded: TestSummary
    ) -> Sequence[str]:
        use = self._recording(recorded).uses.get(target.whole)
        mutation = Mutation.REPLACE if use and Mutation.DROP not in use.mutations else Mutation.DROP
        names = tuple(test.id for test in tests)
        return self._runner.ask(
            ScreenTests(names, Knockout(target, mutation), _MOST_SUSPECTS, limits_of(tests))
        )

    def _candidate(
        self, test: TestSummary, target: Target, citation: Citation | None = None
    ) -> Candidate | Evidence:
        recording = self._recording(test)
        if target.whole in recording.uses:
            return Candidate(Example(test.id), recording, Source.TEST, citation)
        obstacle = normal_run_obstacle(recording.observation) or Obstacle(Reason.NOT_REPEATABLE)
        return Evidence.unusable(*obstacle)

    def _recording(self, test: TestSummary) -> Recording:
        return self._runner.ask(Record(Example(test.id), self._members.intersection(test.labels)))
