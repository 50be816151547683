"""Repeat the stored evidence of tests, which spares running the suite wherever that holds.

A target whose stored verdict does not come out again is left to the search among all the tests.
"""

from collections.abc import Iterable, Sequence

from docwire.analysis import Flow
from docwire.measure.decision import combine, with_audit
from docwire.measure.evidence import (
    Change,
    Citation,
    Detail,
    Evidence,
    Injection,
    Measurement,
    Source,
    StoredEvidence,
)
from docwire.measure.from_injections import Attempt, list_choices
from docwire.measure.injected_values import InjectedValue
from docwire.measure.injection import with_injection
from docwire.measure.observations import Example, Recording
from docwire.measure.requests import FindTestsThatName, FollowOptions, Record
from docwire.measure.runner import Runner, Steps
from docwire.measure.search import Candidate
from docwire.options.model import Target


def repeat_stored(
    runner: Runner,
    earlier: Measurement,
    targets: Sequence[Target],
    stored: StoredEvidence,
) -> dict[Target, Evidence]:
    """Return the evidence on those of some targets whose stored verdict holds."""
    standing = {target for target, each in stored.citations.items() if each.test and each.error}
    known, exemption = stored.known, earlier.inventory.exemption
    standing |= {each for each in stored.unproven if known is None or exemption(each, known)}
    targets = [each for each in targets if each in standing]
    if not targets:
        return {}
    repeater = _Repeater(runner, earlier, targets, stored)
    shared = runner.together([*map(repeater.repeat, targets)], "Repeating the stored evidence")
    found = dict(zip(targets, shared, strict=True))
    doubted = [target for target in targets if found[target] is None]
    work = [repeater.repeat(target, is_alone=True) for target in doubted]
    alone = runner.map(runner.alone, work, "Repeating it alone")
    found |= zip(doubted, alone, strict=True)
    held = {target: evidence for target, evidence in found.items() if evidence}
    unproven = [target for target in held if not held[target].is_proof]
    improved = repeater.newly_proven(unproven)
    return {target: evidence for target, evidence in held.items() if target not in improved}


class _Repeater:
    def __init__(
        self,
        runner: Runner,
        earlier: Measurement,
        targets: Sequence[Target],
        stored: StoredEvidence,
    ) -> None:
        self._runner, self._earlier, self._stored = runner, earlier, stored
        self._flows = runner.ask(FollowOptions(tuple(sorted({each.whole for each in targets}))))
        self._choices = list_choices(runner, earlier.inventory) if stored.injections else {}
        # One normal run of a test serves all the targets that cite it.
        self._knocked: dict[str, set[Target]] = {}
        self._injected: dict[str, set[Target]] = {}
        for target in targets:
            if test := self._cited_test(target):
                self._knocked.setdefault(test, set()).add(target)
            if injection := stored.injections.get(target):
                self._injected.setdefault(injection.test, set()).add(target.whole)

    def repeat(self, target: Target, *, is_alone: bool = False) -> Steps[Evidence | None]:
        """Return the evidence on a target, unless that differs from what is stored."""
        stored = self._stored
        found = [self._earlier.evidence[target]]
        unproven = stored.unproven.get(target)
        if test := self._cited_test(target):
            citation = stored.citations[target]
            cited = yield from self._knock_out(target, test, self._knocked[test], citation)
            if is_alone and cited.is_proof:  # A search would end with this, however it fails now.
                return combine([*found, cited])
            detail = unproven.detail if unproven else Detail.ASSERTED
            failure = (citation.statement, citation.error)
            if cited.detail is not detail or (cited.statement, cited.error) != failure:
                return None
            found.append(cited)
        elif unproven and unproven.detail is Detail.UNUSABLE:
            found.append(unproven)
        evidence = combine(found)
        if unproven is None:
            return evidence
        if injection := stored.injections.get(target):
            if not (yield from self._injects_again(target, injection)):
                return None
            evidence = with_injection(evidence, injection)
        findings = self._earlier.audit.findings.get(target.whole, ())
        return evidence if with_audit(evidence, findings).detail is unproven.detail else None

    def newly_proven(self, unproven: Sequence[Target]) -> set[Target]:
        """Return the targets that seem to be proven by a test which names them."""
        naming = self._runner.ask(FindTestsThatName(tuple(unproven))) if unproven else {}
        pairs = [(target, test) for test, named in naming.items() for target in named]
        work = [self._knock_out(target, test, naming[test], None) for target, test in pairs]
        found = self._runner.together(work, "Trying the tests that name an unproven option")
        return {target for (target, _), each in zip(pairs, found, strict=True) if each.is_proof}

    def _cited_test(self, target: Target) -> str:
        """Return the test in which a knock-out, and not only an injection, is stored."""
        citation = self._stored.citations.get(target)
        injection = self._stored.injections.get(target)
        is_injected = citation and injection and citation.test == injection.test
        return citation.test if citation and not is_injected else ""

    def _knock_out(
        self, target: Target, test: str, detailed: Iterable[Target], citation: Citation | None
    ) -> Steps[Evidence]:
        recording: Recording = yield Record(Example(test), frozenset(x.whole for x in detailed))
        use = recording.uses.get(target.whole)
        if use is None or (target.value and target.value not in use.labels):
            return Evidence.unset(target)
        candidate = Candidate(Example(test), recording, Source.TEST, citation)
        flow = self._flows.get(target.whole, Flow())
        return (yield from candidate.knock_out(target, flow, needs_proof=citation is None))

    def _injects_again(self, target: Target, stored: Injection) -> Steps[bool]:
        attempt = Attempt(
            target,
            self._flows.get(target.whole, Flow()),
            InjectedValue.of(stored.value, self._choices.get(target.whole, {}).values()),
            Record(Example(stored.test), frozenset(), frozenset(self._injected[stored.test])),
        )
        # In a shared fork, a result can differ because of an earlier trial, as a counter's does.
        if stored.change is not Change.OUTCOME and not isinstance(
            (yield from attempt.judge()), Injection
        ):
            return False
        return (yield from attempt.repeat(stored)) == stored
