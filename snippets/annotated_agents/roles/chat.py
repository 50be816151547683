"""Answer a question, or resume a paused turn, and remember what ran however the turn ends."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from annotated_agents.core.errors import ArgumentError
from annotated_agents.core.execution import invoke, shielded
from annotated_agents.guards.approval import ApprovalRequiredError
from annotated_agents.models.messages import Message, Model, Request, ToolCall, Usage
from annotated_agents.pipeline.call import Caller, report_overrun
from annotated_agents.roles.binding.chat_settings import ChatSettings
from annotated_agents.roles.binding.prompt import SystemPrompt
from annotated_agents.roles.lifecycle.events import EventBus
from annotated_agents.roles.memory.conversations import Conversations
from annotated_agents.roles.model_tools import ModelTools
from annotated_agents.store.turns import ConversationKey
from annotated_agents.tools.loop import ToolLoop, in_call_order, unanswered_calls
from annotated_agents.tools.toolbox import Execution

OnText = Callable[[str], Any]

_PAUSED = "This call has not run. The turn is paused until a person decides on an approval."
_NOT_MADE = "This call has not run, because the turn was interrupted before it."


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
        self, question: str, caller: Caller, conversation: str, on_text: OnText | None
    ) -> Answer:
        """Answer a new question."""
        if check := self.settings.check_question:
            question = check(question)
        await self.events.publish("run_start", question=question)
        turn = self._turn(question, caller, conversation)
        try:
            return await self._finish(turn, on_text)
        except BaseException:
            if turn.row is not None:
                await turn.suspend(turn.approvals)
            raise

    async def resume(self, approval_id: str, caller: Caller, on_text: OnText | None) -> Answer:
        """Go on with the turn that an approval paused."""
        memory = self.conversations
        if not (found := await memory.database.run(memory.store.claim, caller.id, approval_id)):
            raise ArgumentError(
                f"the caller `{caller.id}` has no turn that is paused for `{approval_id}`; a turn "
                "pauses only with @ApprovalRequired(pause=True), and is finished only once"
            )
        key, row, (asked, *messages) = found
        turn = self._turn(asked.content, caller, key.conversation)
        turn.row = row
        turn.messages = [each for each in messages if not _is_placeholder(each)]
        turn.usage = sum((each.usage for each in messages if each.usage), Usage())
        try:
            return await self._finish(turn, on_text)
        except BaseException:
            if not turn.is_answered:
                await turn.suspend(turn.approvals or [approval_id])
            raise

    def _turn(self, question: str, caller: Caller, conversation: str) -> "_Turn":
        return _Turn(
            chat=self,
            asked=Message("user", question),
            model=self.model,
            shape=self.settings.answer_shape,
            max_turns=self.max_turns,
            is_parallel=self.is_parallel,
            caller=caller,
            conversation=conversation,
        )

    async def _finish(self, turn: "_Turn", on_text: OnText | None) -> Answer:
        question, check = turn.asked.content, self.settings.check_answer
        # A guardrail can judge only a whole answer, so nothing may be shown before it has.
        turn.listener = partial(invoke, on_text) if on_text and not check else None
        turn.toolbox = await self.tools.toolbox()
        system = await self.prompt.for_question(question)
        earlier = await self.conversations.recall(turn.key, question, turn.row)
        value = await turn.run(Request((*earlier, turn.asked), system))
        for execution in turn.waiting:
            assert execution.error is not None
            raise execution.error
        reply = turn.messages.pop()
        text = self.settings.format_answer(value)
        if check and (checked := check(text)) != text:
            text, reply = checked, replace(reply, content=checked, provider_data=None)
        turn.messages.append(reply)
        turn.is_answered = True
        await shielded(turn.save)
        if on_text and check and text:
            await invoke(on_text, text)
        await self.events.publish("run_end", answer=text)
        answer = Answer(text)
        answer.messages = tuple(in_call_order(turn.messages))
        answer.tool_calls = tuple(call for each in answer.messages for call in each.tool_calls)
        answer.usage = turn.usage
        return answer


@dataclass(kw_only=True)
class _Turn(ToolLoop):
    """Saves its exchange before and after each call, so that even a kill loses no effect."""

    chat: Chat
    asked: Message
    row: int | None = None
    is_answered: bool = False
    _saving: threading.Lock = field(default_factory=threading.Lock)

    @property
    def key(self) -> ConversationKey:
        return ConversationKey(self.caller.id, self.conversation)

    @property
    def approvals(self) -> list[str]:
        errors = (each.error for each in self.waiting)
        return [each.approval.id for each in errors if isinstance(each, ApprovalRequiredError)]

    def must_wait(self, execution: Execution) -> bool:
        # If the method had begun, it was a call of its own that needed approval.
        error = execution.error
        return (
            isinstance(error, ApprovalRequiredError)
            and error.pauses_chat
            and not execution.has_begun
        )

    async def before_batch(self) -> None:
        await shielded(self.save)

    async def after_call(self, execution: Execution) -> None:
        await self.save()
        report_overrun(execution.progress, partial(self._note_late_end, execution.message))
        is_error = execution.error is not None
        await self.chat.events.publish("tool_call", tool=execution.call.name, is_error=is_error)

    async def after_batch(self, batch: Sequence[Execution]) -> None:
        self.toolbox = self.chat.tools.latest

    async def save(self, waits_for: Collection[str] = ()) -> None:
        await self.chat.conversations.database.run(self._write, waits_for)

    async def suspend(self, waits_for: Collection[str]) -> None:
        """Save a turn that has paused or failed, and say which of its calls have not run."""
        self.messages += [
            Message(
                "tool", _PAUSED if waits_for else _NOT_MADE, tool_call_id=call.id, is_error=True
            )
            for call in unanswered_calls(self.messages)
        ]
        await shielded(partial(self.save, waits_for))

    def _write(self, waits_for: Collection[str] = ()) -> None:
        with self._saving:
            exchange = [self.asked, *self.messages]
            self.row = self.chat.conversations.store.save(self.key, self.row, exchange, waits_for)

    def _note_late_end(self, told: Message, _result: Any, error: BaseException | None) -> None:
        ending = "succeeded" if error is None else f"failed with {type(error).__name__}"
        text = f"This call ran past its time limit, and then {ending}."
        for position, message in enumerate(self.messages):
            if message is told:
                self.messages[position] = replace(told, content=text, is_error=error is not None)
        self._write()


def _is_placeholder(message: Message) -> bool:
    return message.is_error and message.content == _PAUSED
