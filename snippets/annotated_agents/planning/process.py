"""Plan, run one step, and plan again."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from annotated_agents.core.calling import offload, resolved
from annotated_agents.core.goap import Step, plan
from annotated_agents.models.llm_spec import LLMSpec, as_client
from annotated_agents.models.messages import LLM
from annotated_agents.planning.context import Context, PromptRunner
from annotated_agents.planning.domain import Domain, ran
from annotated_agents.tools.tool import tools_of

_log = logging.getLogger("annotated_agents")

Status = Literal["completed", "stuck", "terminated"]


@dataclass(frozen=True)
class Result:
    """How a run ended."""

    status: Status
    steps: list[str]
    """The actions that ran, in order."""
    output: Any
    """What the goal's action returned; None unless the run completed."""
    report: str
    """The ending in words. For a stuck run it says what was lacking."""
    log: list[str]
    """The agent, each plan, each condition that was evaluated, and the report."""
    values: list[Any]
    """The blackboard."""


def run(
    agent: object,
    *inputs: object,
    llm: LLM | LLMSpec | None = None,
    tool_groups: Mapping[str, Sequence[object]] | None = None,
    max_steps: int = 50,
    on_stuck: Callable[[Context], Any] | None = None,
) -> Result:
    """Bind an agent, and work from the inputs to its goal. An action's error is raised as it is.

    `on_stuck` may add values or set conditions. If it does, planning goes on.
    """
    domain = Domain(agent)
    with ExitStack() as resources:
        client = None if llm is None else as_client(llm, domain.site, resources)
        groups = {role: list(tools_of(tools)) for role, tools in (tool_groups or {}).items()}
        process = Process(domain, inputs, PromptRunner(client, groups, domain.description))
        return process.run(max_steps, on_stuck)


async def arun(agent: object, *inputs: object, **options: Any) -> Result:
    """`run`, without blocking the event loop. `async def` actions run on that loop."""
    return await offload(partial(run, agent, *inputs, **options))


class Process:
    """One run of an agent."""

    def __init__(self, domain: Domain, inputs: Sequence[object], runner: PromptRunner) -> None:
        domain.check_reachable(inputs)
        self._domain = domain
        self._context = Context(runner, dict.fromkeys(domain.flags, False))
        for each in inputs:
            self._context.add(each)
        self._steps: list[str] = []
        self._lines: list[str] = []
        self._state: dict[str, bool | None] = {}
        self._faults: dict[str, str] = {}

    def run(self, max_steps: int, on_stuck: Callable[[Context], Any] | None) -> Result:
        """Go on until the goal's action returns a value, no plan is left, or the steps run out."""
        domain, context = self._domain, self._context
        self._note(f"{domain.name}: {domain.description}".removesuffix(": "))
        while len(self._steps) < max_steps:
            if (steps := self.plan()) is None and on_stuck:
                resolved(on_stuck(context))
                steps = self.plan()
            if steps is None:
                return self._end("stuck", f"is stuck short of {self._goal}: {self.lacking()}")
            self._note(f"plan: {' -> '.join(step.name for step in steps)}")
            _, method = domain.actions[steps[0].name]
            context.add(output := resolved(method.function(**method.arguments(context))))
            self._steps.append(method.name)
            if method.name == domain.goal and output is not None:
                return self._end("completed", f"reached {self._goal}", output)
        return self._end("terminated", f"stopped after {max_steps} steps, short of {self._goal}")

    def plan(self) -> list[Step] | None:
        """Return the cheapest plan from the present. No earlier promise is taken on trust."""
        domain, values = self._domain, self._context.values
        state: dict[str, bool | None] = {
            **{fact: need.newest(values) is not None for need, fact in domain.facts.items()},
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
        is_spent = state[ran(domain.goal)] and not domain.actions[domain.goal][0].can_rerun
        start = {**state, ran(domain.goal): False}
        goal = {ran(domain.goal): True}
        return None if is_spent else plan(start, goal, domain.steps, resolve=self._evaluate)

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

    def _evaluate(self, name: str) -> bool:
        _, method = self._domain.conditions[name]
        try:
            value = bool(resolved(method.function(**method.arguments(self._context))))
        except Exception as error:
            value, self._faults[name] = False, f"the condition `{name}` raised {error!r}"
            _log.warning("%s: %s, and counts as false", self._domain.name, self._faults[name])
        self._state[name] = value
        self._note(f"condition: {name} is {value}")
        return value

    def _note(self, line: str) -> None:
        self._lines.append(line)
        _log.info("%s", line)

    def _end(self, status: Status, ending: str, output: Any = None) -> Result:
        self._note(report := f"{self._domain.name} {ending}")
        return Result(status, self._steps, output, report, self._lines, self._context.values)
