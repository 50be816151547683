"""The error by which an action sheds load."""

from annotated_agents.core.errors import AgentError


class UnavailableError(AgentError):
    """A breaker, rate limit or bulkhead turned the call away. It gets a fallback, but no retry."""

    is_retryable = True

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """The seconds until a call could get through, where that is known."""
