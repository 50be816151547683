"""Find where an object merely stores what a contract passed to it.

A page that looks at such a place learns nothing about the library. The recording notes each one,
so that a knock-out can show the page the stored value (see `view`).
"""

import inspect
import io
import pickle
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import MemberDescriptorType, ModuleType
from typing import Any

from docwire.trials.model import Echo
from docwire.trials.replacements import is_same

_MAX_DEPTH = 3
_MAX_OBJECTS = 100
_MAX_ITEMS = 200
_CONTAINERS = (dict, list, tuple, set, frozenset, deque)
_ATOMS = (str, bytes, int, float, type(None), ModuleType)

Stored = list[tuple[tuple[str, ...], Any, Any]]
"""Attribute paths, each with its value and the value after its first step."""


def stored(owner: object) -> dict[str, Any]:
    """Return the attributes that an object holds, without running any of its code."""
    found: dict[str, Any] = {}
    with suppress(AttributeError):
        found.update(object.__getattribute__(owner, "__dict__"))
    if not isinstance(owner, type):
        for base in type(owner).__mro__:
            for name, slot in vars(base).items() if "__slots__" in vars(base) else ():
                if type(slot) is MemberDescriptorType:
                    with suppress(AttributeError):
                        found[name] = slot.__get__(owner)
    if is_named_tuple(owner):
        found.update(owner._asdict())  # type: ignore[attr-defined]
    return found


def is_named_tuple(value: object) -> bool:
    """Whether attributes are the items of a tuple, and so cannot be assigned."""
    return issubclass(type(value), tuple) and hasattr(type(value), "_fields")


def walk(holder: object) -> Stored:
    """Return what an object holds, and what those objects hold, a few levels down."""
    found: Stored = []
    pending: deque[tuple[tuple[str, ...], Any, Any]] = deque([((), holder, None)])
    seen = {id(holder)}
    while pending and len(seen) < _MAX_OBJECTS:
        path, owner, first = pending.popleft()
        for name, value in stored(owner).items():
            entry = ((*path, name), value, first if path else value)
            found.append(entry)
            is_shared = issubclass(type(value), (*_ATOMS, *_CONTAINERS, type)) or inspect.isroutine(
                value
            )
            if len(path) + 1 < _MAX_DEPTH and not is_shared and id(value) not in seen:
                seen.add(id(value))
                pending.append(entry)
    return found


def find_echoes(
    places: Stored,
    names: set[str],
    argument: object,
    live: Mapping[Any, object],
    *,
    by_name: bool,
    by_value: bool,
) -> list[Echo]:
    """Return the places that echo an argument.

    One that matches in both name and value always does. `by_name` lets a name suffice, because a
    constructor may tidy what it stores, and `by_value` lets the value suffice.
    """
    bare = {name.strip("_") for name in names}

    def echoes(name: object, value: object, depth: int) -> bool:
        is_named = isinstance(name, str) and name.rpartition("__")[2].strip("_") in bare
        if (is_named and by_name and not depth) or (
            (is_named or by_value) and is_same(value, argument)
        ):
            return True
        if isinstance(value, set) and not names.isdisjoint(value):
            return True  # The names of the members that were set, as pydantic keeps them.
        return depth < _MAX_DEPTH and any(echoes(*item, depth + 1) for item in _items(value))

    return [
        Echo(path, copy := _freeze(value, live), _freeze(first, live) if path[1:] else copy)
        for path, value, first in places
        if echoes(path[-1], value, len(path) > 1)
    ]


def thaw(frozen: bytes, live: Mapping[Any, object]) -> Any:
    """Rebuild an echoed value around this run's own arguments."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, key: Any) -> object:
            return live[key]

    return Unpickler(io.BytesIO(frozen)).load()


def _freeze(value: object, live: Mapping[Any, object]) -> bytes | None:
    keys = {id(each): key for key, each in live.items() if not isinstance(each, _ATOMS)}

    class Pickler(pickle.Pickler):
        def persistent_id(self, each: object) -> Any:
            return keys.get(id(each))

    with suppress(Exception):
        Pickler(frozen := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
        return frozen.getvalue()
    return None


def _items(value: Any) -> Iterator[tuple[object, object]]:
    if issubclass(type(value), _CONTAINERS) and len(value) <= _MAX_ITEMS:
        yield from value.items() if isinstance(value, dict) else ((None, each) for each in value)
