"""Plan, run one step, and plan again."""

import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, TypeVar

from annotated_agents.core.errors import PauseError
from annotated_agents.core.execution import invoke, invoke_abandonable, run_sync
from annotated_agents.core.goap import Step, plan
from annotated_agents.models.messages import Usage
from annotated_agents.pipeline.journal import once
from annotated_agents.pipeline.mask import Mask
from annotated_agents.planning.budget import BudgetSpentError, Spending
from annotated_agents.planning.context import Context, PromptRunner, PromptSettings
from annotated_agents.planning.domain import Domain, Method, ran

_log = logging.getLogger("annotated_agents")

_Value = TypeVar("_Value")

Status = Literal["completed", "stuck", "terminated"]


@dataclass(frozen=True)
class Result:
    """How a planning run ended."""

    status: Status
    """`completed` at the goal, `stuck` with no plan left, or `terminated` by a limit."""
    steps: list[str]
    """The names of the actions that ran, in order."""
    output: Any
    """What the goal's action returned, or None if the run did not complete."""
    report: str
    """A sentence on how the run ended. For a stuck run, it says what was missing."""
    log: list[str]
    """A line for the agent, for each plan, for each evaluated condition and for the report."""
    values: list[Any]
    """The blackboard, which holds the inputs and then each result."""
    usage: Usage = field(default_factory=Usage)
    """The tokens that the run used. They are estimated where the provider reported none."""
    cost: float = 0.0
    """The money that the run spent, at the prices in its `Budget`."""


