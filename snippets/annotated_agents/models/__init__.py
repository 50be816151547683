"""The model client that roles, planning and workflows share."""

from annotated_agents.models.configuration import ConfigSource, EnvironmentConfig
from annotated_agents.models.llm_spec import LLMSpec, Provider
from annotated_agents.models.messages import (
    LLM,
    Attachment,
    Message,
    Request,
    ToolCall,
    ToolSpec,
    Usage,
)

__all__ = [
    "LLM",
    "Attachment",
    "ConfigSource",
    "EnvironmentConfig",
    "LLMSpec",
    "Message",
    "Provider",
    "Request",
    "ToolCall",
    "ToolSpec",
    "Usage",
]
