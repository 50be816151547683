"""Keep requests within a number of tokens."""

from dataclasses import dataclass, replace
from typing import Any

from annotated_agents.core.errors import LimitError
from annotated_agents.core.values import as_text
from annotated_agents.models.messages import LLM, Message, Request

_BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class WithinBudget:
    """A model that is sent the newest exchanges that fit, each one whole."""

    llm: LLM
    max_tokens: int

    def complete(self, request: Request) -> Message:
        """Return the assistant's next message."""
        used, first = _tokens(request.system, *request.tools), None
        for index in reversed(range(len(request.messages))):
            message = request.messages[index]
            used += 1 + _tokens(message.content, *message.tool_calls)
            if message.role == "user":
                if used > self.max_tokens:
                    break
                first = index
        if first is None:
            raise LimitError(
                f"the prompt, the tools and the current question need about {used} tokens, "
                f"and max_context_tokens is {self.max_tokens}"
            )
        return self.llm.complete(replace(request, messages=request.messages[first:]))


def _tokens(*parts: Any) -> int:
    size = sum(len(as_text(part).encode(errors="replace")) for part in parts)
    return size // _BYTES_PER_TOKEN
