"""Find the function behind a descriptor, or behind a decorator that hides its signature."""

import functools
import inspect
from collections.abc import Iterator
from contextlib import suppress
from types import FunctionType
from typing import Any

_MOST_LAYERS = 6


def undecorated(value: Any, name: str) -> Any:
    """Return the function that was defined as `name`, if `value` only stands in front of it."""
    if not _may_hide_a_function(value, name):
        return value
    layer = [value]
    for _ in range(_MOST_LAYERS):
        layer = [inner for each in layer for inner in _held_by(each)]
        for each in layer:
            if type(each) is FunctionType and each.__name__ == name:
                return each
    return value


def overloads(value: Any) -> tuple[FunctionType, ...]:
    """Return the functions that a `singledispatchmethod` calls in place of its first one."""
    if type(value) is not functools.singledispatchmethod:
        return ()
    registered = (each for kind, each in value.dispatcher.registry.items() if kind is not object)
    functions = (getattr(each, "__func__", each) for each in registered)
    return tuple(dict.fromkeys(filter(inspect.isfunction, functions)))


def _may_hide_a_function(value: Any, name: str) -> bool:
    kind = type(value)
    if kind is FunctionType:
        code = value.__code__
        is_variadic = code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
        return bool(is_variadic) and value.__name__ != name and not hasattr(value, "__wrapped__")
    if issubclass(kind, type | property | functools.cached_property | functools.partial):
        return False
    is_descriptor = hasattr(kind, "__get__")
    is_callable = callable(value) and "__wrapped__" not in _attributes(value)
    return is_callable or (is_descriptor and not callable(value))


def _held_by(wrapper: Any) -> Iterator[Any]:
    """Yield the callables in a function's closure, or in an object's attributes."""
    held = list(_attributes(wrapper).values())
    if type(wrapper) in (classmethod, staticmethod):
        held = [wrapper.__func__]
    for cell in wrapper.__closure__ or () if type(wrapper) is FunctionType else ():
        with suppress(ValueError):  # The variable has not been set.
            held.append(cell.cell_contents)
    for each in held:
        if (callable(each) and not issubclass(type(each), type)) or type(each) is classmethod:
            yield each


def _attributes(value: Any) -> dict[str, Any]:
    """Return an object's own attributes, without waking a proxy."""
    try:
        return dict(object.__getattribute__(value, "__dict__"))
    except Exception:
        return {}
