"""Keep requests within a number of tokens."""

from dataclasses import dataclass, replace
from typing import Any

from annotated_agents.core.errors import LimitError
from annotated_agents.core.values import as_text
from annotated_agents.models.messages import Listener, Message, Model, Request, Usage

_BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class ContextLimit:
    """A model that is sent only the newest exchanges that fit, each one whole."""

    model: Model
    max_tokens: int

    async def __call__(self, request: Request, listener: Listener | None) -> Message:
        """Return the assistant's next message."""
        used, first = _tokens(request.system, *request.tools), None
        for index in reversed(range(len(request.messages))):
            message = request.messages[index]
            used += _message_tokens(message)
            if message.role == "user":
                if used > self.max_tokens:
                    break
                first = index
        if first is None:
            raise LimitError(
                f"the prompt, the tools and the current question need about {used} tokens, "
                f"and max_context_tokens is {self.max_tokens}"
            )
        return await self.model(replace(request, messages=request.messages[first:]), listener)


def estimate_usage(request: Request, reply: Message) -> Usage:
    """Estimate the tokens of a model call from the size of its text."""
    sent = _tokens(request.system, *request.tools) + sum(map(_message_tokens, request.messages))
    return Usage(sent, _message_tokens(reply))


def _message_tokens(message: Message) -> int:
    return 1 + _tokens(message.content, *message.tool_calls)


def _tokens(*parts: Any) -> int:
    size = sum(len(as_text(part).encode(errors="replace")) for part in parts)
    return size // _BYTES_PER_TOKEN
