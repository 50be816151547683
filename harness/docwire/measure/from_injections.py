"""Measure by injection what nothing has proven: choose the tests and the values to try."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from docwire.analysis import Flow, Usage
from docwire.measure.decision import Experiment, normal_run_obstacle
from docwire.measure.evidence import Change, Evidence, Injection, Source, StoredEvidence
from docwire.measure.injected_values import InjectedValue, literals_in, values_for
from docwire.measure.injection import NoEffect, decide_injection, uphold, with_injection
from docwire.measure.observations import Example, Recording, TestSummary, Use
from docwire.measure.ranking import by_promise, reached_uses
from docwire.measure.reasons import Reason
from docwire.measure.requests import ListChoices, Record, Run
from docwire.measure.runner import Runner, Steps
from docwire.measure.search import conduct
from docwire.options.model import Inventory, Target

_MOST_TESTS = 8
_MOST_ATTEMPTS = 18
"""A third value seldom acts where two others have changed nothing, so it then gets few tests."""

_Outcome = TypeVar("_Outcome")


class Attempt(NamedTuple):
    """One value to inject in one test."""

    target: Target
    flow: Flow
    value: InjectedValue
    record: Record
    """The request for the test's normal run, which other targets may share."""

    def judge(self) -> Steps[Injection | NoEffect]:
        """Find out what the value changes."""
        found = yield from self._conduct(lambda each: decide_injection(each, self.value))
        return found or NoEffect.UNCHANGED

    def repeat(self, earlier: Injection) -> Steps[Injection | NoEffect]:
        """Do the same, by a single run if that shows the earlier change again."""
        if (yield from self._conduct(partial(uphold, earlier, value=self.value))):
            return earlier
        return (yield from self.judge())

    def _conduct(self, decision: Callable[[Experiment], _Outcome | Run]) -> Steps[_Outcome | None]:
        recording: Recording = yield self.record
        if normal_run_obstacle(recording.observation):
            return None
        example = self.record.example
        experiment = Experiment(
            self.target.whole,
            self.flow,
            Use(example.id, is_distinct=True),
            recording.observation,
            Source.TEST,
            injected=self.value.text,
        )
        return (yield from conduct(experiment, decision, example, recording.baseline))


def list_choices(runner: Runner, inventory: Inventory) -> Mapping[Target, Mapping[str, str]]:
    """Return the source text of each option's literals and enum members, by their labels."""
    declared = {each.target: literals_in(each.member.type) for each in inventory.framework_options}
    return {**declared, **runner.ask(ListChoices())}


class Injector:
    """Tries injections for the targets that nothing proves."""

    def __init__(
        self,
        runner: Runner,
        inventory: Inventory,
        tests: Sequence[TestSummary],
        flows: Mapping[Target, Flow],
        stored: StoredEvidence,
    ) -> None:
        self._runner = runner
        self._flows = flows
        self._stored = stored
        self._members = {Target(x.path, y.name): y for x in inventory.symbols for y in x.members}
        self._choices = list_choices(runner, inventory)
        self._tests = {test.id: test for test in tests}
        self._callers: dict[Target, list[TestSummary]] = {}
        for test in (each for each in tests if each.passed):
            for target in test.omitted:
                self._callers.setdefault(target, []).append(test)
        self._unproven: frozenset[Target] = frozenset()

    def improve(self, unproven: Mapping[Target, Evidence]) -> dict[Target, Evidence]:
        """Return the evidence on some targets, with what injection adds to it."""
        runner, targets = self._runner, list(unproven)
        self._unproven = frozenset(target.whole for target in unproven)
        repeated = runner.map(lambda x: self._repeat_stored(x, unproven[x]), targets, "Repeating")
        evidence = dict(zip(targets, repeated, strict=True))
        left = [target for target in targets if not evidence[target].injection]
        found = runner.together([*map(self._search, left)], "Injecting values")
        confirmed = runner.map(self._confirm, [*zip(left, found, strict=True)], "Confirming")
        return evidence | {
            target: with_injection(evidence[target], injection)
            for target, injection in zip(left, confirmed, strict=True)
        }

    def _repeat_stored(self, target: Target, evidence: Evidence) -> Evidence:
        stored = self._stored.injections.get(target)
        if stored is None or (test := self._tests.get(stored.test)) is None:
            return evidence
        found: Injection | NoEffect
        if test.refusal and test.refusal.reason is Reason.NOT_CONFINABLE:
            found = NoEffect.NOT_CONFINABLE
        elif test.passed and target.whole in test.omitted:
            found = self._runner.alone(self._attempt(target, stored.value, test).repeat(stored))
        else:
            return evidence
        if found is NoEffect.NOT_CONFINABLE:
            return with_injection(evidence, stored)._replace(is_unchecked=True)
        if isinstance(found, Injection):
            return with_injection(evidence, found)
        return evidence._replace(has_lost_injection=True)

    def _search(self, target: Target) -> Steps[list[Injection]]:
        """Return the injections that act in shared forks, the best first."""
        states: list[Injection] = []
        tests = [] if target in self._stored.fruitless else self._promising(target)
        left = _MOST_ATTEMPTS
        for value in self._values(target):
            for test in tests[: min(_MOST_TESTS, left)]:
                left -= 1
                attempt = self._attempt(target, value.text, test)
                found = yield from attempt.judge()
                if isinstance(found, Injection):
                    # A change that a test could see guards more of the option's path.
                    if found.change is not Change.STATE:
                        return [found, *states[:1]]
                    states.append(found)
                if found is NoEffect.REJECTED and not attempt.value.is_declared:
                    break
        return states[:2]

    def _confirm(self, search: tuple[Target, Sequence[Injection]]) -> Injection:
        """Return the first injection that acts in forks of its own, or else a suggestion."""
        target, found = search
        for each in found:
            attempt = self._attempt(target, each.value, self._tests[each.test])
            if isinstance(alone := self._runner.alone(attempt.repeat(each)), Injection):
                return alone
        values = self._values(target)
        nearest = self._promising(target) or self._callers.get(target.whole, [])
        return Injection(values[0].text if values else "", nearest[0].id if nearest else "")

    def _attempt(self, target: Target, value: str, test: TestSummary) -> Attempt:
        return Attempt(
            target,
            self._flows.get(target.whole, Flow()),
            InjectedValue.of(value, self._choices.get(target.whole, {}).values()),
            Record(Example(test.id), frozenset(), self._unproven & test.omitted),
        )

    def _values(self, target: Target) -> list[InjectedValue]:
        choices = self._choices.get(target.whole, {})
        if target.value:
            return [InjectedValue(choices.get(target.value, repr(target.value)), True)]
        values = values_for(self._members[target], choices.values())
        stored = self._stored.injections.get(target)
        first = [InjectedValue.of(stored.value, choices.values())] if stored else []
        return list(dict.fromkeys([*first, *values]))

    def _promising(self, target: Target) -> list[TestSummary]:
        """Return the tests in which a value could act, because they execute a use of it."""
        flow = self._flows.get(target.whole, Flow())
        if flow.usage is Usage.UNUSED:
            return []
        is_anywhere = flow.is_always_used or not flow.is_known
        callers = self._callers.get(target.whole, ())
        tests = [x for x in callers if is_anywhere or x.is_long or reached_uses(x, flow)]
        tests = by_promise(tests, flow)
        return [test for test in tests if not test.is_long] or tests[:1]
