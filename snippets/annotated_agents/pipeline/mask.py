"""Keep an action's sensitive fields out of whatever records its calls."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from types import GenericAlias
from typing import Any

import pydantic

from annotated_agents.core.hints import alternatives
from annotated_agents.core.secrets import MASK, redact
from annotated_agents.core.values import as_record, valid_unicode, walk


class Mask:
    """Hides fields by name or alias, at any depth and in any letter case.

    It also hides their values wherever other text repeats them.
    """

    def __init__(self) -> None:
        self._fields: frozenset[str] = frozenset()
        self._seen_models: set[type] = set()

    def add(self, fields: Iterable[str]) -> None:
        """Hide more fields."""
        self._fields |= set(map(str.casefold, fields))

    def add_aliases(self, groups: Iterable[Iterable[str]]) -> None:
        """Hide every name of a field if one of its names is hidden."""
        for names in map(set, groups):
            if self._fields.intersection(map(str.casefold, names)):
                self.add(names)

    def add_aliases_in(self, hint: Any) -> None:
        """Hide the aliases that pydantic gives the hidden fields anywhere within a type."""
        config = pydantic.ConfigDict(arbitrary_types_allowed=True)
        for kind in alternatives(hint):
            with suppress(pydantic.PydanticUserError):
                items: Any = GenericAlias(list, kind)  # A model itself would refuse a config.
                adapter = pydantic.TypeAdapter(items, config=config)
                self.add_aliases(_aliases(adapter.core_schema))

    def data(self, value: Any, arguments: Any = None) -> Any:
        """Return a value as JSON data that is safe to record. `arguments` may hold more secrets."""
        try:
            data = as_record(value)
            if not self._fields:
                return data
            self._learn_models([value, arguments])
            return self._hidden(data, set(self._secrets([data, as_record(arguments)])))
        except ValueError:  # It contains itself.
            return f"<{type(value).__name__}>"

    def error(self, error: BaseException, arguments: Any) -> str:
        """Return an error as text that is safe to record."""
        return f"{type(error).__name__}: {self.data(valid_unicode(str(error)), arguments)}"

    def _learn_models(self, values: Any) -> None:
        """A value may hold models that its declared type does not mention."""
        kinds = {type(each) for each in walk(values)} - self._seen_models
        for kind in kinds:
            if hasattr(kind, "__pydantic_core_schema__"):
                self.add_aliases_in(kind)
        self._seen_models |= kinds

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


def _aliases(schema: Any) -> Iterator[list[str]]:
    """Yield all the names of each field in a pydantic core schema."""
    for node in walk(schema):
        if isinstance(node, Mapping) and isinstance(fields := node.get("fields"), dict | list):
            named = (
                fields.items() if isinstance(fields, dict) else ((None, each) for each in fields)
            )
            for name, field in named:
                if isinstance(field, Mapping):
                    keys = ("name", "validation_alias", "serialization_alias")
                    names = walk([name, *map(field.get, keys)])
                    yield [each for each in names if isinstance(each, str)]
