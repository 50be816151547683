"""OpenAI's chat API, which Ollama, vLLM and llama.cpp speak too."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import httpx2

from annotated_agents.core.errors import ServiceError
from annotated_agents.core.extras import import_extra
from annotated_agents.core.values import as_text
from annotated_agents.models.messages import Message, Request, ToolCall, parse_arguments


class OpenAIAPI:
    """Translates to and from the `openai` SDK."""

    def __init__(self, **options: Any) -> None:
        sdk = import_extra("openai", "openai")
        self.client = sdk.OpenAI(**options)
        self.errors = (sdk.OpenAIError, httpx2.HTTPError, ServiceError)

    def complete(self, request: Request, model: str, sampling: Mapping[str, Any]) -> Message:
        """Return the next message, which is streamed if the request has `on_text`."""
        system = [{"role": "system", "content": request.system}] if request.system else []
        body = {"model": model, "messages": [*system, *map(_sent, request.messages)], **sampling}
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "function": {
                        "name": tool.name,
                        "description": tool.description,
                        "parameters": tool.parameters,
                    },
                }
                for tool in request.tools
            ]
        elif request.answer_schema and request.answer_schema.get("type") == "object":
            schema = {"name": "answer", "schema": request.answer_schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.on_text:
            with self.client.chat.completions.create(**body, stream=True) as chunks:
                return _gathered(chunks, request.on_text)
        completion = self.client.chat.completions.create(**body)
        if not getattr(completion, "choices", None):
            raise ServiceError("the answer is not a chat completion; check the endpoint")
        message = completion.choices[0].message
        calls = (
            ToolCall(each.function.name, parse_arguments(each.function.arguments), each.id)
            for each in message.tool_calls or ()
        )
        return Message("assistant", message.content or message.refusal or "", tuple(calls))


def _sent(message: Message) -> dict[str, Any]:
    sent: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.role == "tool":
        sent["tool_call_id"] = message.tool_call_id
    if message.tool_calls:
        sent["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": as_text(call.arguments)},
            }
            for call in message.tool_calls
        ]
    return sent


def _gathered(chunks: Iterable[Any], on_text: Callable[[str], None]) -> Message:
    text, is_finished = "", False
    parts: dict[int, list[str]] = {}
    for choice in (choice for chunk in chunks for choice in chunk.choices):
        is_finished = is_finished or bool(choice.finish_reason)
        if piece := choice.delta.content or choice.delta.refusal:
            text += piece
            on_text(piece)
        for call in choice.delta.tool_calls or ():
            part = parts.setdefault(call.index, ["", "", ""])
            part[0] = call.id or part[0]
            if call.function:
                part[1] += call.function.name or ""
                part[2] += call.function.arguments or ""
    if not is_finished:
        raise ServiceError("the stream ended before the answer did")
    calls = (ToolCall(name, parse_arguments(raw), id_) for id_, name, raw in parts.values())
    return Message("assistant", text, tuple(calls))
