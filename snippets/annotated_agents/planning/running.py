"""`run` and `arun`: bind a planning agent, and work towards its goal."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from annotated_agents.core.errors import ArgumentError, BindingError, PauseError
from annotated_agents.core.execution import invoke, run_async, run_sync
from annotated_agents.guards.approvals import Approvals
from annotated_agents.models.adapter import RunModels
from annotated_agents.models.configuration import Configuration, LLMConfig
from annotated_agents.models.llm_spec import LLMSpec
from annotated_agents.models.messages import LLM, Model, ToolCall, Usage
from annotated_agents.pipeline.journal import run_with_journal
from annotated_agents.pipeline.origin import Caller, Host, new_origin
from annotated_agents.planning.budget import Budget, Spending
from annotated_agents.planning.context import Context, PromptSettings
from annotated_agents.planning.domain import Domain
from annotated_agents.planning.process import Process, Result
from annotated_agents.store.database import Location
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
    llm_config: LLMConfig | None = None,
    store: Location = "",
    resume: str | None = None,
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
        caller: On whose behalf actions and tools are called, for their guards.
        llm_config: Overrides of the `LLMSpec`, by the agent's name. Its actions count as its roles.
        store: A SQLite file or a `postgresql://` URL, which keeps approvals, keys and paused runs.
        resume: The id of the request that an earlier run paused for. Give no inputs with it.
    """
    return run_sync(_Run(**locals()).result())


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
    llm_config: LLMConfig | None = None,
    store: Location = "",
    resume: str | None = None,
) -> Result:
    """Do what `run` does, without blocking the event loop."""
    return await run_async(_Run(**locals()).result())


def approvals(agent: object, store: Location) -> Approvals:
    """Return the actions and tool calls of a planning agent that wait for a person's decision.

    Args:
        agent: An instance of a class that has `@Agent`.
        store: What its runs are given as `store`.
    """
    host = Host(Domain(agent).name, is_run=True)
    host.store.database.open(store)
    return Approvals(host.store)


@dataclass
class _Run:
    """The arguments of `run`."""

    agent: object
    inputs: Sequence[object]
    llm: LLM | LLMSpec | None
    tool_groups: Mapping[str, Sequence[object]] | None
    max_steps: int
    on_stuck: Callable[[Context], Any] | None
    confirm: Callable[[ToolCall], Any] | None
    max_turns: int
    on_text: Callable[[str], Any] | None
    budget: Budget | None
    caller: Caller | None
    llm_config: LLMConfig | None
    store: Location
    resume: str | None

    async def result(self) -> Result:
        if self.resume is not None and (self.inputs or not self.store):
            raise ArgumentError("`resume` needs `store`, and takes the inputs from there")
        domain = Domain(self.agent)
        host, models = Host(domain.name, is_run=True), RunModels(domain.site)
        try:
            if self.store:
                await invoke(host.store.database.open, self.store)
            return await self._with(domain, host, models)
        finally:
            await models.close()
            host.store.database.close()

    async def _with(self, domain: Domain, host: Host, models: RunModels) -> Result:
        (budget := self.budget or Budget()).check(domain.site)
        spending, config = Spending(budget), Configuration(self.llm_config, domain.name)
        methods = [method for _, method in (*domain.actions.values(), *domain.conditions.values())]
        config.check_roles([each.name for each in methods])

        def model_for(step: str) -> Model | None:
            model = models.get(self.llm, config, step)
            return model and spending.counting(model)

        listener = partial(invoke, self.on_text) if self.on_text else None
        prompts = PromptSettings(
            model_for, domain.description, self.tool_groups or {}, self.max_turns, listener
        )
        origin = new_origin(host, self.caller, {}, self.confirm)
        for method in methods:  # A wrong model fails now, before any action has run.
            model_for(method.name)
            origin.guarded |= method.guards.wrappers if method.guards else {}
        async with run_with_journal(origin, self.resume) as journal:
            inputs = list(self.inputs)
            if journal:
                if journal.restored:
                    inputs, tokens = journal.restored
                    spending.usage = Usage(*tokens)
                journal.checkpoint = lambda: (inputs, dataclasses.astuple(spending.usage))
            for tools in prompts.groups.values():
                prompts.tools(tools)
            try:
                return await Process(domain, inputs, prompts, spending).run(
                    self.max_steps, self.on_stuck
                )
            except PauseError as pause:
                if self.store or not journal:
                    raise
                problem = "a run can wait for an approval only if it is given `store`"
                raise BindingError(f"{domain.site}: {problem}: {pause}") from None
