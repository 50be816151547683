"""Store arguments and results as JSON, and get them back with their types.

Reading imports nothing. It builds only the plain types below, and the enums, errors, named tuples,
dataclasses and pydantic models that the process has already defined.
"""

import base64
import dataclasses
import datetime
import decimal
import fractions
import inspect
import ipaddress
import pathlib
import uuid
import weakref
import zoneinfo
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from typing import Any, ClassVar

import pydantic

from annotated_agents.core.errors import StoreError
from annotated_agents.models.messages import Message
from annotated_agents.store.messages import message_from, stored_message

_Pair = tuple[Callable[[Any], Any], Callable[[Any], Any]]


def _binary(kind: type) -> _Pair:
    return lambda value: base64.b64encode(value).decode(), lambda text: kind(base64.b64decode(text))


def _write_datetime(value: datetime.datetime) -> list[Any]:
    return [value.isoformat(), getattr(value.tzinfo, "key", None)]


def _read_datetime(parts: list[Any]) -> datetime.datetime:
    value = datetime.datetime.fromisoformat(parts[0])
    return value.astimezone(zoneinfo.ZoneInfo(parts[1])) if parts[1] else value


_AS_TEXT = (
    *(decimal.Decimal, fractions.Fraction, complex, uuid.UUID, type(pathlib.Path())),
    *(ipaddress.IPv4Address, ipaddress.IPv6Address, pydantic.AnyUrl, pydantic.HttpUrl),
)
_PLAIN: dict[type, _Pair] = {
    **{kind: (str, kind) for kind in _AS_TEXT},
    **{kind: (list, kind) for kind in (tuple, set, frozenset)},
    **{kind: _binary(kind) for kind in (bytes, bytearray)},
    dict: (lambda value: [list(each) for each in value.items()], dict),
    datetime.datetime: (_write_datetime, _read_datetime),
    datetime.date: (str, datetime.date.fromisoformat),
    datetime.time: (str, datetime.time.fromisoformat),
    datetime.timedelta: (
        lambda value: [value.days, value.seconds, value.microseconds],
        lambda parts: datetime.timedelta(*parts),
    ),
    Message: (stored_message, message_from),
    pydantic.SecretStr: (pydantic.SecretStr.get_secret_value, pydantic.SecretStr),
    pydantic.SecretBytes: (pydantic.SecretBytes.get_secret_value, pydantic.SecretBytes),
}
_PLAIN_BY_NAME = {kind.__name__: read for kind, (_, read) in _PLAIN.items()}


class Storable:
    """A subclass of `str` or `list` in the runtime, which is stored with its attributes."""

    stored_as: ClassVar[type]


_RECORDS = (Enum, Exception, Storable, tuple, pydantic.BaseModel)
_SIMPLE = (str, int, float, type(None))


class Codec:
    """A value of any other type is kept as it is, and so only this process can get it back."""

    def __init__(self, classes: Mapping[str, type] | None = None) -> None:
        self._classes = weakref.WeakValueDictionary(classes or {})
        self._live: dict[str, dict[str, Any]] = {}

    def write(self, value: Any, owner: str) -> dict[str, Any]:
        """Return a value as JSON data. `owner` names the row, for `release`."""
        live: dict[str, Any] = {}
        try:
            data = self._data(value, live)
        except RecursionError:
            data = _kept(value, live)
        if live:
            self._live.setdefault(owner, {}).update(live)
        return {"value": data}

    def read(self, stored: dict[str, Any], owner: str) -> Any:
        """Return the value that was written."""
        return self._value(stored["value"], self._live.get(owner, {}))

    def release(self, owner: str) -> None:
        """Let go of the values that were kept in memory for a row."""
        self._live.pop(owner, None)

    def _data(self, value: Any, live: dict[str, Any]) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if kind is list:
            return [self._data(each, live) for each in value]
        if kind in _PLAIN:
            return {"type": kind.__name__, "of": self._data(_PLAIN[kind][0](value), live)}
        if isinstance(value, type):  # A typed key of a workflow is a class.
            self._classes[name := _name(value)] = value
            return {"class": name, "itself": True}
        if (parts := _parts_of(value)) is None:
            return _kept(value, live)
        self._classes[name := _name(kind)] = kind
        return {"class": name, "of": self._data(parts, live)}

    def _value(self, data: Any, live: dict[str, Any]) -> Any:
        if isinstance(data, list):
            return [self._value(each, live) for each in data]
        if not isinstance(data, dict):
            return data
        if "type" in data:
            return _PLAIN_BY_NAME[data["type"]](self._value(data["of"], live))
        if data.get("kept") in live:
            return live[data["kept"]]
        if "kept" not in data and (
            kind := self._classes.get(data["class"]) or _defined(data["class"])
        ):
            self._classes[data["class"]] = kind
            if "itself" in data:
                return kind
            if issubclass(kind, _RECORDS) or dataclasses.is_dataclass(kind):
                return _built(kind, self._value(data["of"], live))
        raise StoreError(f"a stored value is a {data['class']}, which this process cannot restore")


def _kept(value: Any, live: dict[str, Any]) -> dict[str, str]:
    live[token := uuid.uuid4().hex] = value
    return {"class": _name(type(value)), "kept": token}


def _name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def _parts_of(value: Any) -> Any:
    """Return what a record is made of, or None for any other object."""
    if isinstance(value, Enum):
        return [value.value]
    if isinstance(value, Exception):
        simple = {name: each for name, each in vars(value).items() if isinstance(each, _SIMPLE)}
        has_simple_arguments = all(isinstance(each, _SIMPLE) for each in value.args)
        return [list(value.args) if has_simple_arguments else [str(value)], simple]
    if isinstance(value, Storable):
        return [value.stored_as(value), dict(vars(value))]
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return list(value)
    if isinstance(value, pydantic.BaseModel):
        return [dict(value), sorted(value.model_fields_set), value.__pydantic_private__]
    if dataclasses.is_dataclass(value) and not inspect.isclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def _built(kind: Any, parts: Any) -> Any:
    """No validator or `__post_init__` runs, since the parts have been through them once."""
    if issubclass(kind, Enum):
        return kind(parts[0])
    if issubclass(kind, Exception):
        error = kind.__new__(kind, *parts[0])
        error.args = tuple(parts[0])
        vars(error).update(parts[1])
        return error
    if issubclass(kind, tuple):
        return tuple.__new__(kind, parts)
    if issubclass(kind, pydantic.BaseModel):
        model = kind.model_construct(set(parts[1]), **parts[0])
        object.__setattr__(model, "__pydantic_private__", parts[2])
        return model
    is_storable = issubclass(kind, Storable)
    record = kind(parts[0]) if is_storable else object.__new__(kind)
    for name, each in (parts[1] if is_storable else parts).items():
        object.__setattr__(record, name, each)
    return record


def _defined(name: str) -> type | None:
    """Return the newest class that has a name, even if a function has defined it."""
    return next((each for each in reversed(list(_subclasses())) if _name(each) == name), None)


def _subclasses() -> Iterator[type]:
    found: list[type] = [object]
    seen = {id(object)}
    for kind in found:
        yield kind
        below: list[type] = type.__subclasses__(kind)
        new = [each for each in below if id(each) not in seen]
        seen.update(map(id, new))
        found += new
