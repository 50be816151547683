"""What an error handler is told, and what it may answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from annotated_agents.workflows.scope import Scope


@dataclass(frozen=True)
class Failure:
    """An agent has raised, or lacks an argument."""

    agent: str
    error: BaseException
    """The agent's own error, or a `MissingArgumentError`."""
    scope: Scope
    attempt: int
    """From 1."""


@dataclass(frozen=True)
class Recovery:
    """A handler returns one of these, or None to let the error go on."""

    is_retry: bool
    value: Any = None

    @classmethod
    def retry(cls) -> Self:
        """Run the agent again, with its arguments read afresh."""
        return cls(is_retry=True)

    @classmethod
    def substitute(cls, value: Any) -> Self:
        """Go on as if the agent had returned a value."""
        return cls(is_retry=False, value=value)


Handler = Callable[[Failure], Any]
