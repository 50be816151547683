"""Anthropic's Messages API."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

import httpx2

from annotated_agents.core.errors import ServiceError
from annotated_agents.core.extras import import_extra
from annotated_agents.models.messages import Message, Request, ToolCall


class AnthropicAPI:
    """Translates to and from the `anthropic` SDK."""

    def __init__(self, **options: Any) -> None:
        sdk = import_extra("anthropic", "anthropic")
        self.client = sdk.Anthropic(**options)
        self.errors = (sdk.AnthropicError, httpx2.HTTPError, ServiceError)

    def complete(self, request: Request, model: str, sampling: Mapping[str, Any]) -> Message:
        """Return the next message, which is streamed if the request has `on_text`."""
        # The SDK has no argument for temperature or top_p, which only some models take.
        extra = dict(sampling)
        body = {"model": model, "max_tokens": extra.pop("max_tokens"), "extra_body": extra}
        # All the results of one batch of calls must be in the one user turn that follows it.
        turns = groupby(request.messages, key=lambda message: message.role == "assistant")
        body["messages"] = [
            {
                "role": "assistant" if is_assistant else "user",
                "content": [block for message in messages for block in _blocks(message)],
            }
            for is_assistant, messages in turns
        ]
        if request.system:
            body["system"] = request.system
        if request.tools:
            body["tools"] = [
                {
                    "name": each.name,
                    "description": each.description,
                    "input_schema": each.parameters,
                }
                for each in request.tools
            ]
        reply = (
            self._streamed(body, request)
            if request.on_text
            else self.client.messages.create(**body)
        )
        if not getattr(reply, "stop_reason", None):
            raise ServiceError("the answer is not a whole message; check the endpoint")
        text = "".join(block.text for block in reply.content if block.type == "text")
        uses = (block for block in reply.content if block.type == "tool_use")
        return Message(
            "assistant", text, tuple(ToolCall(use.name, use.input, use.id) for use in uses)
        )

    def _streamed(self, body: dict[str, Any], request: Request) -> Any:
        assert request.on_text is not None
        reply = None
        with self.client.messages.stream(**body) as stream:
            for event in stream:
                if event.type == "text":
                    request.on_text(event.text)
                elif event.type == "message_stop":
                    reply = event.message
        return reply


def _blocks(message: Message) -> list[dict[str, Any]]:
    if message.role == "tool":
        result = {"type": "tool_result", "tool_use_id": message.tool_call_id}
        return [{**result, "content": message.content, "is_error": message.is_error}]
    uses = [
        {
            "type": "tool_use",
            "id": call.id,
            "name": call.name,
            "input": {} if isinstance(call.arguments, str) else call.arguments,
        }
        for call in message.tool_calls
    ]
    if message.content.strip():
        return [{"type": "text", "text": message.content}, *uses]
    return uses or [{"type": "text", "text": "(nothing)"}]  # The API refuses an empty turn.
