"""Anthropic's Messages API.

The SDK sends the request and splits the stream. It does not validate replies, so this module does.
"""

from collections.abc import AsyncIterable, Callable, Mapping
from itertools import groupby
from typing import Any

from pydantic import BaseModel

from annotated_agents.core.errors import ServiceError
from annotated_agents.core.extras import import_extra
from annotated_agents.core.http import tls_context
from annotated_agents.core.values import as_data, valid_unicode
from annotated_agents.models.messages import Message, Request, ToolCall, Usage, parse_arguments
from annotated_agents.models.provider_api import require_complete, sending_only

_THINKING = ("thinking", "redacted_thinking")
_DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


class _Usage(BaseModel):
    input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int | None = None

    def total(self) -> Usage:
        sent = (self.input_tokens, self.cache_creation_input_tokens, self.cache_read_input_tokens)
        return Usage(sum(each or 0 for each in sent), self.output_tokens or 0)


class _Reply(BaseModel):
    content: list[dict[str, Any]]
    stop_reason: str
    usage: _Usage | None = None


class _Text(BaseModel):
    text: str


class _ToolUse(BaseModel):
    id: str = ""
    name: str
    input: dict[str, Any] | str


class AnthropicAPI:
    """Translates requests and replies to and from the `anthropic` SDK."""

    def __init__(self, *, is_other_server: bool, **options: Any) -> None:
        self._sdk = sdk = import_extra("anthropic", "anthropic")
        own_headers = {"X-Api-Key": options["api_key"], "anthropic-version": "2023-06-01"}
        hooks = {"request": [sending_only(own_headers)]} if is_other_server else {}
        http_client = sdk.DefaultAsyncHttpxClient(event_hooks=hooks, verify=tls_context())
        self.client = sdk.AsyncAnthropic(http_client=http_client, **options)

    async def complete(self, request: Request, model: str, sampling: Mapping[str, Any]) -> Message:
        """Return the next message, which is streamed if the request has `on_text`."""
        answer = await self.client.post(
            "/v1/messages",
            body=valid_unicode({"model": model, **_body(request), **sampling}),
            cast_to=object,
            stream=bool(request.on_text),
            stream_cls=self._sdk.AsyncStream[object],
        )
        if request.on_text:
            async with answer as events:
                answer = await _collect(events, request.on_text)
        return _message(_Reply.model_validate(answer))


def _body(request: Request) -> dict[str, Any]:
    # All the results of one batch of calls must be in the one user turn that follows it.
    turns = groupby(request.messages, key=lambda message: message.role == "assistant")
    body: dict[str, Any] = {
        "messages": [
            {
                "role": "assistant" if is_assistant else "user",
                "content": [block for message in messages for block in _blocks(message)],
            }
            for is_assistant, messages in turns
        ]
    }
    if request.system:
        body["system"] = request.system
    if request.tools:
        body["tools"] = [
            {"name": each.name, "description": each.description, "input_schema": each.parameters}
            for each in request.tools
        ]
    if request.on_text:
        body["stream"] = True
    return body


def _blocks(message: Message) -> list[dict[str, Any]]:
    if message.role == "tool":
        result = {"type": "tool_result", "tool_use_id": message.tool_call_id}
        return [{**result, "content": _result_content(message), "is_error": message.is_error}]
    uses = [
        {
            "type": "tool_use",
            "id": call.id,
            "name": call.name,
            "input": {} if isinstance(call.arguments, str) else as_data(call.arguments),
        }
        for call in message.tool_calls
    ]
    if received := (message.provider_data or {}).get("anthropic"):
        remaining = iter(uses)
        return [next(remaining) if each["type"] == "tool_use" else each for each in received]
    if message.content.strip():
        return [{"type": "text", "text": message.content}, *uses]
    return uses or [{"type": "text", "text": "(nothing)"}]  # The API refuses an empty turn.


def _result_content(message: Message) -> Any:
    images = [
        {
            "type": "image",
            "source": {"type": "base64", "media_type": each.media_type, "data": each.data},
        }
        for each in message.attachments
        if each.is_image
    ]
    return [{"type": "text", "text": message.content}, *images] if images else message.content


def _message(reply: _Reply) -> Message:
    blocks = reply.content
    text = "".join(_Text.model_validate(each).text for each in blocks if each["type"] == "text")
    usage = reply.usage.total() if reply.usage else None
    require_complete(Message("assistant", text, usage=usage, finish_reason=reply.stop_reason))
    uses = [_ToolUse.model_validate(each) for each in blocks if each["type"] == "tool_use"]
    # Thinking blocks must go back unchanged and in their places. An empty text may not go back.
    has_thinking = any(each["type"] in _THINKING for each in blocks)
    kept = [each for each in blocks if each["type"] != "text" or each["text"].strip()]
    return Message(
        "assistant",
        text,
        tuple(ToolCall(use.name, use.input, use.id) for use in uses),
        provider_data={"anthropic": kept} if has_thinking else None,
        usage=usage,
        finish_reason=reply.stop_reason,
    )


async def _collect(events: AsyncIterable[Any], on_text: Callable[[str], None]) -> dict[str, Any]:
    """Return the message that a stream's events describe."""
    blocks: dict[int, dict[str, Any]] = {}
    usage: dict[str, Any] = {}
    stop_reason, has_stopped = None, False
    async for event in events:
        match event["type"]:
            case "message_start":
                usage |= event["message"].get("usage") or {}
            case "content_block_start":
                blocks[event["index"]] = dict(event["content_block"])
            case "content_block_delta" if key := _DELTA_FIELDS.get(event["delta"]["type"]):
                block, piece = blocks[event["index"]], event["delta"][key]
                block[key] = (block.get(key) or "") + piece
                if key == "text" and piece:
                    on_text(piece)
            case "message_delta":
                stop_reason = event["delta"].get("stop_reason") or stop_reason
                usage |= {name: count for name, count in event.get("usage", {}).items() if count}
            case "message_stop":
                has_stopped = True
    if not has_stopped:
        raise ServiceError("the stream ended before the answer did")
    for block in blocks.values():
        if text := block.pop("partial_json", ""):
            block["input"] = parse_arguments(text)
    return {"content": list(blocks.values()), "stop_reason": stop_reason, "usage": usage or None}
