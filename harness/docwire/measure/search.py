"""Try the examples that set each target until one proves it.

The result never depends on how the trials were scheduled.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from docwire.analysis import Flow
from docwire.measure.decision import Experiment, combine, decide
from docwire.measure.evidence import Citation, Detail, Evidence, Source
from docwire.measure.observations import Baseline, Example, Recording
from docwire.measure.reasons import Reason
from docwire.measure.requests import FindOptionsSetOnImport, FollowOptions, KnockOut, Run
from docwire.measure.runner import Runner, Steps
from docwire.options.model import Target

_Outcome = TypeVar("_Outcome")


class Candidate(NamedTuple):
    """An example that sets a target."""

    example: Example
    recording: Recording
    source: Source
    citation: Citation | None = None
    """The stored proof, if it cites this example."""

    def knock_out(
        self, target: Target, flow: Flow, *, needs_proof: bool, is_set_on_import: bool = False
    ) -> Steps[Evidence]:
        """Find out what the example shows about the target."""
        use = self.recording.uses[target.whole]
        experiment = Experiment(
            # The knock-out of an example's only value is that of the option, which is cached.
            target.whole if use.labels == {target.value} else target,
            flow,
            use,
            self.recording.observation,
            self.source,
            is_set_on_import=is_set_on_import,
            needs_proof=needs_proof,
            citation=self.citation,
        )
        return conduct(experiment, decide, self.example, self.recording.baseline.about(target))


def conduct(
    experiment: Experiment,
    decision: Callable[[Experiment], _Outcome | Run],
    example: Example,
    baseline: Baseline,
) -> Steps[_Outcome]:
    """Make the runs that a decision asks for, and return its outcome."""
    while isinstance(step := decision(experiment), Run):
        runs = yield KnockOut(example, step, baseline)
        experiment = replace(experiment, runs={**experiment.runs, step: runs})
    return step


Candidates = Callable[[Target], Iterable[Candidate | Evidence]]
"""Yields a target's examples in the order to try them, and whatever is known without a trial."""


class Search:
    """Finds the best evidence on targets, among contracts or among tests."""

    def __init__(self, runner: Runner, followed: Iterable[Target]) -> None:
        """Take the members that some example sets, or that a test could be given."""
        members = tuple(sorted(followed))
        self.evidence: dict[Target, Evidence] = {}
        self.flows: Mapping[Target, Flow] = runner.ask(FollowOptions(members)) if members else {}
        self._runner = runner
        self._set_on_import = runner.ask(FindOptionsSetOnImport())
        self._unrepeatable: set[Example] = set()
        self._findings: dict[Target, dict[Example, Evidence]] = {}
        self._candidates: dict[Target, Candidates] = {}

    def settle(self, targets: Sequence[Target], candidates: Candidates, title: str) -> None:
        """Judge targets. An example that does not repeat loses the verdicts that it gave."""
        self._candidates |= dict.fromkeys(targets, candidates)
        while targets:
            # In the targets' order, since the cache knows later requests by that.
            self.evidence |= zip(
                targets, self._runner.map(self._search, targets, title), strict=True
            )
            caught = {
                example
                for target in targets
                for example, evidence in self._findings[target].items()
                if evidence.reason is Reason.NOT_REPEATABLE
            }
            self._unrepeatable |= caught
            targets = [
                target
                for target, found in self._findings.items()
                if any(found[example].reason is None for example in caught & found.keys())
            ]

    def _search(self, target: Target) -> Evidence:
        found = [Evidence.unset(target)]
        by_example = self._findings[target] = {}
        for each in self._candidates[target](target):
            if isinstance(each, Candidate):
                needs_proof = any(evidence.detail is Detail.ACTS for evidence in found)
                by_example[each.example] = self._try(each, target, needs_proof=needs_proof)
            found.append(by_example[each.example] if isinstance(each, Candidate) else each)
            if found[-1].is_proof:
                break
        if target in self._set_on_import:
            found.append(Evidence.unusable(Reason.SET_ON_IMPORT))
        return combine(found)

    def _try(self, candidate: Candidate, target: Target, *, needs_proof: bool) -> Evidence:
        if candidate.example in self._unrepeatable:
            return Evidence.unusable(Reason.NOT_REPEATABLE)
        steps = candidate.knock_out(
            target,
            self.flows.get(target.whole, Flow()),
            needs_proof=needs_proof,
            is_set_on_import=target.whole in self._set_on_import,
        )
        return self._runner.alone(steps)
