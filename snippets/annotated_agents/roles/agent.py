"""`Agent`: the public face of the roles family, with a plain and an async form of each call."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any, Self

from opentelemetry.metrics import MeterProvider
from opentelemetry.trace import TracerProvider

from annotated_agents.core.annotation import Site
from annotated_agents.core.clock import Clock, SystemClock
from annotated_agents.core.execution import Runner
from annotated_agents.core.hints import check_arguments
from annotated_agents.guards.approvals import Approvals
from annotated_agents.models.configuration import Configuration, LLMConfig
from annotated_agents.models.llm_spec import LLMSpec
from annotated_agents.models.messages import LLM, ToolCall
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.origin import Caller, Host
from annotated_agents.retrieval.providers import Providers
from annotated_agents.roles.accountability.authority import AuthorityScope, enforce
from annotated_agents.roles.accountability.did import Identity, Keyring
from annotated_agents.roles.accountability.liability import LiabilitySink, record_calls
from annotated_agents.roles.accountability.principal import (
    AgentDescriptor,
    LocalIdentityProvider,
    Principal,
)
from annotated_agents.roles.binding.annotation import Role
from annotated_agents.roles.binding.models import AgentModels
from annotated_agents.roles.binding.parts import Parts
from annotated_agents.roles.builder import add_parts, bind
from annotated_agents.roles.chat import Answer, Chat, OnText
from annotated_agents.roles.coordination.consensus import Tally
from annotated_agents.roles.coordination.coordination import Coordinator
from annotated_agents.roles.coordination.groups import Directory, Memberships
from annotated_agents.roles.coordination.negotiation import Deal
from annotated_agents.roles.correctness.evaluation import Scores
from annotated_agents.roles.correctness.state_machine import StateMachines
from annotated_agents.roles.knowledge.base import KnowledgeBase, Sources
from annotated_agents.roles.knowledge.knowledge import Knowledge
from annotated_agents.roles.lifecycle.events import EventBus
from annotated_agents.roles.lifecycle.hooks import AgentState, LifecycleManager
from annotated_agents.roles.memory.conversations import Conversations
from annotated_agents.roles.memory.memory import MemorySpec
from annotated_agents.roles.memory.reading import ConversationReader
from annotated_agents.roles.model_tools import ModelTools
from annotated_agents.roles.service import Service
from annotated_agents.roles.specs.agent_spec import AgentSpec
from annotated_agents.roles.steps import action_step, chat_step
from annotated_agents.roles.streaming import StreamEvent, events_of
from annotated_agents.tools.loop import MAX_TURNS
from annotated_agents.tools.policy import Policy, ToolCallFilter
from annotated_agents.tools.tool import instantiated, tools_of


class Agent:
    """A model with roles and tools. Building an agent checks and applies every annotation.

    A keyword overrides an annotation that sets the same thing. An agent may be used from many
    threads and tasks at once, and each method that can block has an async form.

    Args:
        name: The agent's name in records, groups, memory and `llm_config`; by default its class's.
        llm: The model, as an `LLMSpec` or a client. An agent without one can still run actions.
        llm_config: Overrides of the agent's `LLMSpec`, as a mapping, a TOML file or other sources.
        roles: The roles whose actions the agent can perform.
        tools: Tool functions, objects that have tools, and built-in kits.
        max_turns: The most model calls for one question.
        max_context_tokens: The oldest turns are left out of a request that would be larger.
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
        if not roles and (spec := site.only(AgentSpec)):
            roles = spec.make_roles(site)
        self._principal, self._scope, self._sink = principal, scope, liability_sink
        self._runner = Runner()
        tools = list(map(instantiated, tools))  # A kit may create the graph that a source reads.
        host, resources = (
            Host(self.name, clock or SystemClock(), tracer_provider, meter_provider),
            ExitStack(),
        )
        models = AgentModels(
            site,
            llm,
            Configuration(llm_config, self.name),
            max_context_tokens,
            resources,
            host.clock,
            tracer_provider,
        )
        policy = Policy(tool_call_filter, confirm_keywords, tool_timeout_ms)
        self._parts = parts = Parts(host, models, policy, resources)
        add_parts(parts, self._runner, providers or Providers(), directory)
        conversations, events = parts[Conversations], parts[EventBus]
        if memory:
            memory.check(site)
            memory.apply(conversations, site)
            conversations.is_by_keyword = True
        parts[Sources].declare(knowledge, site, is_keyword=True)
        bind(self, roles, parts)
        offered = ModelTools(self._accountable(parts.actions.values()), policy)
        chat = models.chat and Chat(
            models.chat,
            parts.prompt,
            parts.chat,
            offered,
            conversations,
            events,
            max_turns,
            parallel_tool_calls,
        )
        self._service = Service(parts, offered, chat, confirm)
        self._service.guard_direct_calls(parts.actions.values())
        self.add_tools(*tools)
        self._lifecycle = parts[LifecycleManager]
        self._lifecycle.on_start(offered.toolbox)
        parts[Coordinator].serve = self._service.serve
        parts[Memberships].join(events, parts[Coordinator], resources)
        self._runner.run_sync(self._lifecycle.enter(AgentState.CREATED))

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
            caller: On whose behalf the calls are made; by default the agent's own,
                or within another call that call's caller.
            conversation: Which of the caller's conversations the question belongs to.
            on_text: A function, plain or async, that is given the model's text as it arrives.

        Raises:
            ApprovalRequiredError: The turn has paused for an approval. See `resume`.
        """
        return self._runner.run_sync(
            self._service.serve(caller, self._service.ask, question, conversation, on_text)
        )

    async def achat(
        self,
        question: str,
        *,
        caller: Caller | None = None,
        conversation: str = "",
        on_text: OnText | None = None,
    ) -> Answer:
        """Do what `chat` does, without blocking the event loop."""
        return await self._runner.run_async(
            self._service.serve(caller, self._service.ask, question, conversation, on_text)
        )

    def astream(
        self, question: str, *, caller: Caller | None = None, conversation: str = ""
    ) -> AsyncGenerator[StreamEvent, None]:
        """Do what `achat` does, and yield the text, the tool calls and the answer or the pause.

        Closing the iterator before its end cancels the turn.
        """
        ask = partial(self._service.serve, caller, self._service.ask, question, conversation)
        return events_of(lambda on_text, observer: self._runner.run_async(ask(on_text, observer)))

    def resume(
        self, approval_id: str, *, caller: Caller | None = None, on_text: OnText | None = None
    ) -> Answer:
        """Carry out a request that a person has decided on, and return the model's answer.

        An approved call runs, and the model is told of a rejected one. A turn that was paused goes
        on. If your code made the request, no model is asked, and the answer is the call's result.

        Args:
            approval_id: The id of the request.
            caller: The caller whose request it is, with the roles and permissions that it has now.
            on_text: A function, plain or async, that is given the model's text as it arrives.

        Raises:
            ApprovalRequiredError: The turn still waits for this approval, or now for another.
            ArgumentError: The request is not this caller's, or has already been resumed.
        """
        return self._runner.run_sync(
            self._service.serve(caller, self._service.resume, approval_id, on_text)
        )

    async def aresume(
        self, approval_id: str, *, caller: Caller | None = None, on_text: OnText | None = None
    ) -> Answer:
        """Do what `resume` does, without blocking the event loop."""
        return await self._runner.run_async(
            self._service.serve(caller, self._service.resume, approval_id, on_text)
        )

    def execute_action(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        caller: Caller | None = None,
        conversation: str | None = None,
    ) -> Any:
        """Run an action through all of its guards, and return its result or raise its error.

        Args:
            name: The name of the action's method.
            arguments: The arguments, under the names that the model would use.
            caller: On whose behalf the call is made; by default the agent's own,
                or within another call that call's caller.
            conversation: The conversation whose states and approvals apply to the call.
        """
        return self._runner.run_sync(
            self._service.serve(caller, self._service.execute, name, arguments, conversation)
        )

    async def aexecute_action(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        caller: Caller | None = None,
        conversation: str | None = None,
    ) -> Any:
        """Do what `execute_action` does, without blocking the event loop."""
        return await self._runner.run_async(
            self._service.serve(caller, self._service.execute, name, arguments, conversation)
        )

    def pursue(self, goal: str = "", *, caller: Caller | None = None) -> list[str]:
        """Perform actions until a `@Goal` holds, and return their names.

        Args:
            goal: The name of the goal. By default every goal is pursued, in order of priority.
            caller: On whose behalf the actions are performed; by default the agent's own,
                or within another call that call's caller.
        """
        return self._runner.run_sync(self._service.serve(caller, self._service.pursue, goal))

    async def apursue(self, goal: str = "", *, caller: Caller | None = None) -> list[str]:
        """Do what `pursue` does, without blocking the event loop."""
        return await self._runner.run_async(self._service.serve(caller, self._service.pursue, goal))

    def emit(self, event: str, /, **details: Any) -> None:
        """Call the handlers of an event of your own."""
        self._runner.run_sync(self._service.emit(event, details))

    async def aemit(self, event: str, /, **details: Any) -> None:
        """Do what `emit` does, without blocking the event loop."""
        await self._runner.run_async(self._service.emit(event, details))

    def negotiate(self, group: str) -> Deal | None:
        """Bargain with the members of a group, and return the best deal, or None."""
        return self._parts[Coordinator].negotiate(group)

    def propose(self, group: str, proposal: str) -> Tally:
        """Have the members of a group vote on a proposal, and return the result."""
        return self._runner.run_sync(self._parts[Coordinator].propose(group, proposal))

    async def apropose(self, group: str, proposal: str) -> Tally:
        """Do what `propose` does, without blocking the event loop."""
        return await self._runner.run_async(self._parts[Coordinator].propose(group, proposal))

    def forget(self, caller: Caller | None = None, *, conversation: str | None = None) -> None:
        """Delete what the agent remembers of a caller, with its requests and stored calls.

        Args:
            caller: The caller; by default the agent itself.
            conversation: The one conversation to delete. By default all the caller's are deleted.
        """
        self._runner.run_sync(self._service.forget(caller, conversation))

    async def aforget(
        self, caller: Caller | None = None, *, conversation: str | None = None
    ) -> None:
        """Do what `forget` does, without blocking the event loop."""
        await self._runner.run_async(self._service.forget(caller, conversation))

    def add_tools(self, *tools: object) -> None:
        """Offer more tools to the model, from its next request on."""
        bound = tools_of(tools, self._parts.policy.confirm_keywords)
        self._service.tools.add(self._accountable(bound))
        self._service.guard_direct_calls(bound)

    def as_step(self, action: str = "", *, input_key: str = "question") -> Callable[..., Any]:
        """Return an action, or else the whole agent, as a function for `workflows.Agent`.

        Args:
            action: The name of the action, whose arguments the workflow reads from its scope.
            input_key: For the whole agent, the key of the scope that holds the question.
        """
        if action:
            return action_step(self._service.action(action), self.execute_action)
        return chat_step(self.name, self._parts.prompt.summary(), input_key, self.chat)

    def check_quality(self) -> dict[str, float]:
        """Return each metric's mean score so far, or raise if a `@QualityGate` is not met."""
        return self._parts[Scores].check()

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
        return Approvals(self._parts.host.store)

    @property
    def conversations(self) -> ConversationReader:
        """The stored conversations, to list and to read."""
        initial = self._parts[StateMachines].initial
        return ConversationReader(self._parts[Conversations], initial, self._service.origin_for)

    @property
    def knowledge(self) -> KnowledgeBase:
        """The agent's knowledge sources, to search or to add to."""
        return KnowledgeBase(self._parts[Sources], self._runner, self._parts.host.clock)

    @property
    def identity(self) -> Identity:
        """The key that signs for the agent. Without a `DIDSpec`, each agent has a new one."""
        return self._parts[Keyring].identity

    @property
    def descriptor(self) -> AgentDescriptor:
        """The class, prompt, tools and model that identify the agent."""
        tools = (each.name for each in self._service.tools.functions if each.tool)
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
        return self._lifecycle.state

    def start(self) -> None:
        """Run the starting hooks and connect to servers. The first chat or action does this too."""
        self._runner.run_sync(self._lifecycle.start())

    async def astart(self) -> None:
        """Do what `start` does. The agent's coroutines then run on the current event loop."""
        if self.state is AgentState.CREATED:
            self._runner.adopted_loop = asyncio.get_running_loop()
        await self._runner.run_async(self._lifecycle.start())

    def stop(self) -> None:
        """Wait for the calls in progress, run the stopping hooks, and close every connection."""
        try:
            self._runner.run_sync(self._lifecycle.stop())
        finally:
            self._runner.close()

    async def astop(self) -> None:
        """Do what `stop` does, without blocking the event loop."""
        try:
            await self._runner.run_async(self._lifecycle.stop())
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
                enforce(self._scope, action, self._parts.host.clock)
            if self._sink is not None:
                record_calls(action, self._sink, lambda: self.principal, self._parts.host.clock)
        return actions
