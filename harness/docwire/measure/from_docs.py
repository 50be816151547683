"""Judge a library by its docs. The result never depends on how the trials were scheduled."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from docwire.analysis import Flow
from docwire.measure import scope
from docwire.measure.evidence import Detail, Evidence, Measurement, Verdict
from docwire.measure.experiment import Experiment
from docwire.measure.runner import TrialRunner
from docwire.measure.trial.model import Example, Mutation, Reason
from docwire.options.model import Gap, Target


class DocsExample(NamedTuple):
    """The contracts of a group, up to its first failure."""

    example: Example
    contracts: frozenset[str]
    words: frozenset[str]
    """Every word in their code."""


class Question(NamedTuple):
    """What to measure."""

    ignore: Sequence[str] = ()
    names: Sequence[str] = ()
    """Only these modules, symbols and members. If it is empty, everything is measured."""
    refuses_unknown: bool = True
    """Whether a name that is not in the catalog is an error."""
    sections: Mapping[str, Collection[str]] = {}
    """For each symbol, the contracts in the section that holds its member table."""


def measure_docs(
    runner: TrialRunner,
    examples: Sequence[DocsExample],
    question: Question,
    report: Callable[[Gap], None],
) -> Measurement:
    """Record every example, then try those that set each target until one proves it.

    Each part of the library that cannot be catalogued is reported first, since trials take long.
    """
    inventory = runner.inventory(question.names)
    scope.refuse_unknown(inventory, question.names if question.refuses_unknown else ())
    for gap in dict.fromkeys(inventory.gaps):
        report(gap)
    judge = _Judge(runner, examples, question.sections)
    inventory = scope.settled(inventory, judge.recordings.values(), judge.named, question.ignore)
    inventory = scope.narrowed(inventory, question.names)
    members = scope.member_targets(inventory)
    judge.follow(members)
    judge.settle(members, "Knocking out options")
    judge.settle(scope.value_targets(inventory), "Knocking out values")
    # A proven member already shows that its symbol acts.
    acting = {x.symbol for x, each in judge.evidence.items() if each.detail is Detail.ASSERTED}
    judge.memberless = {symbol.path for symbol in inventory.symbols if not symbol.members}
    symbols = [Target(symbol.path) for symbol in inventory.symbols if symbol.path not in acting]
    judge.settle(symbols, "Knocking out symbols")
    return Measurement(inventory, judge.evidence)


class _Judge:
    def __init__(
        self,
        runner: TrialRunner,
        examples: Sequence[DocsExample],
        sections: Mapping[str, Collection[str]],
    ) -> None:
        recordings = runner.map(lambda x: runner.record(x.example, None), examples, "Recording")
        self.recordings = dict(zip(examples, recordings, strict=True))
        self.evidence: dict[Target, Evidence] = {}
        self.memberless: set[str] = set()
        self.named: set[Target] = set()
        """The targets that some example both passes and names."""
        self._runner = runner
        self._sections = sections
        self._setters: dict[Target, list[DocsExample]] = {}
        self._reasons: dict[Target, str] = {}
        self._flows: dict[Target, Flow] = {}
        self._set_on_import = runner.set_on_import() if examples else frozenset()
        self._unstable: set[DocsExample] = set()
        self._sources: dict[Target, DocsExample | None] = {}
        self._results: dict[tuple[DocsExample, Target], Evidence] = {}
        for example, recording in self.recordings.items():
            invalid = recording.observation.invalid
            reasons = recording.reasons | dict.fromkeys(recording.uses if invalid else (), invalid)
            for target, reason in reasons.items():
                self._reasons.setdefault(target, reason)
            for target in () if invalid else recording.uses:
                self._setters.setdefault(target, []).append(example)
            self.named.update(x for x in (*recording.uses, *reasons) if self._names(example, x))

    def follow(self, members: Sequence[Target]) -> None:
        """Read the source for the members that some example sets."""
        if wanted := [target for target in members if target in self._setters]:
            self._flows = self._runner.flows(wanted)

    def settle(self, targets: Sequence[Target], title: str) -> None:
        """Judge targets. An example that does not repeat loses the verdicts that it gave."""
        while targets:
            caught: set[DocsExample] = set()
            answers = self._runner.map(self._judge, targets, title)
            for target, (evidence, source, unstable) in zip(targets, answers, strict=True):
                self.evidence[target], self._sources[target] = evidence, source
                caught |= unstable
            self._unstable |= caught
            targets = [target for target, source in self._sources.items() if source in caught]

    def _judge(self, target: Target) -> tuple[Evidence, DocsExample | None, set[DocsExample]]:
        best, source, unstable = Evidence.unset(target), None, set()
        is_in_doubt = False
        for example in self._candidates(target):
            evidence = self._try(example, target, best)
            is_in_doubt |= evidence.reason == Reason.READ_BACK
            if evidence.reason == Reason.UNSTABLE and example not in self._unstable:
                unstable.add(example)
            if evidence.detail.is_better_than(best.detail):
                source = None if evidence.reason else example
                # Beside another example that names the option, a weak one is no news.
                best = best.or_better(evidence) if evidence.is_indirect else evidence
            if best.detail in (Detail.ASSERTED, Detail.IGNORED):
                break
        if best.detail is Detail.UNCHANGED and is_in_doubt:  # Some example does fail without it.
            best = Evidence.unusable(Reason.READ_BACK)
        if best.detail is Detail.UNSET and not target.value:
            on_import = Reason.BEFORE_FORK if target in self._set_on_import else ""
            reason = self._reasons.get(target, on_import)
            best = Evidence.unusable(reason) if reason else best
        return best, source, unstable

    def _candidates(self, target: Target) -> list[DocsExample]:
        """Return the examples that set a target, with the ones that a reader expects first."""
        section = self._sections.get(target.symbol, ())

        def is_candidate(example: DocsExample) -> bool:
            use = self.recordings[example].uses[target.whole]
            if target.member:
                return not target.value or target.value in use.labels
            # Breaking a plain call would fail any example, whatever the members do.
            return Mutation.LEAVE_OFF in use.mutations or target.symbol in self.memberless

        def preference(example: DocsExample) -> tuple[bool, bool]:
            return not self._names(example, target), example.contracts.isdisjoint(section)

        return sorted(filter(is_candidate, self._setters.get(target.whole, ())), key=preference)

    def _try(self, example: DocsExample, target: Target, best: Evidence) -> Evidence:
        if example in self._unstable:
            return Evidence.unusable(Reason.UNSTABLE)
        recording, is_named = self.recordings[example], self._names(example, target)
        is_only_value = recording.uses[target.whole].labels == {target.value}
        evidence = self._results.get((example, target.whole)) if is_only_value else None
        if evidence is None:
            needs_proof = best.detail is Detail.ACTS
            flow = self._flows.get(target.whole, Flow())
            evidence = Experiment(
                self._runner, example.example, recording, target, flow, needs_proof, is_named
            ).run()
            if not needs_proof:
                self._results[example, target] = evidence
        if evidence.detail.verdict is not Verdict.NO_EFFECT:
            return evidence._replace(is_indirect=bool(evidence.example) and not is_named)
        if not is_named:
            is_ignored = evidence.detail is Detail.IGNORED
            return Evidence.unusable(Reason.NOT_NAMED_OR_USED if is_ignored else Reason.NOT_NAMED)
        is_out_of_reach = (
            target.whole in self._set_on_import and evidence.detail is Detail.UNCHANGED
        )
        return Evidence.unusable(Reason.BEFORE_FORK) if is_out_of_reach else evidence

    def _names(self, example: DocsExample, target: Target) -> bool:
        """Whether an example's own code makes the call that sets a target, or spells its name."""
        use = self.recordings[example].uses.get(target.whole)
        return (use is not None and use.is_direct) or target.member in example.words
