"""A scripted model behind the HTTP APIs of OpenAI and Anthropic, for the real SDKs to call."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from annotated_agents.core.values import as_json, as_text
from annotated_agents.models.context_limit import estimate_usage
from annotated_agents.models.messages import (
    Message,
    Request,
    ToolCall,
    ToolSpec,
    Usage,
    parse_arguments,
)
from annotated_agents.testing.scripted import Reply, as_message
from annotated_agents.testing.web_server import Received, Response, WebServer

_EVENT_STREAM = {"Content-Type": "text/event-stream"}


class ModelServer(WebServer):
    """A scripted model that serves the APIs of OpenAI and Anthropic on loopback, inside `with`.

    It reports token usage as an estimate from the size of the text.

    Args:
        *replies: The replies, in order. Each is what `ScriptedLLM` takes, or a `Response`.
    """

    def __init__(self, *replies: Reply | Response | Callable[[Request], Reply | Response]) -> None:
        super().__init__(self._reply)
        self._replies = enumerate(replies)

    def _reply(self, request: Received) -> Any:
        turn, reply = next(self._replies, (0, Response("the script has ended", 500)))
        asked = _request(request.body)
        if callable(reply):
            try:
                reply = reply(asked)
            except Exception as error:
                reply = error
        if isinstance(reply, Exception):
            return Response({"error": {"message": str(reply)}}, 500)
        if isinstance(reply, Response):
            return reply
        message, model = as_message(reply, turn), request.body["model"]
        message = replace(message, usage=estimate_usage(asked, message))
        is_anthropic = request.path.endswith("/messages")
        if not request.body.get("stream"):
            return (_anthropic if is_anthropic else _openai)(message, model)
        events = (_anthropic_events if is_anthropic else _openai_events)(message, model)
        return Response("".join(events), headers=_EVENT_STREAM)


def _request(body: Mapping[str, Any]) -> Request:
    """Return a request of either API as `ScriptedLLM` would have been given it."""
    turns = body.get("messages", ())
    system = [each["content"] for each in turns if each["role"] == "system"]
    functions = (each.get("function", each) for each in body.get("tools", ()))
    return Request(
        tuple(each for turn in turns if turn["role"] != "system" for each in _messages(turn)),
        body.get("system") or "".join(system),
        tuple(
            ToolSpec(
                each["name"], each["description"], each.get("parameters") or each["input_schema"]
            )
            for each in functions
        ),
        body.get("temperature"),
        body.get("response_format", {}).get("json_schema", {}).get("schema"),
    )


def _messages(turn: Mapping[str, Any]) -> Iterator[Message]:
    content = turn.get("content") or ""
    blocks: Any = [{"type": "text", "text": content}] if isinstance(content, str) else content
    calls = [
        ToolCall(
            each["function"]["name"], parse_arguments(each["function"]["arguments"]), each["id"]
        )
        for each in turn.get("tool_calls", ())
    ]
    for block in blocks:
        if block["type"] == "tool_use":
            calls.append(ToolCall(block["name"], block["input"], block["id"]))
        elif block["type"] == "tool_result":
            text, call_id = as_text(block["content"]), block["tool_use_id"]
            yield Message("tool", text, tool_call_id=call_id, is_error=block["is_error"])
    texts = [block["text"] for block in blocks if block["type"] == "text"]
    if texts or calls:
        yield Message(turn["role"], "".join(texts), tuple(calls), turn.get("tool_call_id", ""))


def _counts(message: Message, sent: str, received: str) -> dict[str, int]:
    usage = message.usage or Usage()
    return {sent: usage.input_tokens, received: usage.output_tokens}


def _pieces(text: str) -> list[str]:
    return re.findall(r"\s*[^\s:]+:?|[\s:]+", text)


def _openai(message: Message, model: str) -> dict[str, Any]:
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": as_text(call.arguments)},
        }
        for call in message.tool_calls
    ]
    sent = {"role": "assistant", "content": message.content or None, "tool_calls": calls or None}
    choice = {"index": 0, "message": sent, "finish_reason": "tool_calls" if calls else "stop"}
    usage = _counts(message, "prompt_tokens", "completion_tokens")
    return {
        "id": "1",
        "object": "chat.completion",
        "model": model,
        "choices": [choice],
        "usage": usage,
    }


def _openai_events(message: Message, model: str) -> Iterator[str]:
    def chunk(delta: dict[str, Any], finish_reason: str | None = None) -> str:
        choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
        return f"data: {as_json({'id': '1', 'model': model, 'choices': choices})}\n\n"

    yield from (chunk({"content": piece}) for piece in _pieces(message.content))
    for index, call in enumerate(message.tool_calls):
        head = {"index": index, "id": call.id, "type": "function", "function": {"name": call.name}}
        yield chunk({"tool_calls": [head]})
        for piece in _pieces(as_text(call.arguments)):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield chunk({}, "tool_calls" if message.tool_calls else "stop")
    yield f"data: {as_json(_openai(message, model) | {'choices': []})}\n\n"
    yield "data: [DONE]\n\n"


def _anthropic(message: Message, model: str) -> dict[str, Any]:
    uses = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        for call in message.tool_calls
    ]
    return {
        "id": "1",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": uses or [{"type": "text", "text": message.content}],
        "stop_reason": "tool_use" if uses else "end_turn",
        "usage": _counts(message, "input_tokens", "output_tokens"),
    }


def _anthropic_events(message: Message, model: str) -> Iterator[str]:
    def event(kind: str, **data: Any) -> str:
        return f"event: {kind}\ndata: {as_json({'type': kind, **data})}\n\n"

    whole = _anthropic(message, model)
    yield event("message_start", message={**whole, "content": [], "stop_reason": None})
    for index, block in enumerate(whole["content"]):
        is_text = block["type"] == "text"
        empty: dict[str, Any] = {"text": ""} if is_text else {"input": {}}
        yield event("content_block_start", index=index, content_block=block | empty)
        kind, key = ("text_delta", "text") if is_text else ("input_json_delta", "partial_json")
        for piece in _pieces(as_text(block["text" if is_text else "input"])):
            yield event("content_block_delta", index=index, delta={"type": kind, key: piece})
        yield event("content_block_stop", index=index)
    yield event("message_delta", delta={"stop_reason": whole["stop_reason"]}, usage=whole["usage"])
    yield event("message_stop")
