"""Agent annotations that all act. The families are in `roles`, `planning` and `workflows`."""

from annotated_agents.core.annotation import Annotation
from annotated_agents.core.errors import (
    AccessDeniedError,
    AgentError,
    ArgumentError,
    BindingError,
    BindingWarning,
    FormatError,
    LimitError,
    RefusalError,
    ServiceError,
    ToolTimeoutError,
)
from annotated_agents.removed import REMOVED

__all__ = [
    "REMOVED",
    "AccessDeniedError",
    "AgentError",
    "Annotation",
    "ArgumentError",
    "BindingError",
    "BindingWarning",
    "FormatError",
    "LimitError",
    "RefusalError",
    "ServiceError",
    "ToolTimeoutError",
]
