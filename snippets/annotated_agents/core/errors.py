"""The errors that roles, planning and workflows share."""

from typing import Any


class AgentError(Exception):
    """The base class of every error that this package raises."""

    is_retryable = False
    """Whether the same call might succeed if it were made again."""


class BindingError(AgentError):
    """A declaration is wrong. It is raised when an agent is built, and names the place."""


class BindingWarning(UserWarning):
    """A declaration was accepted, but a part of it has no effect or is risky."""


class RefusalError(AgentError):
    """A guard refused a call. A refused call is never retried, cached or given a fallback."""


class ArgumentError(RefusalError):
    """A call names something that does not exist, or its arguments are not valid."""


class AccessDeniedError(RefusalError):
    """The caller, or the agent itself, is not allowed to make this call."""


class PauseError(RefusalError):
    """A call cannot go on until a person has decided. The guards raise a subclass."""

    request_id = ""
    """The id of the stored call that waits."""


class InDoubtError(RefusalError):
    """The same call was made before and may have taken effect, so it is not made again."""


class StoreError(AgentError):
    """The database of conversations and calls failed. A call that it cannot record does not run."""

    is_retryable = True


class LimitError(AgentError):
    """Work went past a limit on turns, context size or search effort."""


class ServiceError(AgentError):
    """A model, web service or MCP server failed. The message never holds an API key.

    Args:
        message: What went wrong.
        status: The HTTP status, if the server answered.
    """

    retry_after: float | None = None
    """The seconds that the server asked its client to wait, if it sent `Retry-After`."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.is_retryable = status is None or status in (408, 429) or status >= 500


class NoReplyError(ServiceError):
    """A request was sent, but no whole reply came back, so it may have taken effect."""


class FormatError(AgentError):
    """An answer does not have the shape that was asked for."""

    is_retryable = True


class IncompleteAnswerError(FormatError):
    """The model's answer was cut off, filtered or refused, so it is not a result."""

    is_retryable = False
    reason = ""
    """The provider's name for the cause, such as `length`, `max_tokens` or `refusal`."""
    text = ""
    """The text that did arrive."""
    usage: Any = None
    """The tokens that the attempt used, as a `Usage`, if the provider reported them."""


class ToolTimeoutError(AgentError, TimeoutError):
    """A tool or action ran out of time. Python cannot stop a thread, so it may still finish."""

    is_retryable = True


class UnavailableError(AgentError):
    """A circuit breaker, rate limit or bulkhead rejected a call before it ran.

    The call gets its fallback, but `Retry` does not repeat it.

    Args:
        message: Why the call was rejected.
        retry_after: The seconds until a call could get through, where that is known.
    """

    is_retryable = True

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
