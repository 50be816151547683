"""What the two provider APIs have in common."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Protocol

import httpx2

from annotated_agents.core.errors import IncompleteAnswerError
from annotated_agents.models.messages import Message, Request

_FINISHED = ("stop", "tool_calls", "function_call", "end_turn", "tool_use", "stop_sequence")
_END_OF_SEQUENCE = ("eos", "eos_token")  # Together and TGI say this for `stop`.
_CUT_OFF = "was cut off by the token limit"
_INCOMPLETE = {
    "length": _CUT_OFF,
    "model_length": _CUT_OFF,
    "max_tokens": _CUT_OFF,
    "model_context_window_exceeded": _CUT_OFF,
    "content_filter": "was withheld by a content filter",
    "refusal": "is a refusal",
    "pause_turn": "was paused by the provider",
    "schema_enforcement_failed": "did not match its schema",
    "error": "ended in an error",
}


class ProviderAPI(Protocol):
    """Translates requests and replies to and from one provider's SDK."""

    client: Any
    """The SDK's asynchronous client."""

    async def complete(self, request: Request, model: str, sampling: Mapping[str, Any]) -> Message:
        """Return the next message, which is streamed if the request has `on_text`."""


def require_complete(reply: Message) -> None:
    """Raise unless the model finished its answer, since half a tool call must never run."""
    if (reason := reply.finish_reason).lower() not in (*_FINISHED, *_END_OF_SEQUENCE):
        problem = _INCOMPLETE.get(reason, "is not known to be finished")
        error = IncompleteAnswerError(f"the model's answer {problem} ({reason or 'no reason'})")
        error.reason, error.text, error.usage = reason, reply.content, reply.usage
        raise error


def sending_only(headers: Mapping[str, str]) -> Callable[[httpx2.Request], Awaitable[None]]:
    """Return a request hook that drops every header but HTTP's own and the given ones.

    The SDKs add account identifiers and custom headers from the environment, and have no option
    to leave them out. Those are meant for the SDK's own provider, not for another server.
    """

    async def restrict(request: httpx2.Request) -> None:
        kept = {
            name: request.headers[name]
            for name in ("Host", "Content-Length")
            if name in request.headers
        }
        # Once a redirect to another host has removed the key, it stays removed.
        if "Authorization" in request.headers or "X-Api-Key" in request.headers:
            kept |= headers
        fixed = {"Content-Type": "application/json", "User-Agent": "annotated-agents"}
        request.headers = httpx2.Headers({**kept, **fixed, "Accept": "application/json"})

    return restrict
