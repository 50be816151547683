"""`run` and `arun`: bind a planning agent, and work towards its goal."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from annotated_agents.core.execution import invoke, run_async, run_sync, shielded
from annotated_agents.models.adapter import open_model
from annotated_agents.models.llm_spec import LLMSpec
from annotated_agents.models.messages import LLM, ToolCall
from annotated_agents.pipeline.origin import Caller, Host, acting_from, new_origin
from annotated_agents.planning.budget import Budget, Spending
from annotated_agents.planning.context import Context, PromptSettings
from annotated_agents.planning.domain import Domain
from annotated_agents.planning.process import Process, Result
from annotated_agents.tools.loop import MAX_TURNS


def run(
    agent: object,
    *inputs: object,
    llm: LLM | LLMSpec | None = None,
    tool_groups: Mapping[str, Sequence[object]] | None = None,
    max_steps: int = 50,
    on_stuck: Callable[[Context], Any] | None = None,
    confirm: Callable[[ToolCall], Any] | None = None,
    max_turns: int = MAX_TURNS,
    on_text: Callable[[str], Any] | None = None,
    budget: Budget | None = None,
    caller: Caller | None = None,
) -> Result:
    """Work from the inputs to an agent's goal. An error in an action is raised unchanged.

    Args:
        agent: An instance of a class that has `@Agent`.
        *inputs: The values that are on the blackboard at the start.
        llm: The model that actions reach through `Context.ai`.
        tool_groups: The tools that an action can ask for with `with_tool_group`, by group name.
        max_steps: The most actions to run before the run is terminated.
        on_stuck: Is given the `Context` when there is no plan, and may add values or conditions.
        confirm: Is given each tool call that needs confirmation, and returns True to allow it.
        max_turns: The most model calls for one prompt.
        on_text: A function, plain or async, that is given the model's text as it arrives.
        budget: The most tokens and money to spend before the run is terminated.
        caller: On whose behalf the tools are called, for their guards.
    """
    return run_sync(
        _run(
            agent,
            inputs,
            llm,
            tool_groups,
            max_steps,
            on_stuck,
            confirm,
            max_turns,
            on_text,
            budget,
            caller,
        )
    )


async def arun(
    agent: object,
    *inputs: object,
    llm: LLM | LLMSpec | None = None,
    tool_groups: Mapping[str, Sequence[object]] | None = None,
    max_steps: int = 50,
    on_stuck: Callable[[Context], Any] | None = None,
    confirm: Callable[[ToolCall], Any] | None = None,
    max_turns: int = MAX_TURNS,
    on_text: Callable[[str], Any] | None = None,
    budget: Budget | None = None,
    caller: Caller | None = None,
) -> Result:
    """Do what `run` does, without blocking the event loop."""
    return await run_async(
        _run(
            agent,
            inputs,
            llm,
            tool_groups,
            max_steps,
            on_stuck,
            confirm,
            max_turns,
            on_text,
            budget,
            caller,
        )
    )


async def _run(
    agent: object,
    inputs: Sequence[object],
    llm: LLM | LLMSpec | None,
    tool_groups: Mapping[str, Sequence[object]] | None,
    max_steps: int,
    on_stuck: Callable[[Context], Any] | None,
    confirm: Callable[[ToolCall], Any] | None,
    max_turns: int,
    on_text: Callable[[str], Any] | None,
    budget: Budget | None,
    caller: Caller | None,
) -> Result:
    domain, resources = Domain(agent), ExitStack()
    (budget := budget or Budget()).check(domain.site)
    spending = Spending(budget)
    prompts = PromptSettings(
        None if llm is None else spending.counting(open_model(llm, domain.site, resources)),
        domain.description,
        {},
        max_turns,
        partial(invoke, on_text) if on_text else None,
    )
    try:
        with acting_from(new_origin(Host(domain.name), caller, {}, confirm)):
            for role, tools in (tool_groups or {}).items():
                prompts.groups[role] = prompts.tools(tools)
            return await Process(domain, inputs, prompts, spending).run(max_steps, on_stuck)
    finally:
        await shielded(partial(invoke, resources.close))
