"""The agent."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any, Self

from opentelemetry.metrics import MeterProvider
from opentelemetry.trace import TracerProvider

from annotated_agents.core.annotation import Site, only, suggestion
from annotated_agents.core.calling import offload
from annotated_agents.core.clock import Clock, SystemClock
from annotated_agents.core.errors import AgentError, ArgumentError
from annotated_agents.core.hints import check_arguments
from annotated_agents.models.configuration import LLMConfig
from annotated_agents.models.llm_spec import LLMSpec
from annotated_agents.models.messages import LLM, Message, Request, ToolCall
from annotated_agents.retrieval.providers import Providers
from annotated_agents.roles.accountability.authority import AuthorityScope, enforce
from annotated_agents.roles.accountability.did import Identity
from annotated_agents.roles.accountability.liability import LiabilityRecorder, LiabilitySink
from annotated_agents.roles.accountability.principal import (
    AgentDescriptor,
    LocalIdentityProvider,
    Principal,
)
from annotated_agents.roles.builder import bind
from annotated_agents.roles.coordination.consensus import Tally
from annotated_agents.roles.coordination.coordination import Coordinator
from annotated_agents.roles.coordination.groups import Directory
from annotated_agents.roles.coordination.negotiation import Deal
from annotated_agents.roles.correctness.goal import Goals
from annotated_agents.roles.knowledge.base import KnowledgeBase, Sources
from annotated_agents.roles.knowledge.knowledge import Knowledge
from annotated_agents.roles.lifecycle.events import EventBus
from annotated_agents.roles.lifecycle.hooks import AgentState, LifecycleManager
from annotated_agents.roles.memory.conversations import Conversations
from annotated_agents.roles.memory.memory import MemorySpec
from annotated_agents.roles.model_tools import toolbox_for
from annotated_agents.roles.observability.evaluation import Scores
from annotated_agents.roles.observability.telemetry import Telemetry
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.call import Call, Caller
from annotated_agents.roles.pipeline.models import AgentModels
from annotated_agents.roles.safety.approval import Approvals
from annotated_agents.roles.specs.agent_spec import AgentSpec
from annotated_agents.roles.specs.role_spec import Role
from annotated_agents.tools.loop import MAX_TURNS, run_tool_loop
from annotated_agents.tools.tool import tools_of
from annotated_agents.tools.toolbox import Execution, Policy, ToolCallFilter


class Agent:
    """A model with roles and tools. Building one binds, and so checks, every annotation.

    A keyword beats the annotation that says the same thing.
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
        self._principal = principal
        self._max_turns = max_turns
        resources = ExitStack()
        self._assembly = assembly = Assembly(
            self,
            self.name,
            list(roles),
            AgentModels(site, self.name, llm, llm_config or {}, max_context_tokens, resources),
            Policy(tool_call_filter, confirm, confirm_keywords, tool_timeout_ms),
            clock or SystemClock(),
            resources,
            [providers, directory, Telemetry(tracer_provider, meter_provider)],
        )
        self._life = LifecycleManager.of(assembly)
        self._events = EventBus.of(assembly)
        self._conversations = Conversations.of(assembly)
        self._ledger = LiabilityRecorder(liability_sink, lambda: self.principal, assembly.clock)
        self._tools = list(tools_of(tools))
        if memory:
            memory.check(site)
            memory.apply(assembly, site)
            self._conversations.is_by_keyword = True
        Sources.of(assembly).declare(knowledge, site, is_keyword=True)
        bind(assembly)
        self._tools = enforce(scope, assembly, self._tools) if scope else self._tools
        for action in assembly.actions.values():
            self._ledger.watch(action)
            assembly.pipelines[action.name] = action.pipeline()
        toolbox_for(self._itself, assembly, self._tools, with_servers=False)
        self._life.on(
            AgentState.STARTING, partial(toolbox_for, self._itself, assembly, self._tools)
        )
        self._life.enter(AgentState.CREATED)

    def chat(
        self,
        question: str,
        *,
        caller: Caller | None = None,
        on_text: Callable[[str], None] | None = None,
    ) -> str:
        """Return the model's answer, after whatever actions and tools it calls."""
        assembly, caller = self._assembly, caller or self._itself
        if (llm := assembly.models.chat) is None:
            raise AgentError(f"{self.name} has no model to chat with; pass `llm`")
        self.start()
        self._events.publish("run_start", question=question)
        asked = Message("user", question)
        paragraphs = (assembly.system_prompt(), *(brief(question) for brief in assembly.briefings))
        messages = (*self._conversations.recall(caller.id, question), asked)
        answer = run_tool_loop(
            llm,
            Request(messages, "\n\n".join(filter(None, paragraphs)), on_text=on_text),
            toolbox_for(caller, assembly, self._tools),
            shape=assembly.answer_shape,
            max_turns=self._max_turns,
            after_batch=partial(self._record, caller),
        )
        self._conversations.append(caller.id, [asked, *answer.messages])
        text = assembly.format_answer(answer.value)
        self._events.publish("run_end", answer=text)
        return text

    async def achat(
        self,
        question: str,
        *,
        caller: Caller | None = None,
        on_text: Callable[[str], None] | None = None,
    ) -> str:
        """`chat`, without blocking the event loop. `async def` actions run on that loop."""
        return await offload(partial(self.chat, question, caller=caller, on_text=on_text))

    def execute_action(
        self, name: str, arguments: Mapping[str, Any] | None = None, *, caller: Caller | None = None
    ) -> Any:
        """Run an action through all of its stages, as if the model had called it."""
        pipelines = self._assembly.pipelines
        if name not in pipelines:
            raise ArgumentError(f"{self.name} has no action `{name}`{suggestion(name, pipelines)}")
        self._life.start()
        return pipelines[name](Call(name, arguments or {}, caller or self._itself))

    def pursue(self, goal: str = "", *, caller: Caller | None = None) -> list[str]:
        """Perform actions until a `@Goal` holds, or all of them do. Return the actions' names."""
        perform = partial(self.execute_action, caller=caller)
        return self._assembly.provide(Goals).pursue(goal, perform)

    def emit(self, event: str, /, **details: Any) -> None:
        """Call the handlers of an event."""
        self._events.publish(event, **details)

    def negotiate(self, group: str) -> Deal | None:
        """Bargain with the members of a group. Return the best deal, if one is struck."""
        return Coordinator.of(self._assembly).negotiate(group)

    def propose(self, group: str, proposal: str) -> Tally:
        """Put a proposal to the vote in a group."""
        return Coordinator.of(self._assembly).propose(group, proposal)

    def check_quality(self) -> dict[str, float]:
        """Return each metric's mean so far, or raise if a `@QualityGate` is not met."""
        return self._assembly.provide(Scores).check()

    def forget(self, caller: Caller | None = None) -> None:
        """Delete the conversation with a caller."""
        self._conversations.forget((caller or self._itself).id)

    @property
    def approvals(self) -> Approvals:
        """The calls that wait for a person."""
        return Approvals.of(self._assembly)

    @property
    def knowledge(self) -> KnowledgeBase:
        """The sources that the agent draws on."""
        return KnowledgeBase(Sources.of(self._assembly))

    @property
    def identity(self) -> Identity:
        """The key that signs for the agent: that of its `DIDSpec`, or else a fresh one."""
        return self._assembly.provide(Identity)

    @property
    def descriptor(self) -> AgentDescriptor:
        """What the agent is made of."""
        names = (*self._assembly.actions, *(tool.spec.name for tool in self._tools))
        return AgentDescriptor(
            agent_class=f"{type(self).__module__}.{type(self).__qualname__}",
            system_prompt=self._assembly.system_prompt(),
            tool_names=names,
            model=self._assembly.models.model_name,
        )

    @cached_property
    def principal(self) -> Principal:
        """Who answers for what the agent does: the one that it was given, or a local one."""
        return self._principal or LocalIdentityProvider(self.identity).issue(self.descriptor)

    @property
    def state(self) -> AgentState:
        """Where the agent is in its life."""
        return self._life.state

    def start(self) -> None:
        """Connect to servers and run the hooks. The first chat or action does so too."""
        self._life.start()

    def stop(self) -> None:
        """Stop the agent for good, and close what it holds open."""
        self._life.stop()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self.stop()

    def _record(self, caller: Caller, batch: list[Execution]) -> None:
        """Actions record themselves, in their pipeline; tools have none."""
        tools = {tool.spec.name for tool in self._tools}
        for each in batch:
            self._events.publish("tool_call", tool=each.call.name, is_error=bool(each.error))
            if each.call.name in tools:
                self._ledger.record_tool(each, caller)
