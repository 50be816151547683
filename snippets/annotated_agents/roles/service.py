"""What an agent does for each call, whether the call is synchronous or not."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from annotated_agents.core.annotation import suggestion
from annotated_agents.core.errors import AgentError, ArgumentError
from annotated_agents.core.execution import current_scope, invoke
from annotated_agents.guards.approval import rejection_of
from annotated_agents.models.messages import ToolCall
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call
from annotated_agents.pipeline.direct_calls import wrappers_of
from annotated_agents.pipeline.journal import journaled, next_slot
from annotated_agents.pipeline.origin import Caller, Origin, acting_from, new_origin, origins
from annotated_agents.pipeline.reports import report_of
from annotated_agents.roles.binding.parts import Parts
from annotated_agents.roles.chat import Answer, Chat, OnText, request_of, resumable
from annotated_agents.roles.correctness.goal import Goals
from annotated_agents.roles.lifecycle.events import EventBus
from annotated_agents.roles.lifecycle.hooks import LifecycleManager
from annotated_agents.roles.memory.conversations import Conversations
from annotated_agents.roles.model_tools import ModelTools
from annotated_agents.roles.streaming import Observer
from annotated_agents.roles.turn import call_for
from annotated_agents.store.calls import RUN

_Result = TypeVar("_Result")


@dataclass
class Service:
    """The running side of an agent, once its annotations are bound."""

    parts: Parts
    tools: ModelTools
    chat: Chat | None
    confirm: Callable[[ToolCall], Any] | None
    _guarded: dict[tuple[Any, int], Action] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._lifecycle = self.parts[LifecycleManager]

    def guard_direct_calls(self, actions: Iterable[Action]) -> None:
        """Have direct calls of the guarded ones among some actions go through their stages."""
        for action in actions:
            self._guarded.update(wrappers_of(action))

    def origin_for(self, caller: Caller | None) -> Origin:
        """Return the origin of a call of this agent."""
        return new_origin(self.parts.host, caller, self._guarded, self.confirm)

    async def serve(
        self, caller: Caller | None, work: Callable[..., Awaitable[_Result]], *arguments: Any
    ) -> _Result:
        """Do work on a caller's behalf. The agent starts first, and does not stop meanwhile."""
        lifecycle, scope, origin = self._lifecycle, current_scope(), self.origin_for(caller)
        lifecycle.calls.add(scope)
        try:
            if not lifecycle.is_open:
                await lifecycle.admit(is_nested=origin.outer is not None)
            token = origins.set(origin)
            try:
                return await work(*arguments)
            finally:
                origins.reset(token)
        finally:
            lifecycle.calls.discard(scope)

    def action(self, name: str) -> Action:
        """Return the action that has a name."""
        if (action := self.parts.actions.get(name)) is None:
            problem = f"has no action `{name}`{suggestion(name, self.parts.actions)}"
            raise ArgumentError(f"{self.parts.host.name} {problem}")
        return action

    def execute(
        self, name: str, arguments: Mapping[str, Any] | None = None, conversation: str | None = None
    ) -> Awaitable[Any]:
        """Run an action."""
        action, origin = self.action(name), origins.get()
        if conversation is not None:
            origin.conversation = _checked(conversation)
        return journaled(action.run, Call(name, arguments or {}, origin))

    async def ask(
        self,
        question: str,
        conversation: str,
        on_text: OnText | None,
        observer: Observer | None = None,
    ) -> Answer:
        """Answer a question. In a run that is resumed, go on with the turn that paused the run."""
        if (chat := self.chat) is None:
            raise AgentError(f"{self.parts.host.name} has no model to chat with; pass `llm`")
        ask = partial(chat.ask, question, _checked(conversation), on_text, observer)
        if (slot := next_slot(f"chat with {self.parts.host.name}")) is None:
            return await ask()
        answers: list[Answer] = []

        async def ask_or_resume(approval: str) -> str:
            answers.append(await (chat.finish(approval, on_text) if approval else ask()))
            return str(answers[0])

        text = await slot.apart(ask_or_resume)
        return answers[0] if answers else Answer(text)

    async def resume(self, approval_id: str, on_text: OnText | None) -> Answer:
        """Carry out a request that has been decided, in its conversation if it has one."""
        origin = origins.get()
        row = await request_of(approval_id, origin)
        if (row.waiting_turn or "").startswith(RUN):
            raise ArgumentError(f"a workflow or a plan waits for `{row.id}`; resume that instead")
        if self.chat and row.conversation is not None:
            return await self.chat.resume(row, on_text)
        if (row := await resumable(row.id, origin)).state == "rejected":
            raise rejection_of(row)
        if row.state != "approved":
            raise ArgumentError(f"the request `{row.id}` has already been carried out")
        with acting_from(origin := replace(origin, conversation=row.conversation)):
            action, call = call_for(row, self.tools.by_name, origin)
            text = report_of(action, call, await action.run(call), None)
            if on_text:
                await invoke(on_text, text)
        return Answer(text)

    async def pursue(self, goal: str) -> list[str]:
        """Perform actions until a goal holds."""
        return await self.parts[Goals].pursue(goal, self.execute)

    async def emit(self, event: str, details: Mapping[str, Any]) -> None:
        """Call the handlers of an event."""
        with acting_from(self.origin_for(None)):
            await self.parts[EventBus].publish(event, **details)

    async def forget(self, caller: Caller | None, conversation: str | None) -> None:
        """Delete what is stored of a caller."""
        stored, memory = self.origin_for(caller).stored_caller, self.parts[Conversations]
        await memory.store.run(memory.forget, stored, conversation)


def _checked(conversation: str) -> str:
    if not isinstance(conversation, str):
        raise ArgumentError(f"`conversation` must be text, not {type(conversation).__name__}")
    return conversation
