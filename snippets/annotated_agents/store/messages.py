"""A message as it is stored."""

from typing import Any

from annotated_agents.core.values import as_data
from annotated_agents.models.messages import Attachment, Message, ToolCall, Usage


def stored_message(message: Message) -> dict[str, object]:
    """Each field is spelt out, so that a change to `Message` cannot change the format unseen."""
    optional = {
        "attachments": [[each.media_type, each.data] for each in message.attachments],
        "provider_data": message.provider_data,
        "usage": message.usage and [message.usage.input_tokens, message.usage.output_tokens],
    }
    return {
        "role": message.role,
        "content": message.content,
        "tool_calls": [
            {"name": each.name, "arguments": as_data(each.arguments), "id": each.id}
            for each in message.tool_calls
        ],
        "tool_call_id": message.tool_call_id,
        "is_error": message.is_error,
        **{name: value for name, value in optional.items() if value},
    }


def message_from(stored: dict[str, Any]) -> Message:
    """Return the message that was stored."""
    return Message(
        stored["role"],
        stored["content"],
        tuple(ToolCall(**call) for call in stored["tool_calls"]),
        stored["tool_call_id"],
        stored["is_error"],
        tuple(Attachment(*pair) for pair in stored.get("attachments", ())),
        stored.get("provider_data"),
        Usage(*stored["usage"]) if "usage" in stored else None,
    )
