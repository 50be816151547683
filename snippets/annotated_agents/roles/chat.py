"""Answer a question, or resume a paused turn, and remember what ran however the turn ends."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from annotated_agents.core.errors import ArgumentError, IncompleteAnswerError, InDoubtError
from annotated_agents.core.execution import invoke
from annotated_agents.guards.approval import ApprovalRequiredError
from annotated_agents.guards.approvals import approval_of
from annotated_agents.models.messages import Message, Model, Request, ToolCall, Usage
from annotated_agents.pipeline.origin import Origin, acting_from, origins
from annotated_agents.roles.binding.chat_settings import ChatSettings
from annotated_agents.roles.binding.prompt import SystemPrompt
from annotated_agents.roles.lifecycle.events import EventBus
from annotated_agents.roles.memory.conversations import Conversations
from annotated_agents.roles.model_tools import ModelTools
from annotated_agents.roles.streaming import Observer
from annotated_agents.roles.turn import TurnLoop, with_text
from annotated_agents.store.calls import StoredCall
from annotated_agents.store.turns import Turn
from annotated_agents.tools.loop import in_call_order

OnText = Callable[[str], Any]

_DECIDED = "(A person has now decided on the request to call `{}`.)"


class Answer(str):
    """The text of an agent's answer, with a record of the turn that led to it."""

    usage: Usage = Usage()
    """The tokens that the turn's model calls used, as far as the provider reported them."""
    tool_calls: tuple[ToolCall, ...] = ()
    """The actions and tools that the model called, in order."""
    messages: tuple[Message, ...] = ()
    """The model's messages and the result of each call, ending with the answer."""


@dataclass
class Chat:
    """The conversational side of an agent."""

    model: Model
    prompt: SystemPrompt
    settings: ChatSettings
    tools: ModelTools
    conversations: Conversations
    events: EventBus
    max_turns: int
    is_parallel: bool

    async def ask(
        self, question: str, conversation: str, on_text: OnText | None, observer: Observer | None
    ) -> Answer:
        """Answer a new question, once the earlier ones in its conversation have been answered."""
        for check in self.settings.question_checks:
            question = check(question)
        origin = replace(origins.get(), conversation=conversation)
        async with origin.host.store.holding(origin.key) as holder:
            with acting_from(origin):
                await self.events.publish("run_start", question=question)
            return await self._run(
                Turn([Message("user", question)]), origin, holder, on_text, observer
            )

    async def resume(self, request: StoredCall, on_text: OnText | None) -> Answer:
        """Go on with the turn that waits for a request, or else carry it out in a new turn."""
        origin = replace(origins.get(), conversation=request.conversation)
        store = origin.host.store
        async with store.holding(origin.key) as holder:
            turn = await store.run(store.turns.waiting_for, origin.key, request.id)
            turn = turn or _turn_for(await resumable(request.id, origin))
            return await self._run(turn, origin, holder, on_text)

    async def finish(self, approval_id: str, on_text: OnText | None) -> Answer:
        """Return the answer of the turn that waited for a request, and resume it if it has none."""
        origin = origins.get()
        request, store = await request_of(approval_id, origin), origin.host.store
        key = replace(origin, conversation=request.conversation).key
        for turn in await store.run(store.turns.latest, key, None):
            if approval_id in turn.approvals and turn.state == "answered":
                return Answer(turn.messages[-1].content)
        return await self.resume(request, on_text)

    async def _run(
        self,
        turn: Turn,
        origin: Origin,
        holder: str,
        on_text: OnText | None,
        observer: Observer | None = None,
    ) -> Answer:
        is_resumed, turn.state = bool(turn.approvals), "running"
        origin = replace(origin, turn=turn.id)
        loop = TurnLoop(
            turn=turn,
            origin=origin,
            holder=holder,
            tools=self.tools,
            events=self.events,
            checks=self.settings.answer_checks,
            observer=observer,
            model=self.model,
            shape=self.settings.answer_shape,
            max_turns=self.max_turns,
            is_parallel=self.is_parallel,
            messages=turn.messages[1:],
            usage=sum((each.usage for each in turn.messages if each.usage), Usage()),
        )
        # A guardrail or a format can judge only a whole answer, so nothing is shown before that.
        is_held_back = bool(loop.checks or loop.shape)
        if on_text and not is_held_back:
            loop.listener = partial(_show, turn, on_text)
        with acting_from(origin):
            try:
                if is_resumed:
                    await loop.save(as_latest=True)
                text = await self._answer(loop)
            except BaseException:
                turn.state = "paused" if loop.waiting else "failed"
                if turn.position or turn.draft:
                    await loop.save()
                raise
            turn.state, turn.draft = "answered", ""
            await loop.save()
            if on_text and is_held_back and text:
                await invoke(on_text, text)
            await self.events.publish("run_end", answer=text)
        answer = Answer(text)
        answer.messages = tuple(in_call_order(loop.messages))
        answer.tool_calls = tuple(call for each in answer.messages for call in each.tool_calls)
        answer.usage = loop.usage
        return answer

    async def _answer(self, loop: TurnLoop) -> str:
        asked = loop.turn.messages[0]
        loop.toolbox = await self.tools.toolbox()
        system = await self.prompt.for_question(asked.content)
        earlier = await self.conversations.recall(
            loop.origin.key, asked.content, _open(loop.origin)
        )
        try:
            value = await loop.run(Request((*earlier, asked), system))
        except IncompleteAnswerError as error:
            for check in loop.checks:
                error.text = check.text(error.text)
            raise
        for execution in loop.waiting:
            assert execution.error is not None
            raise execution.error
        reply = loop.messages.pop()  # An answer that is refused is not stored.
        checked = text = self.settings.format_answer(value)
        for check in loop.checks:
            checked = check.result(checked)
        loop.messages.append(reply if checked == text else with_text(reply, checked))
        return checked


async def request_of(approval_id: str, origin: Origin) -> StoredCall:
    """Return a request for approval, once it has been decided, if it is the caller's own."""
    row = await origin.host.store.when_idle(str(approval_id))
    if row is None or row.caller != origin.stored_caller:
        raise ArgumentError(f"the caller `{origin.caller.id}` has no request `{approval_id}`")
    if row.state == "requested":
        raise ApprovalRequiredError(approval_of(row))
    return row


async def resumable(approval_id: str, origin: Origin) -> StoredCall:
    """Return a request that no turn waits for, if anything is left to do about it."""
    row = await request_of(approval_id, origin)
    if row.state == "expired":
        raise ArgumentError(f"the request `{row.id}` has expired")
    if row.state == "in_doubt":
        raise InDoubtError(f"the request `{row.id}` was begun, and may have taken effect")
    if not row.awaits_resume:
        raise ArgumentError(f"the request `{row.id}` has already been resumed or carried out")
    return row


def _turn_for(row: StoredCall) -> Turn:
    """The model went on without the call, so it is put to the model again in a turn of its own."""
    call = ToolCall(row.action, row.shown["arguments"], f"call_{uuid.uuid4().hex[:24]}")
    messages = [Message("user", _DECIDED.format(row.action)), Message("assistant", "", (call,))]
    return Turn(messages, waits={call.id: row.id}, approvals=[row.id])


def _open(origin: Origin | None) -> set[str]:
    """Return this turn, and the turns whose actions have led to it."""
    return {origin.turn or "", *_open(origin.outer)} if origin else set()


async def _show(turn: Turn, on_text: OnText, piece: str) -> None:
    turn.draft += piece
    await invoke(on_text, piece)
