"""OpenAI's chat completions API, which Ollama, vLLM and llama.cpp also serve.

The SDK sends the request and splits the stream. It does not validate replies, so this module does.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from pydantic import BaseModel, field_validator

from annotated_agents.core.errors import ServiceError
from annotated_agents.core.extras import import_extra
from annotated_agents.core.http import tls_context
from annotated_agents.core.values import as_text, valid_unicode
from annotated_agents.models.messages import Message, Request, ToolCall, Usage, parse_arguments
from annotated_agents.models.provider_api import require_complete, sending_only

_REASONING_TEXTS = ("reasoning_content", "reasoning")


class _Function(BaseModel):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _Call(BaseModel):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Any = None
    """Where Gemini puts the signature of its reasoning."""


class _Delta(BaseModel):
    """A whole message, or a streamed piece of one."""

    content: str | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[Any] | None = None

    @field_validator("content", mode="before")
    @classmethod
    def _text_of_chunks(cls, content: Any) -> Any:
        """Mistral sends a list of chunks when a model reasons, of which only some are text."""
        if not isinstance(content, list):
            return content
        return "".join(each["text"] for each in content if each["type"] == "text")


class _Choice(BaseModel):
    message: _Delta | None = None
    delta: _Delta | None = None
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None


class OpenAIAPI:
    """Translates requests and replies to and from the `openai` SDK."""

    def __init__(self, *, is_other_server: bool, **options: Any) -> None:
        self._sdk = sdk = import_extra("openai", "openai")
        own_headers = {"Authorization": f"Bearer {options['api_key']}"}
        hooks = {"request": [sending_only(own_headers)]} if is_other_server else {}
        http_client = sdk.DefaultAsyncHttpxClient(event_hooks=hooks, verify=tls_context())
        self.client = sdk.AsyncOpenAI(http_client=http_client, **options)

    async def complete(self, request: Request, model: str, sampling: Mapping[str, Any]) -> Message:
        """Return the next message, which is streamed if the request has `on_text`."""
        answer = await self.client.post(
            "/chat/completions",
            body=valid_unicode({"model": model, **_body(request), **sampling}),
            options={"security": {"bearer_auth": True}},
            cast_to=object,
            stream=bool(request.on_text),
            stream_cls=self._sdk.AsyncStream[object],
        )
        reply = _Reply()
        if not request.on_text:
            reply.add_whole(_Completion.model_validate(answer))
            return reply.message()
        async with answer as chunks:
            async for chunk in chunks:
                if piece := reply.add_chunk(_Completion.model_validate(chunk)):
                    request.on_text(piece)
        if not reply.finish_reason:
            raise ServiceError("the stream ended before the answer did")
        return reply.message()


def _body(request: Request) -> dict[str, Any]:
    system = [{"role": "system", "content": request.system}] if request.system else []
    body: dict[str, Any] = {"messages": [*system, *_messages(request.messages)]}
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
        body |= {"stream": True, "stream_options": {"include_usage": True}}
    return body


def _messages(messages: Sequence[Message]) -> Iterator[dict[str, Any]]:
    for _, group in groupby(messages, key=lambda message: message.role):
        run = list(group)
        yield from map(_message, run)
        # A tool's message can hold only text, so its images follow the whole batch of results.
        images = [
            {
                "type": "image_url",
                "image_url": {"url": f"data:{each.media_type};base64,{each.data}"},
            }
            for message in run
            for each in message.attachments
            if each.is_image
        ]
        if images:
            caption = {"type": "text", "text": "These are the images in the tool results above."}
            yield {"role": "user", "content": [caption, *images]}


def _message(message: Message) -> dict[str, Any]:
    returned = dict((message.provider_data or {}).get("openai", {}))
    signatures = returned.pop("extra_content", {})
    sent: dict[str, Any] = {"role": message.role, "content": message.content, **returned}
    if message.role == "tool":
        sent["tool_call_id"] = message.tool_call_id
    for position, call in enumerate(message.tool_calls):
        function = {"name": call.name, "arguments": as_text(call.arguments)}
        entry = {"id": call.id, "type": "function", "function": function}
        if str(position) in signatures:
            entry["extra_content"] = signatures[str(position)]
        sent.setdefault("tool_calls", []).append(entry)
    return sent


class _PartialCall:
    def __init__(self, index: int | None) -> None:
        self.index = index
        self.id = self.name = self.arguments = ""
        self.extra_content: Any = None

    def add(self, part: _Call) -> None:
        function = part.function or _Function()
        self.id = part.id or self.id
        if function.name and function.name != self.name:  # Some servers repeat the whole name.
            self.name += function.name
        self.arguments += "" if function.arguments is None else as_text(function.arguments)
        self.extra_content = part.extra_content or self.extra_content

    def is_continued_by(self, part: _Call) -> bool:
        """Servers may leave out the index or the id, or give every call the same one."""
        if part.id and self.id and part.id != self.id:
            return False
        if not (part.function and part.function.name and self.name):
            return True
        if part.index is None and not part.id:
            return False
        has_all_arguments = self.arguments and not isinstance(parse_arguments(self.arguments), str)
        return not (has_all_arguments and part.function.arguments)


class _Reply:
    """Collects a reply from one completion, or from the chunks of a stream."""

    def __init__(self) -> None:
        self.finish_reason = ""
        self._text: list[str] = []
        self._refusal = ""
        self._calls: list[_PartialCall] = []
        self._reasoning: dict[str, Any] = {}
        self._usage: Usage | None = None

    def add_whole(self, completion: _Completion) -> None:
        if not completion.choices or (message := completion.choices[0].message) is None:
            raise ServiceError("the answer is not a chat completion; check the endpoint")
        self._add(completion, message, is_streamed=False)
        for part in message.tool_calls or ():
            self._calls.append(_PartialCall(None))
            self._calls[-1].add(part)

    def add_chunk(self, chunk: _Completion) -> str:
        """Add a chunk, and return its text. Some chunks carry only usage or filter results."""
        delta = (chunk.choices[0].delta if chunk.choices else None) or _Delta()
        self._add(chunk, delta, is_streamed=True)
        for part in delta.tool_calls or ():
            self._call_for(part).add(part)
        return delta.content or ""

    def message(self) -> Message:
        text = "".join(self._text)
        said, reason = (self._refusal, "refusal") if self._refusal else (text, self.finish_reason)
        require_complete(Message("assistant", said, usage=self._usage, finish_reason=reason))
        if not all(each.name for each in self._calls):
            raise ServiceError("the answer has a tool call that names no function")
        calls = [
            ToolCall(each.name, parse_arguments(each.arguments), each.id) for each in self._calls
        ]
        numbered = enumerate(each.extra_content for each in self._calls)
        if signatures := {str(position): each for position, each in numbered if each}:
            self._reasoning["extra_content"] = signatures
        return Message(
            "assistant",
            text,
            tuple(calls),
            provider_data={"openai": self._reasoning} if self._reasoning else None,
            usage=self._usage,
            finish_reason=self.finish_reason,
        )

    def _add(self, completion: _Completion, delta: _Delta, *, is_streamed: bool) -> None:
        if usage := completion.usage:
            self._usage = Usage(usage.prompt_tokens or 0, usage.completion_tokens or 0)
        if completion.choices:
            self.finish_reason = self.finish_reason or completion.choices[0].finish_reason or ""
        self._text.append(delta.content or "")
        self._refusal += delta.refusal or ""
        for key in _REASONING_TEXTS:
            if (piece := getattr(delta, key)) is not None:
                self._reasoning[key] = self._reasoning.get(key, "") + piece
        if delta.reasoning_details:
            blocks = self._reasoning.setdefault("reasoning_details", [])
            for part in delta.reasoning_details:
                if is_streamed and blocks and _continues(blocks[-1], part):
                    blocks[-1] = _joined(blocks[-1], part)
                else:
                    blocks.append(part)

    def _call_for(self, part: _Call) -> _PartialCall:
        if part.index is not None:
            candidates = [each for each in self._calls if each.index == part.index]
        else:
            candidates = [each for each in self._calls if part.id in (None, "", each.id)]
        if not candidates or not candidates[-1].is_continued_by(part):
            self._calls.append(_PartialCall(part.index))
            return self._calls[-1]
        return candidates[-1]


def _continues(block: Any, part: Any) -> bool:
    """OpenRouter streams one block of reasoning as fragments that have its type and its index."""
    if not (isinstance(block, dict) and isinstance(part, dict)) or block.get("signature"):
        return False
    is_same = all(block.get(key) == part.get(key) for key in ("type", "index"))
    return is_same and block.get("type") in ("reasoning.text", "reasoning.summary")


def _joined(block: dict[str, Any], part: dict[str, Any]) -> dict[str, Any]:
    joined = block | {key: each for key, each in part.items() if each is not None}
    for key in ("text", "summary"):
        if block.get(key) and key in part:
            joined[key] = block[key] + (part[key] or "")
    return joined
