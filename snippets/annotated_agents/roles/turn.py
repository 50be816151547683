"""The tool loop of one turn, which saves itself around each call so that a kill loses nothing."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from annotated_agents.core.errors import ArgumentError, InDoubtError
from annotated_agents.guards.approval import ApprovalRequiredError, SpentError, rejection_of
from annotated_agents.guards.guardrails import OutputCheck
from annotated_agents.models.messages import Message, Request, ToolCall
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, report_overrun
from annotated_agents.pipeline.origin import Origin
from annotated_agents.pipeline.reports import INTERRUPTED
from annotated_agents.roles.lifecycle.events import EventBus
from annotated_agents.roles.model_tools import ModelTools
from annotated_agents.roles.streaming import Observer, StreamEvent
from annotated_agents.store.calls import ENDED, StoredCall
from annotated_agents.store.turns import Turn
from annotated_agents.tools.loop import ToolLoop
from annotated_agents.tools.toolbox import Execution, refused


def call_for(row: StoredCall, actions: Mapping[str, Action], origin: Origin) -> tuple[Action, Call]:
    """Return the action of a stored call, and the call that carries it out."""
    if row.action not in actions:
        raise ArgumentError(f"{origin.host.name} no longer has the action `{row.action}`")
    if row.arguments is None:  # Format 2 stored only the arguments that it showed.
        return actions[row.action], Call(row.action, row.shown["arguments"], origin, resumed=row.id)
    arguments = origin.host.store.codec.read(row.arguments, row.id)
    return actions[row.action], Call(row.action, arguments, origin, None, row.id, is_validated=True)


@dataclass(kw_only=True)
class TurnLoop(ToolLoop):
    """Answers one question, or goes on with a turn that was paused or that failed."""

    turn: Turn
    origin: Origin
    holder: str
    """The name under which this worker holds the conversation."""
    tools: ModelTools
    events: EventBus
    checks: Sequence[OutputCheck] = ()
    observer: Observer | None = None
    _saving: threading.Lock = field(default_factory=threading.Lock)

    async def save(self, *, as_latest: bool = False) -> None:
        """Store the turn as it is now."""
        await self.origin.host.store.run(self._write, as_latest)

    async def execute(self, call: ToolCall) -> Execution:
        """Make a call, unless the stored turn shows that it has been made before."""
        turn = self.turn
        if self.observer:
            shown = self.toolbox.mask_of(call.name).data(call.arguments)
            self.observer(StreamEvent("tool_call", tool_call=replace(call, arguments=shown)))
        if call.id in turn.started:
            told = Message("tool", INTERRUPTED, tool_call_id=call.id, is_error=True)
            return Execution(call, told, error=InDoubtError(INTERRUPTED))
        if call.id in turn.waits:  # Its row in the table of calls says how far it gets.
            return await self._carry_out(call, turn.waits[call.id])
        turn.started.append(call.id)
        try:
            await self.save()
        except BaseException:
            turn.started.remove(call.id)
            raise
        execution = await self.toolbox.execute(call)
        if not execution.has_begun:
            turn.started.remove(call.id)
        return execution

    def must_wait(self, execution: Execution) -> bool:
        """Pause for an approval that asks for that, and tie it to the call."""
        error, call_id = execution.error, execution.call.id
        # If the method had begun, it was a call of its own that needed approval.
        if not isinstance(error, ApprovalRequiredError) or execution.has_begun:
            return False
        if not (error.pauses_chat or call_id in self.turn.waits):
            return False
        self.turn.waits[call_id] = error.approval.id
        if error.approval.id not in self.turn.approvals:
            self.turn.approvals.append(error.approval.id)
        return True

    async def after_call(self, execution: Execution) -> None:
        """Store the result."""
        turn, call = self.turn, execution.call
        with self._saving:
            turn.waits.pop(call.id, None)
            if call.id in turn.started:
                turn.started.remove(call.id)
        await self.save()
        report_overrun(execution.progress, partial(self._note_late_end, execution.message))
        if self.observer:
            shown = replace(call, arguments=execution.mask.data(call.arguments))
            is_error = execution.error is not None
            self.observer(StreamEvent("tool_result", tool_call=shown, is_error=is_error))
        await self.events.publish("tool_call", tool=call.name, is_error=execution.error is not None)

    async def after_batch(self, batch: Sequence[Execution]) -> None:
        """Offer any tools that have been added."""
        self.toolbox = self.tools.latest

    async def _ask(self, request: Request) -> Message:
        self.turn.draft = ""
        reply = await super()._ask(request)
        if not reply.tool_calls:
            return reply
        self.turn.draft, text = "", reply.content
        for check in self.checks:  # Text beside a call is stored and returned, as an answer is.
            text = check.text(text)
        return reply if text == reply.content else with_text(reply, text)

    async def _carry_out(self, asked: ToolCall, approval: str) -> Execution:
        while row := await self.origin.host.store.when_idle(approval):
            if row.state == "rejected":
                return refused(asked, rejection_of(row))
            if row.state in ENDED:
                text, is_error, *_ = row.report or (INTERRUPTED, True)
                told = Message("tool", text, tool_call_id=asked.id, is_error=is_error)
                return Execution(asked, told, error=InDoubtError(text) if is_error else None)
            if row.state == "expired" or (row.arguments is None and row.turn):
                # The model's own arguments are all that is left, and may need a new request.
                execution = await self.toolbox.execute(asked, row.id)
            else:
                stored = call_for(row, self.tools.by_name, self.origin)
                execution = await self.toolbox.carry_out(asked, *stored)
            if execution.has_begun or not isinstance(execution.error, SpentError):
                return execution
        return refused(asked, ArgumentError("the request for approval has been forgotten"))

    def _write(self, as_latest: bool) -> None:
        with self._saving:
            turn = self.turn
            turn.messages[1:] = self.messages
            self.origin.host.store.turns.save(
                self.origin.key, turn, self.holder, as_latest=as_latest
            )

    def _note_late_end(self, told: Message, _result: Any, error: BaseException | None) -> None:
        ending = "succeeded" if error is None else f"failed with {type(error).__name__}"
        text = f"This call ran past its time limit, and then {ending}."
        late = replace(told, content=text, is_error=error is not None)
        with self._saving:
            for position, message in enumerate(self.messages):
                if message is told:
                    self.messages[position] = late
            self.origin.host.store.turns.amend(self.turn.id, told, late)


def with_text(reply: Message, text: str) -> Message:
    """Return a reply with other text. Anthropic's blocks hold a copy of it, which is dropped."""
    data = dict(reply.provider_data or {}) if reply.tool_calls else {}
    if "anthropic" in data:
        data["anthropic"] = [each for each in data["anthropic"] if each["type"] != "text"]
    return replace(reply, content=text, provider_data=data or None)
