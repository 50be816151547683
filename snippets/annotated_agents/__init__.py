"""Working agent annotations, in three families: `roles`, `planning` and `workflows`."""

from annotated_agents.core.annotation import Annotation
from annotated_agents.core.errors import (
    AccessDeniedError,
    AgentError,
    ArgumentError,
    BindingError,
    BindingWarning,
    FormatError,
    IncompleteAnswerError,
    LimitError,
    NoReplyError,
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
    "IncompleteAnswerError",
    "LimitError",
    "NoReplyError",
    "RefusalError",
    "ServiceError",
    "ToolTimeoutError",
]
