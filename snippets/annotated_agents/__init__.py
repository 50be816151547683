"""Agent annotations that all act. The families are in `roles`, `planning` and `workflows`."""

from annotated_agents.core.annotation import Annotation
from annotated_agents.core.errors import (
    AgentError,
    ArgumentError,
    BindingError,
    BindingWarning,
    RefusalError,
    TurnLimitError,
)

__all__ = [
    "AgentError",
    "Annotation",
    "ArgumentError",
    "BindingError",
    "BindingWarning",
    "RefusalError",
    "TurnLimitError",
]