class Process:
    """One run of an agent."""

    def __init__(
        self, domain: Domain, inputs: Sequence[object], prompts: PromptSettings, spending: Spending
    ) -> None:
        self._domain, self._spending = domain, spending
        self._blackboard = domain.new_blackboard()
        for each in inputs:
            self._blackboard.add(each)
        domain.check_reachable(self._blackboard)
        flags = dict.fromkeys(domain.flags, False)
        self._prompts, self._flags = prompts, flags
        self._context = Context(PromptRunner(prompts), flags, self._blackboard)
        self._steps: list[str] = []
        self._lines: list[str] = []
        self._state: dict[str, bool | None] = {}
        self._faults: dict[str, str] = {}

    async def run(self, max_steps: int, on_stuck: Callable[[Context], Any] | None) -> Result:
        """Go on until the goal's action returns a value, no plan is left, or a limit is reached."""
        domain = self._domain
        self._note(f"{domain.name}: {domain.description}".removesuffix(": "))
        try:
            while len(self._steps) < max_steps:
                if (steps := await self.plan()) is None and on_stuck:
                    await self._once("on_stuck", partial(self._unstick, on_stuck))
                    steps = await self.plan()
                if steps is None:
                    return self._end("stuck", f"is stuck short of {self._goal}: {self.lacking()}")
                self._note(f"plan: {' -> '.join(step.name for step in steps)}")
                _, method = domain.actions[steps[0].name]
                self._blackboard.add(
                    output := await self._once(method.name, partial(self._call, method)),
                    method.makes.kinds,
                )
                self._steps.append(method.name)
                if method.name == domain.goal and output is not None:
                    return self._end("completed", f"reached {self._goal}", output)
        except BudgetSpentError as error:
            return self._end("terminated", f"{error}, and stopped short of {self._goal}")
        return self._end("terminated", f"stopped after {max_steps} steps, short of {self._goal}")

    async def plan(self) -> list[Step] | None:
        """Return the cheapest plan from the present. No earlier promise is taken on trust."""
        domain, newest = self._domain, self._blackboard.newest
        state: dict[str, bool | None] = {
            **{fact: newest(need.kinds) is not None for need, fact in domain.facts.items()},
            **{ran(name): name in self._steps for name in domain.actions},
            **{name: self._context.is_set(name) for name in domain.flags},
        }
        for name, (_, method) in sorted(
            domain.conditions.items(), key=lambda item: item[1][0].cost
        ):
            state[name] = (
                None if all(state[domain.facts[need]] for need in method.required) else False
            )
        self._state, self._faults = state, {}
        # The goal's action may have run and returned nothing, which does not reach the goal.
        if state[ran(domain.goal)] and not domain.actions[domain.goal][0].can_rerun:
            return None
        start, goal = {**state, ran(domain.goal): False}, {ran(domain.goal): True}
        # The search can take long, so an asynchronous run leaves it to a thread.
        found: list[Step] | None = await invoke_abandonable(
            lambda: plan(start, goal, domain.steps, resolve=lambda c: run_sync(self._evaluate(c)))
        )
        return found

    def lacking(self) -> str:
        """Say why there is no plan."""
        domain, state = self._domain, self._state
        spent = [name for name in self._steps if not domain.actions[name][0].can_rerun]
        if domain.goal in spent:
            return f"`{domain.goal}` returned None, and cannot rerun"
        true = [fact for fact, value in state.items() if value is not False]
        possible = [step for step in domain.steps if not self._is_ruled_out(step)]
        missing = domain.unreachable(true, possible)
        reasons = [domain.describe(missing), *self._faults.values()]
        lacked = {fact for _, fact in missing}
        reasons += (
            f"`{step.name}` ran without giving {domain.label(fact)}, and cannot rerun"
            for step in domain.steps
            for fact in step.effects
            if step.name in spent and fact in lacked
        )
        return "; ".join(filter(None, reasons)) or "the actions that it needs rule one another out"

    def _is_ruled_out(self, step: Step) -> bool:
        """Nothing becomes false again, so a step that needs that can never run."""
        return any(self._state[fact] and not wanted for fact, wanted in step.pre.items())

    @property
    def _goal(self) -> str:
        return f"its goal ({self._domain.goal_description or self._domain.goal})"

    async def _once(self, label: str, work: Callable[[], Awaitable[_Value]]) -> _Value:
        """Do some work or, if it ended before a pause, do to the context what it did then."""
        values, count = self._blackboard.values, len(self._blackboard.values)

        async def noted() -> tuple[_Value, list[Any], dict[str, bool]]:
            return await work(), values[count:], dict(self._flags)

        result, added, flags = await once(label, noted)
        for each in added[len(values) - count :]:
            self._blackboard.add(each)
        self._flags.update(flags)
        return result

    async def _call(self, method: Method) -> Any:
        context = Context(PromptRunner(self._prompts, method.name), self._flags, self._blackboard)
        arguments = method.arguments(context, self._blackboard)
        own = {name: each for name, each in arguments.items() if each is not context}

        def work(checked: Mapping[str, Any]) -> Awaitable[Any]:
            return invoke(method.function, **{**arguments, **checked})

        return await (method.guards.run(own, work) if method.guards else work(own))

    async def _holds(self, condition: Method) -> bool:
        return bool(await self._call(condition))

    async def _unstick(self, on_stuck: Callable[[Context], Any]) -> None:
        await invoke(on_stuck, self._context)

    async def _evaluate(self, name: str) -> bool:
        _, method = self._domain.conditions[name]
        try:
            value = await self._once(f"condition {name}", partial(self._holds, method))
        except (BudgetSpentError, PauseError):
            raise
        except Exception as error:
            value, self._faults[name] = (
                False,
                f"the condition `{name}` raised {Mask().error(error)}",
            )
            _log.warning("%s: %s, and counts as false", self._domain.name, self._faults[name])
        self._state[name] = value
        self._note(f"condition: {name} is {value}")
        return value

    def _note(self, line: str) -> None:
        self._lines.append(line)
        _log.info("%s", line)

    def _end(self, status: Status, ending: str, output: Any = None) -> Result:
        self._note(report := f"{self._domain.name} {ending}")
        values, spent = self._context.values, self._spending
        return Result(
            status, self._steps, output, report, self._lines, values, spent.usage, spent.cost
        )
