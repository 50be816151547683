"""Keep an action's sensitive fields out of whatever records its calls."""

from collections.abc import Iterable, Iterator
from typing import Any

from annotated_agents.core.secrets import MASK, redact
from annotated_agents.core.values import as_data


class Mask:
    """Hides fields by name, at any depth and in any letter case, and their values in any text."""

    def __init__(self) -> None:
        self._fields: set[str] = set()

    def add(self, fields: Iterable[str]) -> None:
        """Hide more fields."""
        self._fields.update(map(str.casefold, fields))

    def data(self, value: Any, arguments: Any = None) -> Any:
        """Return a value as JSON data that is safe to record. `arguments` may hold more secrets."""
        try:
            data = as_data(value)
            if not self._fields:
                return data
            return self._hidden(data, set(self._secrets([data, as_data(arguments)])))
        except ValueError:  # It contains itself, or text that is not Unicode.
            return f"<{type(value).__name__}>"

    def error(self, error: BaseException, arguments: Any) -> str:
        """Return an error as text that is safe to record."""
        return f"{type(error).__name__}: {self.data(str(error), arguments)}"

    def _secrets(self, data: Any, is_secret: bool = False) -> Iterator[str]:
        if isinstance(data, dict):
            for key, each in data.items():
                yield from self._secrets(each, is_secret or key.casefold() in self._fields)
        elif isinstance(data, list):
            for each in data:
                yield from self._secrets(each, is_secret)
        elif is_secret and data is not None and not isinstance(data, bool):
            # Messages often hold the `repr`, in which quotes and backslashes are escaped.
            yield from (str(data), repr(str(data))[1:-1])

    def _hidden(self, data: Any, secrets: set[str]) -> Any:
        if isinstance(data, dict):
            return {
                MASK if key in secrets else key: (
                    MASK if key.casefold() in self._fields else self._hidden(each, secrets)
                )
                for key, each in data.items()
            }
        if isinstance(data, list):
            return [self._hidden(each, secrets) for each in data]
        if isinstance(data, str):
            return redact(data, secrets)
        return MASK if str(data) in secrets else data
