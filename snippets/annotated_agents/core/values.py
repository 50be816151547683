"""Turn arguments and results into plain data, text and keys."""

import dataclasses
from collections.abc import Mapping, Set
from typing import Any

import pydantic
import pydantic_core


def as_data(value: Any) -> Any:
    """Return a value as the lists, dicts and scalars of JSON."""
    return pydantic_core.to_jsonable_python(value, bytes_mode="base64", fallback=_unknown)


def as_json(value: Any, indent: int | None = None) -> str:
    """Return a value as JSON."""
    return pydantic_core.to_json(
        value, indent=indent, bytes_mode="base64", inf_nan_mode="null", fallback=_unknown
    ).decode()


def as_text(value: Any) -> str:
    """Return text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else as_json(value)


def fields_of(value: Any) -> dict[str, Any] | None:
    """Return the fields of a pydantic model or a dataclass, or None for any other value."""
    if isinstance(value, pydantic.BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def fingerprint(value: Any) -> Any:
    """Return a key that is equal for equal arguments. JSON would not do: it hides `SecretStr`."""
    if isinstance(value, Mapping):
        return frozenset((fingerprint(key), fingerprint(each)) for key, each in value.items())
    if isinstance(value, Set):
        return Set, frozenset(map(fingerprint, value))
    if isinstance(value, list | tuple | bytearray):
        return list, tuple(map(fingerprint, value))
    if (fields := fields_of(value)) is not None:
        return type(value), fingerprint(fields)
    try:
        hash(value)
    except TypeError:
        return type(value), fingerprint(value.__getstate__() or repr(value))
    return type(value), value


def _unknown(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else str(value)
