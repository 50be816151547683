"""Tell a guard's wrapper that the call of its function has already been through the guards."""

import contextvars
from typing import Any


class Admission:
    """From its creation until `close`, lets an action's own method be entered.

    The method may be several wrappers deep, as an override that calls `super()` is. Each is let in
    once at a time, so a method that calls itself goes through the guards again.
    """

    def __init__(self, action: object, entered: set[Any] | None = None) -> None:
        self.action: object = action
        self.entered: set[Any] = set() if entered is None else entered
        self._token = _current.set(self)

    def close(self) -> None:
        """End the admission, also for any task that the method has left running."""
        self.action = None
        _current.reset(self._token)


_current: contextvars.ContextVar[Admission] = contextvars.ContextVar("admission")


def admission_of(action: object, wrapper: object) -> Admission | None:
    """Return the admission under which a wrapper may call its function, if there is one."""
    found = _current.get(None)
    return found if found and found.action is action and wrapper not in found.entered else None
