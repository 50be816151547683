"""What an error says about whether the call that raised it took effect."""

from annotated_agents.core.errors import InDoubtError, NoReplyError, ServiceError

_CUT_SHORT = (
    *(TimeoutError, NoReplyError, InDoubtError),
    *(BrokenPipeError, ConnectionAbortedError, ConnectionResetError),
)
# HTTP clients and SDKs share no base class, but name their errors alike.
_CUT_SHORT_WORDS = ("Timeout", "Disconnected", "ReadError", "RemoteProtocol", "IncompleteRead")
_NOT_SENT_WORDS = ("ConnectTimeout", "PoolTimeout")


def was_cut_short(error: BaseException | None) -> bool:
    """Return whether an error, or one that caused it, says that the work's outcome never came."""
    seen = set()
    while error is not None and id(error) not in seen:
        names = " ".join(each.__name__ for each in type(error).__mro__)
        if any(word in names for word in _NOT_SENT_WORDS):
            return False
        if not isinstance(error, Exception) or isinstance(error, _CUT_SHORT):
            return True
        if any(word in names for word in _CUT_SHORT_WORDS):
            return True
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return False


def may_have_been_served(error: BaseException) -> bool:
    """Return whether a service has failed in a way that can follow the work, as with status 502."""
    if not isinstance(error, ServiceError) or error.status is None:
        return False
    return error.status != 503 and error.status not in range(400, 500)
