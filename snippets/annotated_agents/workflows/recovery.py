"""What an error handler is told, and what it may answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from annotated_agents.workflows.scope import Scope


@dataclass(frozen=True)
class Failure:
    """What an error handler is told when an agent has failed."""

    agent: str
    """The agent's name."""
    error: BaseException
    """The agent's own error, a `MissingArgumentError`, or an `ArgumentError` from a conversion."""
    scope: Scope
    """The run's scope, which the handler may change."""
    attempt: int
    """How often the agent has now been tried."""


@dataclass(frozen=True)
class Recovery:
    """An error handler's decision. Create one with `retry` or `substitute`."""

    is_retry: bool
    """Whether the agent runs again."""
    value: Any = None
    """The result to use if it does not."""

    @classmethod
    def retry(cls) -> Self:
        """Run the agent again, with its arguments read afresh."""
        return cls(is_retry=True)

    @classmethod
    def substitute(cls, value: Any) -> Self:
        """Go on as if the agent had returned a value."""
        return cls(is_retry=False, value=value)


Handler = Callable[[Failure], Any]
