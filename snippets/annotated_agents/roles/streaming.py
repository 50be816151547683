"""A turn as a stream of events."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from annotated_agents.guards.approval import ApprovalRequiredError
from annotated_agents.guards.approvals import Approval
from annotated_agents.models.messages import ToolCall


@dataclass(frozen=True)
class StreamEvent:
    """Something that happens during a turn. The last event is an `answer` or a `pause`."""

    kind: Literal["text", "tool_call", "tool_result", "pause", "answer"]
    """What has happened."""
    text: str = ""
    """For `text`, a piece of what the model writes. For `answer`, the whole `Answer`."""
    tool_call: ToolCall | None = None
    """For `tool_call` and `tool_result`, the model's call, with its secrets hidden."""
    is_error: bool = False
    """For `tool_result`, whether the call failed or was refused."""
    approval: Approval | None = None
    """For `pause`, the request that the turn waits for."""


Observer = Callable[[StreamEvent], None]
"""Is told of each event. It may be called from any thread, and must not block."""


async def events_of(
    answer: Callable[[Callable[[str], Any], Observer], Coroutine[Any, Any, str]],
) -> AsyncGenerator[StreamEvent, None]:
    """Yield the events of a turn, and cancel the turn if the reader leaves before its end.

    Args:
        answer: Runs the turn. It is given the function for pieces of text, and the observer.
    """
    loop, events = asyncio.get_running_loop(), asyncio.Queue[StreamEvent | None]()

    def observe(event: StreamEvent | None) -> None:
        loop.call_soon_threadsafe(events.put_nowait, event)

    async def on_text(piece: str) -> None:
        observe(StreamEvent("text", piece))

    turn = asyncio.create_task(answer(on_text, observe))
    turn.add_done_callback(lambda _task: observe(None))
    try:
        while event := await events.get():
            yield event
        try:
            last = StreamEvent("answer", turn.result())
        except ApprovalRequiredError as waiting:
            last = StreamEvent("pause", approval=waiting.approval)
        yield last
    finally:
        turn.cancel()
        await asyncio.wait([turn])  # What has run is recorded before the reader goes on.
        with suppress(asyncio.CancelledError):
            turn.exception()
