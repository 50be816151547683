"""What is sent to a model and what comes back, whoever provides it."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """A function as the model is told of it."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON Schema."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    """The model asking for a function."""

    name: str
    arguments: Mapping[str, Any] | str
    """Text only where the model sent something other than a JSON object."""
    id: str = ""


@dataclass(frozen=True, slots=True)
class Message:
    """One turn of a conversation."""

    role: Literal["user", "assistant", "tool"]
    content: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""
    """For a tool's result, the call that it answers."""
    is_error: bool = False


@dataclass(frozen=True, slots=True)
class Request:
    """Everything that one model call is given."""

    messages: tuple[Message, ...]
    system: str = ""
    tools: tuple[ToolSpec, ...] = ()
    temperature: float | None = None
    """Overrides the client's own."""
    answer_schema: Mapping[str, Any] | None = None
    """The JSON Schema that the system prompt asks for, for a server that can enforce it."""
    on_text: Callable[[str], None] | None = None
    """A client that streams calls this with each piece of the answer."""


class LLM(Protocol):
    """A model client."""

    def complete(self, request: Request) -> Message:
        """Return the assistant's next message."""


def parse_arguments(text: str) -> Mapping[str, Any] | str:
    """Return the arguments of a tool call, or the text if it is not a JSON object."""
    try:
        arguments = json.loads(text or "{}")
    except ValueError:
        return text
    return arguments if isinstance(arguments, dict) else text
