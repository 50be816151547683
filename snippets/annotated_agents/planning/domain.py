"""Bind an agent: turn its types and named conditions into steps for the search."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from annotated_agents.core.annotation import Site, annotated_methods
from annotated_agents.core.errors import BindingError
from annotated_agents.core.goap import Step
from annotated_agents.core.hints import alternatives, signature_of, type_name
from annotated_agents.pipeline.annotation import ActionAnnotation
from annotated_agents.pipeline.parameters import default_of, is_required, refuse_markers
from annotated_agents.planning.blackboard import Blackboard
from annotated_agents.planning.context import Context
from annotated_agents.planning.declarations import AchievesGoal, Action, Agent, Condition
from annotated_agents.planning.subtypes import may_be
from annotated_agents.tools.steps import StepGuards, check_step

_NONE = type(None)


@dataclass(frozen=True)
class Need:
    """A value of any one of some types."""

    kinds: tuple[Any, ...]

    def __str__(self) -> str:
        return " | ".join(map(type_name, self.kinds))

    def may_be_met_by(self, made: "Need") -> bool:
        """A base class may turn out to be the subclass that is needed, so the plan hopes."""
        return any(may_be(a, b) for a in made.kinds for b in self.kinds)


class Method:
    """An action or a condition, and where its arguments come from."""

    def __init__(self, function: Callable[..., Any], site: Site) -> None:
        self.function, self.site, self.name = function, site, site.method
        signature = signature_of(function, site)
        refuse_markers(signature, site, ())
        self.makes = _need(signature.return_annotation)
        self.required: list[Need] = []
        self._parameters = list(signature.parameters.values())
        self.guards: StepGuards | None = None
        for each in self._parameters:
            if each.annotation is Any:
                raise BindingError(
                    f"{site}: `{each.name}` needs a type, by which its value is found"
                )
            is_optional = not is_required(each) or _NONE in alternatives(each.annotation)
            if each.annotation is not Context and not is_optional:
                self.required.append(_need(each.annotation))

    @property
    def kinds(self) -> list[Any]:
        """The types of its parameters, whether they are required or not."""
        return [kind for each in self._parameters for kind in _need(each.annotation).kinds]

    def guard(self) -> None:
        """Apply the guards that it has as an action."""
        own = [each for each in self._parameters if each.annotation is not Context]
        self.guards = StepGuards(self.name, self.site, self.function, own)

    def arguments(self, context: Context, blackboard: Blackboard) -> dict[str, Any]:
        """Return the newest value for each parameter."""
        arguments = {}
        for each in self._parameters:
            kinds = _need(each.annotation).kinds
            value = context if each.annotation is Context else blackboard.newest(kinds)
            arguments[each.name] = (
                value if value is not None or is_required(each) else default_of(each)
            )
        return arguments


class Domain:
    """An agent's actions, conditions and goal, checked."""

    def __init__(self, agent: object) -> None:
        self.site = site = Site(agent)
        if inspect.isclass(agent) or (spec := site.only(Agent)) is None:
            raise BindingError(f"{site}: pass an instance of a class that has @Agent")
        check_step(site, (Agent,), "a planning agent")
        self.name, self.description = spec.name or str(site), spec.description
        self.actions: dict[str, tuple[Action, Method]] = {}
        self.conditions: dict[str, tuple[Condition, Method]] = {}
        goals = [
            found
            for place, method in annotated_methods(agent)
            if (found := self._add(place, method))
        ]
        if len(goals) != 1:
            names = ", ".join(name for name, _ in goals) or "none"
            raise BindingError(f"{site}: needs exactly one @AchievesGoal action, and has {names}")
        self.goal, self.goal_description = goals[0]
        self.facts: dict[Need, str] = {}
        for _, method in (*self.actions.values(), *self.conditions.values()):
            for need in (*method.required, method.makes):
                # The number keeps apart two types of one name.
                self.facts.setdefault(need, f"type {len(self.facts)}: {need}")
        self.flags = self._flags()
        self.steps = [self._step(spec, method) for spec, method in self.actions.values()]

    def unreachable(self, start: Iterable[str], possible: Iterable[Step]) -> list[tuple[str, str]]:
        """Return each action, with a fact, that the goal lacks even if every promise is kept."""
        true, steps = set(start), list(possible)

        def lacks(step: Step) -> list[str]:
            return [fact for fact, wanted in step.pre.items() if wanted and fact not in true]

        while ready := [step for step in steps if not lacks(step)]:
            true.update(fact for step in ready for fact in step.effects)
            steps = [step for step in steps if step not in ready]
        wanted, missing = [ran(self.goal)], {}
        for fact in wanted:
            for step in (each for each in steps if fact in each.effects and fact not in true):
                missing[step.name] = lacks(step)
                wanted += (each for each in lacks(step) if each not in wanted)
        return [(action, fact) for action, facts in missing.items() for fact in facts]

    def describe(self, missing: Iterable[tuple[str, str]]) -> str:
        """Return what `unreachable` found, in words."""
        return "; ".join(f"`{action}` needs {self.label(fact)}" for action, fact in missing)

    def new_blackboard(self) -> Blackboard:
        """Return an empty blackboard that knows this agent's types."""
        actions = [method for _, method in self.actions.values()]
        methods = [*actions, *(method for _, method in self.conditions.values())]
        return Blackboard(
            dict.fromkeys(kind for method in methods for kind in method.kinds),
            [kind for method in actions for kind in method.makes.kinds if kind not in method.kinds],
        )

    def check_reachable(self, inputs: Blackboard) -> None:
        """Raise unless the goal could be reached, given whatever no action makes."""
        outside = [
            fact
            for need, fact in self.facts.items()
            if inputs.newest(need.kinds) is not None
            or not any(
                need.may_be_met_by(method.makes) and need not in method.required
                for _, method in self.actions.values()
            )
        ]
        if lacking := self.unreachable([*outside, *self.conditions], self.steps):
            raise BindingError(
                f"{self.site}: the goal can never be reached: {self.describe(lacking)}"
            )

    def label(self, fact: str) -> str:
        """Return a fact in words."""
        need = next((need for need, each in self.facts.items() if each == fact), None)
        return f"a value of type {need}" if need else f"the condition `{fact}`"

    def _add(self, site: Site, function: Callable[..., Any]) -> tuple[str, str] | None:
        check_step(site, (Action, AchievesGoal, Condition), "a planning agent's method")
        action, goal = site.only(Action), site.only(AchievesGoal)
        if goal and not action:
            raise site.error(goal, "needs @Action beside it")
        if not action and (guard := site.only(ActionAnnotation)):
            raise site.error(guard, "does nothing on a method that is not an action")
        method = Method(function, site)
        if condition := site.only(Condition):
            name = condition.name or site.method
            if action or name in self.conditions:
                raise site.error(
                    condition, "cannot be an action too" if action else f"repeats `{name}`"
                )
            self.conditions[name] = condition, method
        elif action:
            if Any in method.makes.kinds or (goal and not method.makes.kinds):
                raise site.error(
                    goal or action,
                    "needs a return type, by which the planner connects it to other actions",
                )
            method.guard()
            self.actions[site.method] = action, method
        return (site.method, goal.description) if goal else None

    def _flags(self) -> list[str]:
        """A condition with no method is a flag, which an action promises and then sets."""
        specs = list(self.actions.values())
        promised = [name for spec, _ in specs for name in spec.post]
        required = [name for spec, _ in specs for name in spec.pre]
        for spec, method in specs:
            for name in spec.pre:
                known = [*self.conditions, *promised]
                method.site.require_known(spec, "pre", name, known, "a condition or a promise")
            for name in spec.post:
                known = [*self.conditions, *required]
                method.site.require_known(
                    spec, "post", name, known, "a condition, nor in any `pre`"
                )
        return [name for name in dict.fromkeys(promised) if name not in self.conditions]

    def _step(self, spec: Action, method: Method) -> Step:
        pre = dict.fromkeys([*(self.facts[need] for need in method.required), *spec.pre], True)
        if not spec.can_rerun:
            pre[ran(method.name)] = False
            refines = any(need.may_be_met_by(method.makes) for need in method.required)
            # There is no call to make what exists, but the goal is reached only by its action.
            if not refines and not spec.post and method.name != self.goal:
                pre[self.facts[method.makes]] = False
        made = [fact for need, fact in self.facts.items() if need.may_be_met_by(method.makes)]
        effects = dict.fromkeys([ran(method.name), *made, *spec.post], True)
        return Step(method.name, pre, effects, spec.cost)


def ran(action: str) -> str:
    """Return the fact that an action has run."""
    return f"has run: {action}"


def _need(hint: Any) -> Need:
    return Need(tuple(each for each in alternatives(hint) if each is not _NONE))
