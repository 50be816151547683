"""A model that follows a script."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from annotated_agents.models.messages import Message, Request, ToolCall

Reply = str | ToolCall | Sequence[ToolCall] | Exception


def call(tool: str, /, **arguments: Any) -> ToolCall:
    """Return a step of a script at which the model calls a tool."""
    return ToolCall(tool, arguments)


class ScriptedLLM:
    """A model for tests, which gives its replies in order and keeps each request in `requests`.

    A reply is text, a tool call, a list of calls, an exception to raise, or a function from the
    request to one of those.
    """

    def __init__(self, *replies: Reply | Callable[[Request], Reply]) -> None:
        self.requests: list[Request] = []
        self._replies = replies
        self._lock = threading.Lock()

    def complete(self, request: Request) -> Message:
        """Return the next reply."""
        with self._lock:
            turn = len(self.requests)
            self.requests.append(request)
        if turn >= len(self._replies):
            raise AssertionError(
                f"the script has {len(self._replies)} replies, and one more was asked for"
            )
        step = self._replies[turn]
        reply = step(request) if callable(step) else step
        if isinstance(reply, Exception):
            raise reply
        return as_message(reply, turn)


def as_message(reply: str | ToolCall | Sequence[ToolCall], turn: int) -> Message:
    """Return a step of a script as the assistant's message."""
    if isinstance(reply, str):
        return Message("assistant", reply)
    calls = [reply] if isinstance(reply, ToolCall) else reply
    numbered = (replace(each, id=each.id or f"call_{turn}_{n}") for n, each in enumerate(calls))
    return Message("assistant", tool_calls=tuple(numbered))
