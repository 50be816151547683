"""Measure by injection what nothing has proven: choose the tests and the values to try."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from docwire.analysis import Flow, Usage
from docwire.measure.decision import Experiment, normal_run_obstacle
from docwire.measure.evidence import Evidence, Injection, Source
from docwire.measure.injected_values import InjectedValue, literals_in, values_for
from docwire.measure.injection import NoEffect, decide_injection, uphold, with_injection
from docwire.measure.observations import Example, Knockout, Mutation, TestSummary, Use
from docwire.measure.ranking import by_promise, limits_of, reached_uses
from docwire.measure.reasons import Reason
from docwire.measure.requests import KnockOut, ListChoices, Record, Run, ScreenTests
from docwire.measure.runner import Runner
from docwire.options.model import Inventory, Target

_MOST_SCREENED = 12
_MOST_SUSPECTS = 2

_Outcome = TypeVar("_Outcome")


class StoredInjections(NamedTuple):
    """What the stored catalog says of injections, by the dotted paths of their targets."""

    acting: Mapping[str, Injection] = {}
    fruitless: Collection[str] = ()
    """The targets for which not to search, since `update` has searched and found nothing."""


class Injector:
    """Tries injections for the targets that nothing proves."""

    def __init__(
        self,
        runner: Runner,
        inventory: Inventory,
        tests: Sequence[TestSummary],
        flows: Mapping[Target, Flow],
        stored: StoredInjections,
    ) -> None:
        self._runner = runner
        self._flows = flows
        self._stored = stored
        self._members = {Target(x.path, y.name): y for x in inventory.symbols for y in x.members}
        self._choices = {
            **{x.target: literals_in(x.member.type) for x in inventory.framework_options},
            **runner.ask(ListChoices()),
        }
        self._tests = {test.id: test for test in tests}
        self._callers: dict[Target, list[TestSummary]] = {}
        for test in (each for each in tests if each.passed):
            for target in test.omitted:
                self._callers.setdefault(target, []).append(test)
        self._unproven: frozenset[Target] = frozenset()

    def improve(self, unproven: Mapping[Target, Evidence]) -> dict[Target, Evidence]:
        """Return the evidence on some targets, with what injection adds to it."""
        self._unproven = frozenset(target.whole for target in unproven)
        found = self._runner.map(
            lambda each: self._improve(*each), list(unproven.items()), "Injecting values"
        )
        return dict(zip(unproven, found, strict=True))

    def _improve(self, target: Target, evidence: Evidence) -> Evidence:
        values = self._values(target)
        if stored := self._stored.acting.get(str(target)):
            value = InjectedValue.of(stored.value, self._choices.get(target.whole, {}).values())
            values = list(dict.fromkeys([value, *values]))
            match found := self._try_stored(target, stored, value):
                case Injection():
                    return with_injection(evidence, found)
                case NoEffect.NOT_CONFINABLE:
                    return with_injection(evidence, stored)._replace(is_unchecked=True)
            evidence = evidence._replace(has_lost_injection=found is not None)
        tests = self._promising(target)
        if str(target) not in self._stored.fruitless:
            for value in values if tests else ():
                if injection := self._search(target, value, tests):
                    return with_injection(evidence, injection)
        nearest = tests or self._callers.get(target.whole, [])
        suggestion = Injection(values[0].text if values else "", nearest[0].id if nearest else "")
        return with_injection(evidence, suggestion)

    def _values(self, target: Target) -> list[InjectedValue]:
        choices = self._choices.get(target.whole, {})
        if target.value:
            return [InjectedValue(choices.get(target.value, repr(target.value)), True)]
        return values_for(self._members[target], choices.values())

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

    def _try_stored(
        self, target: Target, stored: Injection, value: InjectedValue
    ) -> Injection | NoEffect | None:
        """Return what a stored injection does now, or None if its test can no longer serve."""
        test = self._tests.get(stored.test)
        if test and test.refusal and test.refusal.reason is Reason.NOT_CONFINABLE:
            return NoEffect.NOT_CONFINABLE
        if test is None or not test.passed or target.whole not in test.omitted:
            return None
        if self._run(lambda each: uphold(stored, each, value), target, value, test):
            return stored
        return self._try(target, value, test)

    def _search(
        self, target: Target, value: InjectedValue, tests: Sequence[TestSummary]
    ) -> Injection | None:
        for test in self._candidates(target, value, tests):
            found = self._try(target, value, test)
            if isinstance(found, Injection):
                return found
            if found is NoEffect.REJECTED and not value.is_declared:
                break
        return None

    def _candidates(
        self, target: Target, value: InjectedValue, tests: Sequence[TestSummary]
    ) -> Iterator[TestSummary]:
        yield tests[0]  # Only a test that runs alone can show a change that does not make it fail.
        if screened := tests[1:][:_MOST_SCREENED]:
            knockout = Knockout(target.whole, Mutation.INJECT, value=value.text)
            names = tuple(test.id for test in screened)
            request = ScreenTests(names, knockout, _MOST_SUSPECTS, limits_of(screened))
            yield from (self._tests[name] for name in self._runner.ask(request))

    def _try(self, target: Target, value: InjectedValue, test: TestSummary) -> Injection | NoEffect:
        found = self._run(lambda each: decide_injection(each, value), target, value, test)
        return found or NoEffect.UNCHANGED

    def _run(
        self,
        decide: Callable[[Experiment], _Outcome | Run],
        target: Target,
        value: InjectedValue,
        test: TestSummary,
    ) -> _Outcome | None:
        """Make the runs that a decision asks for. Return None if the test does not pass alone."""
        example = Example(test.id)
        recording = self._runner.ask(Record(example, frozenset(), self._unproven & test.omitted))
        if normal_run_obstacle(recording.observation):
            return None
        experiment = Experiment(
            target.whole,
            self._flows.get(target.whole, Flow()),
            Use(test.id, is_distinct=True),
            recording.observation,
            Source.TEST,
            injected=value.text,
        )
        while isinstance(step := decide(experiment), Run):
            runs = self._runner.ask(KnockOut(example, step, recording.baseline))
            experiment = replace(experiment, runs={**experiment.runs, step: runs})
        return step
