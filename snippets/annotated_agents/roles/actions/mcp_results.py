"""Turn the result of an MCP tool into text for the model, without losing any of its content."""

import json
from collections.abc import Sequence
from typing import Any

from annotated_agents.core.secrets import redact
from annotated_agents.core.values import as_json
from annotated_agents.models.messages import Attachment
from annotated_agents.tools.toolbox import RichText


def value_of(result: Any, secrets: Sequence[str]) -> Any:
    """Return a result as `RichText`, or as its structured content if it has nothing else."""
    parts = [_part(block) for block in result.content]
    texts = [text for text, _ in parts]
    structured = result.structured_content
    if not any(texts):
        return _redacted(structured, secrets)
    if structured is not None and not _repeats(structured, texts):
        texts.append(as_json(structured))
    value = RichText(redact("\n".join(texts), secrets))
    value.structured = _redacted(structured, secrets)
    value.attachments = tuple(attachment for _, attachment in parts if attachment)
    return value


def _part(block: Any) -> tuple[str, Attachment | None]:
    match block.type:
        case "text":
            return block.text, None
        case "image" | "audio":
            return f"[{block.type}: {block.mime_type}]", Attachment(block.mime_type, block.data)
        case "resource_link":
            return f"[resource {block.uri}: {block.description or block.name}]", None
        case "resource" if hasattr(block.resource, "text"):
            return f"[resource {block.resource.uri}]\n{block.resource.text}", None
        case "resource":
            media_type = block.resource.mime_type or "application/octet-stream"
            label = f"[resource {block.resource.uri}: {media_type}]"
            return label, Attachment(media_type, block.resource.blob)
    return f"[{block.type}]", None


def _repeats(structured: Any, texts: Sequence[str]) -> bool:
    """Servers usually send the same value twice. Python's wrap a bare value in `result`."""
    values = [_parsed(text) for text in texts]
    wrapped = [*texts, *values, values, list(texts)]
    return structured in values or any(structured == {"result": each} for each in wrapped)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _redacted(data: Any, secrets: Sequence[str]) -> Any:
    if isinstance(data, dict):
        return {key: _redacted(each, secrets) for key, each in data.items()}
    if isinstance(data, list):
        return [_redacted(each, secrets) for each in data]
    return redact(data, secrets) if isinstance(data, str) else data
