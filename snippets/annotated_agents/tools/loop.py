"""The tool loop: call the model, and the tools that it asks for, until it answers."""

import asyncio
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from annotated_agents.core.errors import FormatError, LimitError, PauseError
from annotated_agents.core.execution import check_cancelled, gather, shielded
from annotated_agents.models.messages import Listener, Message, Model, Request, ToolCall, Usage
from annotated_agents.models.shapes import Shape
from annotated_agents.pipeline.journal import once
from annotated_agents.tools.toolbox import Execution, Toolbox

MAX_TURNS = 10


@dataclass(kw_only=True)
class ToolLoop:
    """The work of answering one question. Subclasses observe it through the hook methods."""

    model: Model
    toolbox: Toolbox = field(default_factory=Toolbox)
    shape: Shape | None = None
    """The shape of the answer. An answer that does not fit is sent back once, with the reason."""
    max_turns: int = MAX_TURNS
    listener: Listener | None = None
    is_parallel: bool = False
    messages: list[Message] = field(default_factory=list)
    """The model's messages and the tools' results. A resumed loop starts with some."""
    executions: list[Execution] = field(default_factory=list)
    waiting: list[Execution] = field(default_factory=list)
    """The calls that the loop has paused for."""
    usage: Usage = field(default_factory=Usage)

    async def run(self, request: Request) -> Any:
        """Return the answer's text or, with a shape, its value. Return None on a pause."""
        if self.shape:
            system = "\n\n".join(filter(None, (request.system, self.shape.instruction)))
            request = replace(request, system=system, answer_schema=self.shape.schema)
        await self._run_calls(unanswered_calls(self.messages))
        correction: list[Message] = []
        may_correct = True
        for _ in range(self.max_turns):
            if self.waiting:
                break
            messages = (*request.messages, *in_call_order(self.messages), *correction)
            tools = self.toolbox.offered()
            reply = await once(
                "reply", partial(self._ask, replace(request, messages=messages, tools=tools))
            )
            correction = []
            if reply.tool_calls:
                self.messages.append(_with_distinct_ids(reply))
                await self._run_calls(unanswered_calls(self.messages))
                continue
            try:
                value = self.shape.parse(reply.content) if self.shape else reply.content
            except FormatError as error:
                if not may_correct:
                    raise FormatError(f"the model's answer does not fit: {error}") from None
                may_correct = False
                correction = [reply, Message("user", f"That does not fit: {error}. Answer again.")]
            else:
                self.messages.append(reply)
                if self.listener and self.shape:
                    await self.listener(reply.content)
                return value
        if self.waiting:
            return None
        raise LimitError(f"the model had not answered after {self.max_turns} turns")

    async def execute(self, call: ToolCall) -> Execution:
        """Hook: make one of the model's calls. One that needs an approval pauses a run."""
        execution = await self.toolbox.execute(call)
        if isinstance(execution.error, PauseError):
            raise execution.error
        return execution

    async def after_call(self, execution: Execution) -> None:
        """Hook: a call has ended. This runs even if the loop is being cancelled."""

    async def after_batch(self, batch: Sequence[Execution]) -> None:
        """Hook: all the calls of one message have ended."""

    def must_wait(self, execution: Execution) -> bool:
        """Hook: return whether to pause the loop, and leave a refused call to be made again."""
        return False

    async def _ask(self, request: Request) -> Message:
        check_cancelled()
        has_streamed = False

        async def deliver(piece: str) -> None:
            nonlocal has_streamed
            has_streamed = True
            assert self.listener is not None
            await self.listener(piece)

        # An answer that must have a shape may be sent back, so it is shown only once it fits.
        listener = None if self.shape else self.listener
        reply = await self.model(request, deliver if listener else None)
        self.usage += reply.usage or Usage()
        if listener and reply.content and not has_streamed:
            await listener(reply.content)
        return reply

    async def _run_calls(self, calls: Sequence[ToolCall]) -> None:
        if not calls:
            return
        first = len(self.executions)
        if self.is_parallel and len(calls) > 1:
            futures = await gather(partial(self._run_call, each) for each in calls)
            order = [each.id for each in calls]
            self.executions[first:] = sorted(
                self.executions[first:], key=lambda each: order.index(each.call.id)
            )
            self.waiting.sort(key=lambda each: order.index(each.call.id))
            for future in futures:
                future.result()
        else:
            for each in calls:
                if not self.waiting:
                    await self._run_call(each)
        await self.after_batch(self.executions[first:])

    async def _run_call(self, call: ToolCall) -> None:
        check_cancelled()
        execution = await self.execute(call)
        error = execution.error
        if self.must_wait(execution):
            self.waiting.append(execution)
            return
        if execution.has_begun or not isinstance(error, asyncio.CancelledError):
            self.executions.append(execution)
            self.messages.append(execution.message)
            await shielded(partial(self.after_call, execution))
        if error is not None and not isinstance(error, Exception):
            raise error


async def ask(model: Model, question: str, *, system: str = "", shape: Shape | None = None) -> Any:
    """Return the model's answer to one question, with no tools."""
    request = Request((Message("user", question),), system)
    return await ToolLoop(model=model, shape=shape).run(request)


def unanswered_calls(messages: Sequence[Message]) -> list[ToolCall]:
    """Return the calls in the model's last message that have no result yet."""
    answered = set()
    for message in reversed(messages):
        if message.role != "tool":
            return [each for each in message.tool_calls if each.id not in answered]
        answered.add(message.tool_call_id)
    return []


def in_call_order(messages: Sequence[Message]) -> list[Message]:
    """Return messages in which each batch of results is in the order of its calls."""
    ranked, batch, positions = [], 0, {}
    for message in messages:
        if message.role != "tool":
            batch += 1
            positions = {call.id: position for position, call in enumerate(message.tool_calls)}
        rank = positions.get(message.tool_call_id, 0) if message.role == "tool" else -1
        ranked.append((batch, rank, message))
    return [entry[-1] for entry in sorted(ranked, key=lambda entry: entry[:2])]


def _with_distinct_ids(reply: Message) -> Message:
    """Some servers give calls no id, or the same one, and then results could not be matched."""
    calls: list[ToolCall] = []
    for call in reply.tool_calls:
        is_distinct = call.id and all(call.id != earlier.id for earlier in calls)
        calls.append(call if is_distinct else replace(call, id=f"call_{uuid.uuid4().hex[:24]}"))
    return replace(reply, tool_calls=tuple(calls))
