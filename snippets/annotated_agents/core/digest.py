"""The key that tells whether two calls have the same arguments.

JSON would not do, since it hides the value of a `SecretStr` and the state of a plain object.
"""

import hashlib
import inspect
from collections.abc import Iterator, Mapping, Set
from decimal import Decimal
from enum import Enum
from typing import Any

from annotated_agents.core.values import fields_of


def digest(value: Any) -> str:
    """Return a hash of a value's present contents, which is the same in every process."""
    return hashlib.sha256(_canonical(value, ()).encode()).hexdigest()


def _canonical(value: Any, parents: tuple[int, ...]) -> str:
    if value is None or isinstance(value, str | bytes | int | float | Enum | type):
        return ascii(value)
    if isinstance(value, Decimal):
        return ascii(value.normalize())
    if id(value) in parents:
        return f"<cycle {parents.index(id(value))}>"
    parents = (*parents, id(value))
    if isinstance(value, Mapping):
        return "{" + ",".join(sorted(_canonical(each, parents) for each in value.items())) + "}"
    if isinstance(value, Set):
        return "set(" + ",".join(sorted(_canonical(each, parents) for each in value)) + ")"
    if isinstance(value, list | tuple):
        return "[" + ",".join(_canonical(each, parents) for each in value) + "]"
    return ascii(type(value)) + _canonical(_state_of(value), parents)


def _state_of(value: Any) -> Any:
    """Return what pickle would store of an object, or its identity if pickle would refuse it."""
    if (fields := fields_of(value)) is not None:
        return fields
    if inspect.isroutine(value) or isinstance(value, Iterator) or type(value) is object:
        return id(value)
    try:
        parts = value.__reduce_ex__(4)
    except TypeError:
        return id(value)
    if isinstance(parts, str):
        return parts
    return [list(each) if isinstance(each, Iterator) else each for each in parts[1:]]
