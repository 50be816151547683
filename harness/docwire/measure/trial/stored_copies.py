"""Find where an object merely stores what an example passed to it.

An example that looks at such a place learns nothing about the library. The recording notes each
one, so that a knock-out can go on showing the example the stored value (see `masks`).
"""

import inspect
import io
import pickle
import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, timedelta
from enum import Enum
from numbers import Number
from pathlib import PurePath
from types import MemberDescriptorType, ModuleType
from typing import Any

from docwire.measure.observations import StoredCopy
from docwire.measure.trial.replacements import is_same

_MAX_DEPTH = 3
_MAX_OBJECTS = 100
_MAX_ITEMS = 1000
_MAX_PICKLED = 5000
_CONTAINERS = (dict, list, tuple, set, frozenset, deque)
_ATOMS = (str, bytes, int, float, type(None), ModuleType)
_DATA = (str, bytes, Number, Enum, PurePath, date, timedelta, re.Pattern, *_CONTAINERS)
"""The kinds of value that a constructor makes when it tidies an argument."""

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


class StoredCopyFinder:
    """Searches what one object holds."""

    def __init__(self, index: int, holder: object, live: Mapping[str, object]) -> None:
        """Take a holder, its index among the call's holders, and the call's arguments."""
        self._index = index
        self._places = [] if issubclass(type(holder), ModuleType) else walk(holder)
        self._live = live
        self._frozen: dict[int, bytes | None] = {}

    def find(
        self, member: str, names: set[str], *, by_name: bool, by_value: bool
    ) -> list[StoredCopy]:
        """Return the places that may hold a copy of one argument.

        A place that matches in both name and value is always likely to. `by_name` lets the name
        suffice, because a constructor may tidy what it stores, and `by_value` lets the value.
        """
        argument, bare = self._live[member], {name.strip("_") for name in names}

        def holds(name: object, value: object, depth: int) -> bool:
            is_named = type(name) is str and bare_name(name) in bare
            if (is_named and by_name and not depth) or (
                (is_named or by_value) and is_same(value, argument)
            ):
                return True
            if type(value) is set and not names.isdisjoint(value):
                return True  # A model may keep the names of the fields that were set.
            return depth < _MAX_DEPTH and any(holds(*item, depth + 1) for item in _items(value))

        found = []
        for path, value, first in self._places:
            if holds(path[-1], value, len(path) > 1):
                copy = _freeze(value, self._live, member)
                first_copy = self._shared_copy(first) if path[1:] else copy
                found.append(StoredCopy(self._index, path, copy, first_copy, is_likely=True))
            elif len(path) == 1 and issubclass(type(value), _DATA):
                copy = self._shared_copy(value)
                found.append(StoredCopy(self._index, path, copy, copy, is_likely=False))
        return found

    def _shared_copy(self, value: object) -> bytes | None:
        if id(value) not in self._frozen:
            self._frozen[id(value)] = _freeze(value, self._live, "")
        return self._frozen[id(value)]


def bare_name(attribute: str) -> str:
    """Return an attribute's name without the underscores and class name that make it private."""
    return attribute.rpartition("__")[2].strip("_")


def thaw(frozen: bytes, live: Mapping[str, object]) -> Any:
    """Rebuild a stored copy around this run's own arguments."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, key: Any) -> object:
            return live[key]

    return Unpickler(io.BytesIO(frozen)).load()


def _freeze(value: object, live: Mapping[str, object], member: str) -> bytes | None:
    """Pickle a value, with references in place of the arguments, which differ in each run."""
    keys = {
        id(each): key
        for key, each in live.items()
        if key == member or not issubclass(type(each), _ATOMS)
    }
    with suppress(Exception):
        pickler = _Pickler(frozen := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        pickler.keys, pickler.budget = keys, _MAX_PICKLED
        pickler.dump(value)
        return frozen.getvalue()
    return None


class _Pickler(pickle.Pickler):
    keys: dict[int, str]
    budget: int

    def persistent_id(self, each: object) -> str | None:
        self.budget -= 1
        if self.budget < 0:
            raise pickle.PicklingError("the value is too large to copy")
        return self.keys.get(id(each))


def _is_plain_container(value: object) -> bool:
    """Whether a value can be iterated without running code that someone has overridden."""
    return issubclass(type(value), _CONTAINERS) and not inspect.isfunction(
        type(value).__iter__  # type: ignore[attr-defined]
    )


def _items(value: Any) -> Iterator[tuple[object, object]]:
    if _is_plain_container(value) and len(value) <= _MAX_ITEMS:
        items = dict.items(value) if isinstance(value, dict) else ((None, each) for each in value)
        yield from list(items)
