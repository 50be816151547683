"""Undo what a group does to the environment variables."""

import os
from collections.abc import Callable
from typing import Any


class EnvironmentChanges:
    """Notes each variable that is set or removed, from its creation until `undo`.

    `os.environ` makes every change through `os.putenv` or `os.unsetenv`. Wrapping those two takes
    far less time than copying and comparing the whole environment for each group.
    """

    def __init__(self) -> None:
        self._earlier: dict[str, str | None] = {}
        self._environment = os.environ
        self._functions = os.putenv, os.unsetenv
        os.putenv, os.unsetenv = self._noting(os.putenv), self._noting(os.unsetenv)

    def undo(self) -> None:
        """Give each variable the value that it had before."""
        os.putenv, os.unsetenv = self._functions
        os.environ = self._environment  # noqa: B003  A contract may have replaced the mapping.
        for name, value in self._earlier.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    def _noting(self, change: Callable[..., None]) -> Callable[..., None]:
        def noting(name: Any, /, *value: Any) -> None:
            text = os.fsdecode(name)
            self._earlier.setdefault(text, self._environment.get(text))
            change(name, *value)

        return noting
