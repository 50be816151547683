"""The one masking, which keeps secrets out of logs, spans, events, approvals and error text."""

import dataclasses
import inspect
import re
import typing
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from types import GenericAlias
from typing import Any

import pydantic
from typing_extensions import is_typeddict

from annotated_agents.core.hints import alternatives, field_hints, unaliased
from annotated_agents.core.secrets import MASK, is_secret_name, redact, without_url_secrets
from annotated_agents.core.values import as_record, valid_unicode, walk

REMOVED = "[removed]"
"""What stands in for text that a guardrail blocks."""

_SECRET_TYPES = (pydantic.SecretStr, pydantic.SecretBytes, pydantic.Secret)


class Mask:
    """Hides fields by name or alias, at any depth and in any letter case.

    A field is hidden if it is listed, has a secret type or is named like a secret. Its value is
    also hidden wherever other text repeats it. So are passwords in URLs, and blocked text.

    Args:
        signature: The signature of the action whose calls are recorded.
        aliases: The name by which each of its parameters is passed.
    """

    def __init__(
        self, signature: inspect.Signature | None = None, aliases: Mapping[str, str] | None = None
    ) -> None:
        self.blocked: list[re.Pattern[str]] = []
        """The patterns of the input guardrails."""
        self.blocked_in_errors: list[re.Pattern[str]] = []
        """The patterns of the output guardrails, which have already dealt with the result."""
        self._parameters = dict(signature.parameters) if signature else {}
        self._fields: set[str] = set()
        self._alias_groups = [set(pair) for pair in (aliases or {}).items()]
        self._seen_types: set[type] = set()
        self._is_ready = False

    def add(self, fields: Iterable[str]) -> None:
        """Hide more fields."""
        self._fields = self._fields | set(map(str.casefold, fields))

    def data(self, value: Any, arguments: Any = None) -> Any:
        """Return a value as JSON data that is safe to record. `arguments` may hold more secrets."""
        try:
            data, secrets = as_record(value), self._learn([value, arguments])
            secrets.update(self._secrets(data))
        except ValueError:  # It contains itself.
            return f"<{type(value).__name__}>"
        for each in arguments.items() if isinstance(arguments, Mapping) else ():
            with suppress(ValueError):
                secrets.update(self._secrets(as_record(dict([each]))))
        return self._hidden(data, secrets)

    def error(self, error: BaseException, arguments: Any = None) -> str:
        """Return an error as text that is safe to record, and to tell a model."""
        text = self.data(valid_unicode(str(error)), arguments)
        return f"{type(error).__name__}: {_without(self.blocked_in_errors, text)}"

    def _learn(self, values: Any) -> set[str]:
        """Note the secret fields and the aliases of the types in use, and return typed secrets."""
        found = list(walk(values))
        kinds = {type(each) for each in found if _is_record(type(each))} - self._seen_types
        if kinds or not self._is_ready:
            hints = {name: each.annotation for name, each in self._parameters.items()}
            self.add(name for name, hint in hints.items() if _holds_secret(hint))
            records = _records_in([*kinds, *hints.values()])
            for kind in records:
                self.add(name for name, hint in _fields_of(kind) if _holds_secret(hint))
            groups = [*self._alias_groups, *(each for kind in records for each in _aliases(kind))]
            for names in groups:
                if any(map(self._is_hidden, names)):
                    self.add(names)
            self._seen_types |= kinds
            self._is_ready = True
        revealed = (each.get_secret_value() for each in found if isinstance(each, _SECRET_TYPES))
        texts = (
            each.decode(errors="replace") if type(each) is bytes else each for each in revealed
        )
        return set(self._secrets(list(texts), is_secret=True))

    def _is_hidden(self, name: str) -> bool:
        return name.casefold() in self._fields or is_secret_name(name)

    def _secrets(self, data: Any, is_secret: bool = False) -> Iterator[str]:
        if isinstance(data, dict):
            for key, each in data.items():
                yield from self._secrets(each, is_secret or self._is_hidden(key))
        elif isinstance(data, list):
            for each in data:
                yield from self._secrets(each, is_secret)
        elif is_secret and data not in (None, "") and not isinstance(data, bool):
            # Messages often hold the `repr`, in which quotes and backslashes are escaped.
            yield from (str(data), repr(str(data))[1:-1])

    def _hidden(self, data: Any, secrets: set[str]) -> Any:
        if isinstance(data, dict):
            return {
                MASK if key in secrets else _without(self.blocked, key): (
                    MASK if self._is_hidden(key) else self._hidden(each, secrets)
                )
                for key, each in data.items()
            }
        if isinstance(data, list):
            return [self._hidden(each, secrets) for each in data]
        if isinstance(data, str):
            return without_url_secrets(redact(_without(self.blocked, data), secrets))
        if data is not None and any(each.search(str(data)) for each in self.blocked):
            return REMOVED
        return MASK if str(data) in secrets else data


def _without(patterns: Iterable[re.Pattern[str]], text: str) -> str:
    for pattern in patterns:
        text = REMOVED.join(pattern.sub(REMOVED, part) for part in text.split(REMOVED))
    return text


def _is_record(kind: Any) -> bool:
    return inspect.isclass(kind) and (
        dataclasses.is_dataclass(kind) or is_typeddict(kind) or hasattr(kind, "model_fields")
    )


def _types_in(hint: Any) -> Iterator[Any]:
    """Yield a type and those in its brackets, at any depth."""
    for each in alternatives(unaliased(hint)):
        yield typing.get_origin(each) or each
        for argument in typing.get_args(each):
            yield from _types_in(argument)


def _holds_secret(hint: Any) -> bool:
    return any(
        isinstance(each, type) and issubclass(each, _SECRET_TYPES) for each in _types_in(hint)
    )


def _records_in(hints: list[Any]) -> list[type]:
    """Return the models, dataclasses and typed dicts that some types can hold."""
    found: list[type] = []
    for hint in hints:
        for kind in _types_in(hint):
            if _is_record(kind) and kind not in found:
                found.append(kind)
                hints += (each for _, each in _fields_of(kind))
    return found


def _fields_of(kind: type) -> list[tuple[str, Any]]:
    if issubclass(kind, pydantic.BaseModel):
        return [(name, each.annotation) for name, each in kind.model_fields.items()]
    return list(field_hints(kind))


def _aliases(kind: type) -> Iterator[set[str]]:
    """Yield all the names that pydantic gives each field of a type."""
    config = pydantic.ConfigDict(arbitrary_types_allowed=True)
    items: Any = GenericAlias(list, kind)  # A model itself would refuse a config.
    with suppress(pydantic.PydanticUserError):
        for node in walk(pydantic.TypeAdapter(items, config=config).core_schema):
            if isinstance(node, Mapping) and isinstance(fields := node.get("fields"), dict | list):
                named = fields.items() if isinstance(fields, dict) else enumerate(fields)
                for name, field in named:
                    if isinstance(field, Mapping):
                        keys = ("name", "validation_alias", "serialization_alias")
                        names = walk([name, *map(field.get, keys)])
                        yield {each for each in names if isinstance(each, str)}
