"""Turn arguments and results into JSON data and text."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Set
from typing import Any

import pydantic
import pydantic_core

_ANY = pydantic_core.SchemaSerializer(pydantic_core.core_schema.any_schema())


def as_data(value: Any) -> Any:
    """Return a value as the lists, dicts and scalars of JSON."""
    try:
        return _jsonable(value)
    except ValueError:  # A key holds a lone surrogate.
        return _jsonable(_simplified(value, list))


def as_record(value: Any) -> Any:
    """Return a value as JSON data for a log, without consuming any iterator in it."""
    if any(isinstance(each, Iterator) for each in walk(value)):
        value = _simplified(value, lambda _iterator: "<iterator>")
    return valid_unicode(as_data(value))


def as_json(value: Any, indent: int | None = None) -> str:
    """Return a value as JSON text that can be encoded as UTF-8."""
    data = valid_unicode(as_data(value))
    return pydantic_core.to_json(data, indent=indent, inf_nan_mode="null").decode()


def as_text(value: Any) -> str:
    """Return text unchanged, and anything else as JSON."""
    return value if isinstance(value, str) else as_json(value)


def valid_unicode(data: Any) -> Any:
    """Return JSON data in which each lone surrogate, which UTF-8 cannot hold, is U+FFFD."""
    if isinstance(data, str):
        if data.isascii():
            return data
        return data.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(data, dict):
        return {valid_unicode(key): valid_unicode(each) for key, each in data.items()}
    if isinstance(data, list | tuple):
        return [valid_unicode(each) for each in data]
    return data


def fields_of(value: Any) -> dict[str, Any] | None:
    """Return the fields of a pydantic model or a dataclass, or None for any other value."""
    if isinstance(value, pydantic.BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def walk(value: Any) -> Iterator[Any]:
    """Yield a value and everything in its containers and fields, each once."""
    pending, seen = [value], {}
    while pending:
        if id(each := pending.pop()) not in seen:
            seen[id(each)] = each
            yield each
            if isinstance(each, Mapping):
                pending += each.values()
            elif isinstance(each, list | tuple | Set):
                pending += each
            elif fields := fields_of(each):
                pending += fields.values()


def _jsonable(value: Any) -> Any:
    return pydantic_core.to_jsonable_python(value, bytes_mode="base64", fallback=_unknown)


def _simplified(value: Any, replace_iterator: Callable[[Iterator[Any]], Any]) -> Any:
    """Return a value as Python containers, with valid keys and with each iterator replaced."""

    def simplify(each: Any) -> Any:
        if isinstance(each, Iterator):
            return simplify(replace_iterator(each))
        if isinstance(each, Mapping):
            return {valid_unicode(key): simplify(item) for key, item in each.items()}
        if isinstance(each, list | tuple | Set):
            return [simplify(item) for item in each]
        return each

    try:
        return simplify(_ANY.to_python(value, by_alias=True))
    except RecursionError:
        raise ValueError("the value contains itself") from None


def _unknown(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else str(value)
