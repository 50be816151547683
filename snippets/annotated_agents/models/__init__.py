"""The model client that the three families share."""

from annotated_agents.models.llm_spec import LLMSpec, Provider
from annotated_agents.models.messages import LLM, Message, Request, ToolCall, ToolSpec

__all__ = ["LLM", "LLMSpec", "Message", "Provider", "Request", "ToolCall", "ToolSpec"]
