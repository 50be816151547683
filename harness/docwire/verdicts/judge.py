"""Decide what to rerun, and what the reruns show. The result never depends on scheduling."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, TypeVar

from docwire.library.model import Inventory, Member, Symbol, Target
from docwire.trials.model import Knockout, Mutation, Reason, Recording, Result
from docwire.verdicts.model import Evidence, Verdict

_Job = TypeVar("_Job")
_Answer = TypeVar("_Answer")


class TrialRunner(Protocol):
    """Somewhere to rerun groups. A group is known by the id of its first contract."""

    def inventory(self) -> Inventory:
        """Describe the library."""

    def record(self, group: str) -> Recording:
        """Run a group unchanged."""

    def rerun(self, group: str, knockout: Knockout, recording: Recording) -> Result:
        """Run a group with a knock-out."""

    def map(
        self, work: Callable[[_Job], _Answer], jobs: Sequence[_Job], title: str
    ) -> list[_Answer]:
        """Do jobs side by side."""


@dataclass(frozen=True)
class Measurement:
    """The symbols, with the members that they turned out to have, and the evidence on each."""

    inventory: Inventory
    evidence: dict[Target, Evidence]


@dataclass
class _Case:
    """The groups that set a target, in page order, and why the others that set it cannot help."""

    groups: list[str] = field(default_factory=list)
    excuse: str = ""


def measure(bench: TrialRunner, groups: Sequence[str], ignore: Iterable[str]) -> Measurement:
    """Record every group, then try each target's candidates until one proves it."""
    inventory = bench.inventory()
    recordings = dict(zip(groups, bench.map(bench.record, groups, "recording"), strict=True))
    cases = _cases(recordings)
    ignored = {inventory.aliases.get(name, name) for name in ignore}
    symbols = _settled(inventory.symbols, recordings.values(), cases, ignored)
    bare = {symbol.path for symbol in symbols if not symbol.members}
    judge = _Judge(bench, recordings, cases, bare)
    evidence = judge.settle(
        [Target(symbol.path, member.name) for symbol in symbols for member in symbol.members]
    )
    # A proven member already shows that its symbol acts.
    acting = {target.symbol for target, each in evidence.items() if each.verdict is Verdict.PROVEN}
    evidence |= judge.settle([Target(each.path) for each in symbols if each.path not in acting])
    return Measurement(replace(inventory, symbols=symbols), evidence)


def _cases(recordings: dict[str, Recording]) -> dict[Target, _Case]:
    cases: dict[Target, _Case] = {}
    for group, recording in recordings.items():
        for target in recording.uses:
            cases.setdefault(target, _Case()).groups.append(group)
        for target, excuse in recording.excuses.items():
            case = cases.setdefault(target, _Case())
            case.excuse = case.excuse or excuse
    return cases


def _settled(
    symbols: Sequence[Symbol],
    recordings: Iterable[Recording],
    cases: dict[Target, _Case],
    ignored: set[str],
) -> tuple[Symbol, ...]:
    """Drop the parameter that receives the decorated object; add an open symbol's keywords."""
    bare: set[str] = set()
    plain: set[str] = set()
    for recording in recordings:
        bare |= recording.bare_decorators
        plain |= recording.plain_calls
    keywords: dict[str, list[str]] = {}
    for target in sorted(cases):
        keywords.setdefault(target.symbol, []).append(target.member)
    settled = []
    for symbol in (each for each in symbols if each.path not in ignored):
        receiver = symbol.possible_receiver if symbol.path in bare else symbol.likely_receiver
        if symbol.path in plain:
            receiver = ""
        known = {"", *(member.name for member in symbol.members)}
        passed = (
            Member(name, default="") for name in keywords.get(symbol.path, ()) if name not in known
        )
        members = tuple(
            member
            for member in (*symbol.members, *passed)
            if member.name != receiver and f"{symbol.path}.{member.name}" not in ignored
        )
        is_nested = symbol.is_nested and symbol.path not in bare
        settled.append(replace(symbol, members=members, is_nested=is_nested))
    return tuple(settled)


class _Judge:
    def __init__(
        self,
        bench: TrialRunner,
        recordings: dict[str, Recording],
        cases: dict[Target, _Case],
        memberless: set[str],
    ) -> None:
        self._bench = bench
        self._recordings = recordings
        self._cases = cases
        self._memberless = memberless
        self._unstable: set[str] = set()

    def settle(self, targets: list[Target]) -> dict[Target, Evidence]:
        """Judge targets. A group that is caught not repeating loses the verdicts that it gave."""
        verdicts: dict[Target, tuple[Evidence, str]] = {}
        while targets:
            caught: set[str] = set()
            answers = self._bench.map(self._judge, targets, "knocking out")
            for target, (evidence, group, unstable) in zip(targets, answers, strict=True):
                verdicts[target] = (evidence, group)
                caught |= unstable
            self._unstable |= caught
            targets = [target for target, (_, group) in verdicts.items() if group in caught]
        return {target: evidence for target, (evidence, _) in verdicts.items()}

    def _judge(self, target: Target) -> tuple[Evidence, str, set[str]]:
        case = self._cases.get(target, _Case())
        best, source, unstable = None, "", set()
        for group in case.groups:
            if group in self._unstable:
                evidence = _unverified(Reason.UNSTABLE)
            elif (evidence := self._try_group(target, group)).reason == Reason.UNSTABLE:
                unstable.add(group)
            if evidence.verdict is Verdict.PROVEN:
                return evidence, group, unstable
            if evidence.verdict is Verdict.NO_EFFECT and not source:
                best, source = evidence, group
            best = best or evidence
        unset = Reason.NOT_SET if target.member else Reason.NOT_USED
        return best or _unverified(case.excuse or unset), source, unstable

    def _try_group(self, target: Target, group: str) -> Evidence:
        use = self._recordings[group].uses[target]
        if not target.member:
            if Mutation.LEAVE_OFF in use.ways:
                return self._try(group, Knockout(target, Mutation.LEAVE_OFF))
            if target.symbol in self._memberless:
                return self._try(group, Knockout(target, Mutation.IDLE))
            return _unverified(Reason.NOT_USED)
        best = _unverified(Reason.NO_REPLACEMENT)
        if Mutation.DROP in use.ways:
            best = self._try(group, Knockout(target, Mutation.DROP))
            if best.reason != Reason.REFUSED:
                return best
        for replacement in range(use.replacements):
            evidence = self._try(group, Knockout(target, Mutation.REPLACE, replacement))
            if evidence.verdict is Verdict.PROVEN or evidence.reason == Reason.UNSTABLE:
                return evidence
            best = best if best.verdict is Verdict.NO_EFFECT else evidence
        return best

    def _try(self, group: str, knockout: Knockout) -> Evidence:
        """A proof takes three runs: the knock-out fails, a control passes, and it fails again."""
        recording = self._recordings[group]
        first = self._bench.rerun(group, knockout, recording)
        if first.spoiled:
            return _unverified(first.spoiled)
        if not first.failed_in:
            return Evidence(Verdict.NO_EFFECT, recording.uses[knockout.target].contract)
        control = self._bench.rerun(group, knockout._replace(is_control=True), recording)
        if control != Result() or self._bench.rerun(group, knockout, recording) != first:
            return _unverified(Reason.UNSTABLE)
        return Evidence(Verdict.PROVEN, first.failed_in)


def _unverified(reason: str) -> Evidence:
    return Evidence(Verdict.UNVERIFIED, reason=str(reason))
