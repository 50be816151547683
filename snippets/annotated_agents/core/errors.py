"""The errors that every family shares."""


class AgentError(Exception):
    """The base of every error that this package raises."""


class BindingError(AgentError):
    """A declaration is wrong. It is raised when an agent is built, and names the place."""


class BindingWarning(UserWarning):
    """A declaration is accepted, but some of it cannot act."""


class RefusalError(AgentError):
    """A call was turned down on purpose, so it is never retried, cached or given a fallback."""


class ArgumentError(RefusalError):
    """A call names nothing that exists, or its arguments do not fit."""


class TurnLimitError(AgentError):
    """The model kept calling tools and never answered."""
