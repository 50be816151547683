"""Working agent annotations, in three families: `roles`, `planning` and `workflows`."""

from annotated_agents.core.annotation import Annotation, Waive
from annotated_agents.core.errors import (
    AccessDeniedError,
    AgentError,
    ArgumentError,
    BindingError,
    BindingWarning,
    FormatError,
    IncompleteAnswerError,
    InDoubtError,
    LimitError,
    NoReplyError,
    RefusalError,
    ServiceError,
    StoreError,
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
    "InDoubtError",
    "IncompleteAnswerError",
    "LimitError",
    "NoReplyError",
    "RefusalError",
    "ServiceError",
    "StoreError",
    "ToolTimeoutError",
    "Waive",
]
