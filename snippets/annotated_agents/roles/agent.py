"""The agent."""

from collections.abc import Mapping, Sequence
from types import TracebackType
from typing import Any, Self, TypeVar

from annotated_agents.core.clock import Clock, SystemClock
from annotated_agents.core.errors import AgentError, ArgumentError
from annotated_agents.models.messages import LLM, Message, Request, ToolSpec
from annotated_agents.roles.binder import bind
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.call import Call, Caller
from annotated_agents.roles.specs.role_spec import Role
from annotated_agents.tools.loop import converse
from annotated_agents.tools.tool import tools_of
from annotated_agents.tools.toolbox import Function, Toolbox

_Service = TypeVar("_Service")


class Agent:
    """A model with roles and tools. Building one binds, and so checks, every annotation."""

    def __init__(
        self,
        *,
        name: str = "",
        llm: LLM | None = None,
        roles: Sequence[Role] = (),
        tools: Sequence[object] = (),
        services: Sequence[object] = (),
        clock: Clock | None = None,
    ) -> None:
        self.name = name or type(self).__name__
        self._assembly = Assembly(self.name, llm, clock or SystemClock(), roles, list(services))
        self._self = Caller(self.name)
        self._is_running = False
        self._tools = [function for source in tools for function in tools_of(source)]
        bind(self._assembly, self)
        self._toolbox(self._self)  # A repeated name fails now, not at the first chat.

    def chat(self, question: str, *, caller: Caller | None = None) -> str:
        """Return the model's answer, after whatever actions and tools it calls."""
        assembly = self._assembly
        if assembly.llm is None:
            raise AgentError(f"{self.name} has no model to chat with; pass `llm`")
        self.start()
        assembly.publish("run_start", question=question)
        asked = Message("user", question)
        paragraphs = (*assembly.prompt, *(brief(question) for brief in assembly.briefings))
        system = "\n\n".join(filter(None, paragraphs))
        request = Request((*assembly.conversation.recall(question), asked), system)
        added = converse(assembly.llm, request, self._toolbox(caller or self._self))
        assembly.conversation.append([asked, *added])
        assembly.publish("run_end", answer=added[-1].content)
        return added[-1].content

    def execute_action(
        self, name: str, arguments: Mapping[str, Any] | None = None, *, caller: Caller | None = None
    ) -> Any:
        """Run an action through all of its stages, as if the model had called it."""
        if name not in self._assembly.pipelines:
            raise ArgumentError(f"{self.name} has no action `{name}`")
        self.start()
        return self._assembly.pipelines[name](Call(name, arguments or {}, caller or self._self))

    def service(self, kind: type[_Service]) -> _Service:
        """Return the object of a class that the agent was given, or that an annotation made."""
        service = self._assembly.find(kind)
        if service is None:
            raise AgentError(f"{self.name} has no {kind.__name__}")
        return service

    def start(self) -> None:
        """Start the agent. Its first chat or action does so too."""
        if not self._is_running:
            self._is_running = True
            self._assembly.publish("start")

    def stop(self) -> None:
        """Stop the agent, and close what it holds open."""
        with self._assembly.resources:
            if self._is_running:
                self._is_running = False
                self._assembly.publish("stop")

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.stop()

    def _toolbox(self, caller: Caller) -> Toolbox:
        actions = (self._function(action, caller) for action in self._assembly.actions.values())
        return Toolbox([*actions, *self._tools])

    def _function(self, action: Action, caller: Caller) -> Function:
        pipeline = self._assembly.pipelines[action.name]
        return Function(
            ToolSpec(action.name, action.description, action.parameters.schema),
            str(action.site),
            lambda arguments: pipeline(Call(action.name, arguments, caller, from_model=True)),
            lambda: not action.is_hidden and all(gate(caller) for gate in action.gates),
        )
