"""`Agent`: the public face of the roles family, with a plain and an async form of each call."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any, Self

from opentelemetry.metrics import MeterProvider
from opentelemetry.trace import TracerProvider

from annotated_agents.core.annotation import Site, only, suggestion
from annotated_agents.core.clock import Clock, SystemClock
from annotated_agents.core.errors import AgentError, ArgumentError
from annotated_agents.core.execution import Runner
from annotated_agents.core.hints import check_arguments
from annotated_agents.guards.approvals import Approvals
from annotated_agents.guards.telemetry import Telemetry
from annotated_agents.models.configuration import LLMConfig
from annotated_agents.models.llm_spec import LLMSpec
from annotated_agents.models.messages import LLM, ToolCall
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Caller
from annotated_agents.retrieval.providers import Providers
from annotated_agents.roles.accountability.authority import AuthorityScope, enforce
from annotated_agents.roles.accountability.did import Identity
from annotated_agents.roles.accountability.liability import LiabilitySink, record_calls
from annotated_agents.roles.accountability.principal import (
    AgentDescriptor,
    LocalIdentityProvider,
    Principal,
)
from annotated_agents.roles.binding.annotation import Role
from annotated_agents.roles.binding.models import AgentModels
from annotated_agents.roles.builder import AgentParts, bind, bind_tools
from annotated_agents.roles.chat import Answer, Chat, OnText
from annotated_agents.roles.coordination.consensus import Tally
from annotated_agents.roles.coordination.groups import Directory
from annotated_agents.roles.coordination.negotiation import Deal
from annotated_agents.roles.knowledge.base import KnowledgeBase
from annotated_agents.roles.knowledge.knowledge import Knowledge
from annotated_agents.roles.lifecycle.hooks import AgentState
from annotated_agents.roles.memory.memory import MemorySpec
from annotated_agents.roles.model_tools import ModelTools
from annotated_agents.roles.specs.agent_spec import AgentSpec
from annotated_agents.tools.loop import MAX_TURNS
from annotated_agents.tools.policy import Policy, ToolCallFilter


class Agent:
    """A model with roles and tools. Building an agent checks and applies every annotation.

    A keyword overrides an annotation that sets the same thing. An agent may be used from many
    threads and tasks at once, and each method that can block has an async form.

    Args:
        name: The agent's name in records, groups, memory and `llm_config`; by default its class's.
        llm: The model, as an `LLMSpec` or a client. An agent without one can still run actions.
        llm_config: Overrides of the agent's `LLMSpec`, as a mapping or the path of a TOML file.
        roles: The roles whose actions the agent can perform.
        tools: Tool functions, objects that have tools, and built-in kits.
        max_turns: The most model calls for one question.
        max_context_tokens: The oldest exchanges are left out of a request that would be larger.
        tool_call_filter: Is given each call by the model, and returns True to allow it.
        tool_timeout_ms: The time limit of each tool that has none of its own; 0 is no limit.
        parallel_tool_calls: Runs the calls in one message of the model at the same time.
        confirm: Is given each call that needs confirmation, and returns True to allow it.
        confirm_keywords: A tool that has one of these `keywords` needs confirmation.
        principal: Who is responsible for the agent; by default a principal that it signs itself.
        scope: The actions and tools that the agent may use, and until when.
        liability_sink: An object, such as a list, whose `append` gets a record of each call.
        memory: How much of each conversation is sent to the model, and where it is stored.
        knowledge: The sources that are searched for each question.
        providers: Your own embedder, loaders, rerankers and other parts of search.
        directory: The directory in which the agent joins its groups.
        tracer_provider: Receives the agent's spans; by default OpenTelemetry's global provider.
        meter_provider: Receives the agent's metrics; by default OpenTelemetry's global provider.
        clock: Tells the time and waits. A test can pass a `FakeClock`.
    """

    def __init__(
        self,
        *,
        name: str = "",
        llm: LLM | LLMSpec | None = None,
        llm_config: LLMConfig | None = None,
        roles: Sequence[Role] = (),
        tools: Sequence[object] = (),
        max_turns: int = MAX_TURNS,
        max_context_tokens: int | None = None,
        tool_call_filter: ToolCallFilter | None = None,
        tool_timeout_ms: int = 0,
        parallel_tool_calls: bool = False,
        confirm: Callable[[ToolCall], Any] | None = None,
        confirm_keywords: Collection[str] = (),
        principal: Principal | None = None,
        scope: AuthorityScope | None = None,
        liability_sink: LiabilitySink | None = None,
        memory: MemorySpec | None = None,
        knowledge: Sequence[Knowledge] = (),
        providers: Providers | None = None,
        directory: Directory | None = None,
        tracer_provider: TracerProvider | None = None,
        meter_provider: MeterProvider | None = None,
        clock: Clock | None = None,
    ) -> None:
        site = Site(self)
        check_arguments(Agent.__init__, locals(), site)
        self.name = name or type(self).__name__
        if not roles and (spec := only(type(self), AgentSpec)):
            roles = spec.make_roles(site)
        self._itself = Caller(self.name)
        self._principal, self._scope, self._sink = principal, scope, liability_sink
        self._runner = Runner()
        clock, resources = clock or SystemClock(), ExitStack()
        models = AgentModels(
            site,
            self.name,
            llm,
            llm_config or {},
            max_context_tokens,
            resources,
            clock,
            tracer_provider,
        )
        self._parts = parts = AgentParts(
            agent_name=self.name,
            runner=self._runner,
            clock=clock,
            resources=resources,
            models=models,
            policy=Policy(tool_call_filter, confirm, confirm_keywords, tool_timeout_ms),
            providers=providers or Providers(),
            directory=directory,
            telemetry=Telemetry(tracer_provider, meter_provider),
        )
        if memory:
            memory.check(site)
            memory.apply(parts.conversations, site)
            parts.conversations.is_by_keyword = True
        parts.sources.declare(knowledge, site, is_keyword=True)
        bind(self, roles, parts)
        self._tools = ModelTools(self._accountable(parts.actions.values()), parts.policy)
        self._tools.add(self._accountable(bind_tools(tools, parts)))
        self._chat = models.chat and Chat(
            models.chat,
            parts.prompt,
            parts.chat,
            self._tools,
            parts.conversations,
            parts.events,
            max_turns,
            parallel_tool_calls,
        )
        parts.lifecycle.on_start(self._tools.toolbox)
        parts.memberships.join(parts.events, parts.coordinator, resources)
        self._runner.run_sync(parts.lifecycle.enter(AgentState.CREATED))

    def chat(
        self,
        question: str,
        *,
        caller: Caller | None = None,
        conversation: str = "",
        on_text: OnText | None = None,
    ) -> Answer:
        """Return the model's answer, after running the actions and tools that it calls.

        Args:
            question: The user's message.
            caller: On whose behalf the calls are made; by default the agent's own.
            conversation: Which of the caller's conversations the question belongs to.
            on_text: A function, plain or async, that is given the model's text as it arrives.

        Raises:
            ApprovalRequiredError: The turn has paused for an approval. See `resume`.
        """
        return self._runner.run_sync(self._ask(question, caller, conversation, on_text))

    async def achat(
        self,
        question: str,
        *,
        caller: Caller | None = None,
        conversation: str = "",
        on_text: OnText | None = None,
    ) -> Answer:
        """Do what `chat` does, without blocking the event loop."""
        return await self._runner.run_async(self._ask(question, caller, conversation, on_text))

    def resume(
        self, approval_id: str, *, caller: Caller | None = None, on_text: OnText | None = None
    ) -> Answer:
        """Go on with a turn that paused for an approval, and return the model's answer.

        An approved call runs, and the model is told of a rejected one.

        Args:
            approval_id: The id of the request that the turn paused for.
            caller: The caller whose turn it is, with the roles and permissions that it has now.
            on_text: A function, plain or async, that is given the model's text as it arrives.

        Raises:
            ApprovalRequiredError: The turn still waits for this approval, or now for another.
            ArgumentError: This caller has no turn that is paused for the approval.
        """
        return self._runner.run_sync(self._resume(approval_id, caller, on_text))

    async def aresume(
        self, approval_id: str, *, caller: Caller | None = None, on_text: OnText | None = None
    ) -> Answer:
        """Do what `resume` does, without blocking the event loop."""
        return await self._runner.run_async(self._resume(approval_id, caller, on_text))

    def execute_action(
        self, name: str, arguments: Mapping[str, Any] | None = None, *, caller: Caller | None = None
    ) -> Any:
        """Run an action through all of its guards, and return its result or raise its error.

        Args:
            name: The name of the action's method.
            arguments: The arguments, under the names that the model would use.
            caller: On whose behalf the call is made; by default the agent's own.
        """
        return self._runner.run_sync(self._execute(name, arguments, caller))

    async def aexecute_action(
        self, name: str, arguments: Mapping[str, Any] | None = None, *, caller: Caller | None = None
    ) -> Any:
        """Do what `execute_action` does, without blocking the event loop."""
        return await self._runner.run_async(self._execute(name, arguments, caller))

    def pursue(self, goal: str = "", *, caller: Caller | None = None) -> list[str]:
        """Perform actions until a `@Goal` holds, and return their names.

        Args:
            goal: The name of the goal. By default every goal is pursued, in order of priority.
            caller: On whose behalf the actions are performed; by default the agent's own.
        """
        return self._runner.run_sync(self._pursue(goal, caller))

    async def apursue(self, goal: str = "", *, caller: Caller | None = None) -> list[str]:
        """Do what `pursue` does, without blocking the event loop."""
        return await self._runner.run_async(self._pursue(goal, caller))

    def emit(self, event: str, /, **details: Any) -> None:
        """Call the handlers of an event of your own."""
        self._runner.run_sync(self._parts.events.publish(event, **details))

    async def aemit(self, event: str, /, **details: Any) -> None:
        """Do what `emit` does, without blocking the event loop."""
        await self._runner.run_async(self._parts.events.publish(event, **details))

    def negotiate(self, group: str) -> Deal | None:
        """Bargain with the members of a group, and return the best deal, or None."""
        return self._parts.coordinator.negotiate(group)

    def propose(self, group: str, proposal: str) -> Tally:
        """Have the members of a group vote on a proposal, and return the result."""
        return self._runner.run_sync(self._parts.coordinator.propose(group, proposal))

    async def apropose(self, group: str, proposal: str) -> Tally:
        """Do what `propose` does, without blocking the event loop."""
        return await self._runner.run_async(self._parts.coordinator.propose(group, proposal))

    def forget(self, caller: Caller | None = None, *, conversation: str | None = None) -> None:
        """Delete what the agent remembers of a caller, including any paused turns.

        Args:
            caller: The caller; by default the agent itself.
            conversation: The one conversation to delete. By default all the caller's are deleted.
        """
        self._runner.run_sync(self._forget(caller, conversation))

    async def aforget(
        self, caller: Caller | None = None, *, conversation: str | None = None
    ) -> None:
        """Do what `forget` does, without blocking the event loop."""
        await self._runner.run_async(self._forget(caller, conversation))

    def add_tools(self, *tools: object) -> None:
        """Offer more tools to the model, from its next request on."""
        self._tools.add(self._accountable(bind_tools(tools, self._parts)))

    def check_quality(self) -> dict[str, float]:
        """Return each metric's mean score so far, or raise if a `@QualityGate` is not met."""
        return self._parts.scores.check()

    @property
    def tool_call_filter(self) -> ToolCallFilter | None:
        """The function that allows or blocks each call by the model. It can be set at any time."""
        return self._parts.policy.filter

    @tool_call_filter.setter
    def tool_call_filter(self, check: ToolCallFilter | None) -> None:
        if check is not None and (isinstance(check, type) or not callable(check)):
            raise TypeError("`tool_call_filter` must be a function, a callable object or None")
        self._parts.policy.filter = check

    @property
    def approvals(self) -> Approvals:
        """The calls that wait for a person's decision."""
        return Approvals(self._parts.approvals, self._runner)

    @property
    def knowledge(self) -> KnowledgeBase:
        """The agent's knowledge sources, to search or to add to."""
        return KnowledgeBase(self._parts.sources, self._runner, self._parts.clock)

    @property
    def identity(self) -> Identity:
        """The key that signs for the agent. Without a `DIDSpec`, each agent has a new one."""
        return self._parts.keyring.identity

    @property
    def descriptor(self) -> AgentDescriptor:
        """The class, prompt, tools and model that identify the agent."""
        tools = (each.name for each in self._tools.functions if each.tool)
        return AgentDescriptor(
            agent_class=f"{type(self).__module__}.{type(self).__qualname__}",
            system_prompt=self._parts.prompt.text(),
            tool_names=(*self._parts.actions, *tools),
            model=self._parts.models.model_name,
        )

    @cached_property
    def principal(self) -> Principal:
        """Who is responsible for the agent: the principal that it was given, or a local one."""
        return self._principal or LocalIdentityProvider(self.identity).issue(self.descriptor)

    @property
    def state(self) -> AgentState:
        """Whether the agent has been created, is running, has stopped, and so on."""
        return self._parts.lifecycle.state

    def start(self) -> None:
        """Run the starting hooks and connect to servers. The first chat or action does this too."""
        self._runner.run_sync(self._parts.lifecycle.start())

    async def astart(self) -> None:
        """Do what `start` does. The agent's coroutines then run on the current event loop."""
        if self.state is AgentState.CREATED:
            self._runner.adopted_loop = asyncio.get_running_loop()
        await self._runner.run_async(self._parts.lifecycle.start())

    def stop(self) -> None:
        """Run the stopping hooks and close every connection. A stopped agent cannot start again."""
        try:
            self._runner.run_sync(self._parts.lifecycle.stop())
        finally:
            self._runner.close()

    async def astop(self) -> None:
        """Do what `stop` does, without blocking the event loop."""
        try:
            await self._runner.run_async(self._parts.lifecycle.stop())
        finally:
            self._runner.close(wait=False)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self.stop()

    async def __aenter__(self) -> Self:
        await self.astart()
        return self

    async def __aexit__(self, *_error: object) -> None:
        await self.astop()

    def _accountable(self, actions: Iterable[Action]) -> Iterable[Action]:
        for action in actions:
            if self._scope:
                enforce(self._scope, action, self._parts.clock)
            if self._sink is not None:
                record_calls(action, self._sink, lambda: self.principal, self._parts.clock)
        return actions

    async def _started_chat(self) -> Chat:
        if self._chat is None:
            raise AgentError(f"{self.name} has no model to chat with; pass `llm`")
        await self._parts.lifecycle.ensure_started()
        return self._chat

    async def _ask(
        self, question: str, caller: Caller | None, conversation: str, on_text: OnText | None
    ) -> Answer:
        if not isinstance(conversation, str):
            raise ArgumentError(f"`conversation` must be text, not {type(conversation).__name__}")
        chat = await self._started_chat()
        return await chat.ask(question, caller or self._itself, conversation, on_text)

    async def _resume(
        self, approval_id: str, caller: Caller | None, on_text: OnText | None
    ) -> Answer:
        chat = await self._started_chat()
        return await chat.resume(approval_id, caller or self._itself, on_text)

    async def _execute(
        self, name: str, arguments: Mapping[str, Any] | None, caller: Caller | None
    ) -> Any:
        actions = self._parts.actions
        if name not in actions:
            raise ArgumentError(f"{self.name} has no action `{name}`{suggestion(name, actions)}")
        await self._parts.lifecycle.ensure_started()
        return await actions[name].run(Call(name, arguments or {}, caller or self._itself))

    async def _pursue(self, goal: str, caller: Caller | None) -> list[str]:
        perform = partial(self._execute, arguments=None, caller=caller)
        return await self._parts.goals.pursue(goal, perform)

    async def _forget(self, caller: Caller | None, conversation: str | None) -> None:
        memory = self._parts.conversations
        await memory.database.run(memory.forget, (caller or self._itself).id, conversation)
