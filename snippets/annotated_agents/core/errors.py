"""The errors that every family shares."""


class AgentError(Exception):
    """The base of every error that this package raises."""

    is_retryable = False
    """Whether the same call might succeed if it were made again."""


class BindingError(AgentError):
    """A declaration is wrong. It is raised when an agent is built, and names the place."""


class BindingWarning(UserWarning):
    """A declaration is accepted, but some of it cannot act."""


class RefusalError(AgentError):
    """A call was turned down on purpose, so it is never retried, cached or given a fallback."""


class ArgumentError(RefusalError):
    """A call names nothing that exists, or its arguments do not fit."""


class AccessDeniedError(RefusalError):
    """The caller, or the agent itself, may not make this call."""


class LimitError(AgentError):
    """Work went past a stated limit: of turns, of context or of search."""


class ServiceError(AgentError):
    """A model, web service or MCP server failed. The message holds no key."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status, if there was an answer."""
        self.is_retryable = status is None or status in (408, 429) or status >= 500


class FormatError(AgentError):
    """An answer does not have the shape that was asked for."""

    is_retryable = True


class ToolTimeoutError(AgentError, TimeoutError):
    """A tool or action ran out of time. Python cannot stop a thread, so it may still finish."""

    is_retryable = True
