"""What is sent to a model and what comes back, in a form that is the same for every provider."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """A function, as it is described to the model."""

    name: str
    """The name that the model calls the function by."""
    description: str
    """What the function is for."""
    parameters: Mapping[str, Any]
    """The JSON Schema of the function's arguments."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    """The model's request to call a function."""

    name: str
    """The name of the function."""
    arguments: Mapping[str, Any] | str
    """The arguments by name, or the raw text if the model did not send a JSON object."""
    id: str = ""
    """The identifier that pairs the call with its result."""


@dataclass(frozen=True, slots=True)
class Usage:
    """The tokens that one or more model calls used. Two of these can be added."""

    input_tokens: int = 0
    """The tokens that were sent, including those that the provider had cached."""
    output_tokens: int = 0
    """The tokens that were generated, including reasoning."""

    @property
    def total_tokens(self) -> int:
        """The input and output tokens together."""
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens
        )


@dataclass(frozen=True, slots=True)
class Attachment:
    """An image, a sound or a file in a tool's result."""

    media_type: str
    """The kind of content, such as `image/png`."""
    data: str
    """The content, in base64."""

    @property
    def is_image(self) -> bool:
        """Whether it is in one of the image formats that the providers accept."""
        return self.media_type in ("image/png", "image/jpeg", "image/gif", "image/webp")


@dataclass(frozen=True, slots=True)
class Message:
    """One message of a conversation."""

    role: Literal["user", "assistant", "tool"]
    """Who the message is from."""
    content: str = ""
    """The text."""
    tool_calls: tuple[ToolCall, ...] = ()
    """The functions that the assistant asks to call."""
    tool_call_id: str = ""
    """For a tool's result, the call that it answers."""
    is_error: bool = False
    """For a tool's result, whether the call failed."""
    attachments: tuple[Attachment, ...] = ()
    """For a tool's result, what it holds in addition to text."""
    provider_data: Mapping[str, Any] | None = field(default=None, repr=False)
    """Reasoning and signatures that must go back to the provider unchanged, by API name."""
    usage: Usage | None = field(default=None, compare=False, repr=False)
    """For the assistant's message, the tokens that it took, if the provider reported them."""
    finish_reason: str = field(default="", compare=False, repr=False)
    """For the assistant's message, the provider's name for why it ended."""


@dataclass(frozen=True, slots=True)
class Request:
    """Everything that one model call is given."""

    messages: tuple[Message, ...]
    """The conversation so far."""
    system: str = ""
    """The system prompt."""
    tools: tuple[ToolSpec, ...] = ()
    """The functions that the model may call."""
    temperature: float | None = None
    """Overrides the client's temperature."""
    answer_schema: Mapping[str, Any] | None = None
    """The JSON Schema that the system prompt asks for, for a server that can enforce it."""
    on_text: Callable[[str], None] | None = None
    """A client that streams calls this with each piece of the answer."""


class LLM(Protocol):
    """A model client. Its `complete` may be a plain method or `async def`."""

    def complete(self, request: Request) -> Message | Awaitable[Message]:
        """Return the assistant's next message."""


Listener = Callable[[str], Awaitable[Any]]
"""The runtime's coroutine function that delivers a piece of an answer to the user."""

Model = Callable[[Request, Listener | None], Awaitable[Message]]
"""A model as the runtime calls it, whichever kind of client is behind it."""


def parse_arguments(text: str) -> Mapping[str, Any] | str:
    """Return the arguments of a tool call, or the text if it is not a JSON object."""
    try:
        arguments = json.loads(text or "{}")
    except (ValueError, RecursionError):
        return text
    return arguments if isinstance(arguments, dict) else text
