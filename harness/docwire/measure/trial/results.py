"""Describe a value, to compare what a call gave back in two runs."""

import hashlib
import io
import pickle
from collections import deque
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from pathlib import PurePath
from types import BuiltinFunctionType, CoroutineType, FunctionType, MethodType, ModuleType
from typing import Any

from docwire.measure.observations import Result
from docwire.measure.trial.origins import Origin, Origins
from docwire.measure.trial.stored_copies import stored

_ATOMS = (type(None), bool, int, float, complex, str, bytes, bytearray, range)
_VALUES = (Decimal, Fraction, date, time, timedelta, PurePath)
_PLAIN = (*_ATOMS, *_VALUES)
_SEQUENCES = (list, tuple, deque)
_CODE = (type, FunctionType, MethodType, BuiltinFunctionType, ModuleType, CoroutineType)
_MOST_ITEMS = 2000
_LONGEST_TEXT = 1000


def describe(value: object, origins: Origins) -> Result:
    """Return plain data as text, and an object from another package as a hash of its value.

    None of the library's code is run. Its own objects go by their class's name alone, since they
    may merely hold the option.
    """
    if type(value) in _ATOMS and len(atom := _plain_text(value) or "") <= _LONGEST_TEXT:
        return Result(atom)
    parts: list[str] = []
    digests: list[str] = []
    seen: set[int] = set()
    pending: deque[Any] = deque([value])
    is_complete = True
    while pending and len(parts) < _MOST_ITEMS:
        each = pending.popleft()
        kind = type(each)
        if (text := _plain_text(each)) is not None:
            parts.append(text[:_LONGEST_TEXT])
            if len(text) > _LONGEST_TEXT:
                digests.append(_digest(text.encode(errors="replace")))
        elif issubclass(kind, dict):
            parts.append(f"{{{dict.__len__(each)}")
            pending.extend(part for item in list(dict.items(each))[:_MOST_ITEMS] for part in item)
        elif kind in _SEQUENCES:
            parts.append(f"[{len(each)}")
            pending.extend(list(each)[:_MOST_ITEMS])
        elif kind in (set, frozenset):
            parts.append(f"({len(each)}")
            pending.extend(sorted(list(each)[:_MOST_ITEMS], key=lambda x: _plain_text(x) or ""))
        else:
            parts.append(kind.__name__)
            if _goes_by_name(each, origins) or id(each) in seen:
                continue
            seen.add(id(each))
            if origins[kind.__module__] is Origin.USER:
                pending.append(stored(each))
            elif digest := _foreign_digest(each, origins):
                digests.append(digest)
            else:
                is_complete = False
    return Result(" ".join(parts), tuple(digests), is_complete and not pending)


def _plain_text(value: Any) -> str | None:
    kind = type(value)
    if kind in _ATOMS:
        return hex(value) if kind is int else repr(value)
    if issubclass(kind, Enum):
        return str(value.name)
    if not issubclass(kind, _PLAIN):
        return None
    base: Any = next(each for each in _PLAIN if issubclass(kind, each))
    return str(base.__repr__(value))


def is_library_object(value: object, origins: Origins) -> bool:
    """Whether a value is an instance of one of the library's classes, and not a class itself."""
    kind = type(value)
    if kind in _ATOMS or issubclass(kind, type):
        return False
    return any(origins[base.__module__] is Origin.LIBRARY for base in kind.__mro__)


def _goes_by_name(value: object, origins: Origins) -> bool:
    return issubclass(type(value), _CODE) or is_library_object(value, origins)


def _foreign_digest(value: object, origins: Origins) -> str:
    """Return a hash of an object's pickle, or nothing if it has none, as a generator has not."""
    budget = _MOST_ITEMS

    class Pickler(pickle.Pickler):
        def persistent_id(self, each: object) -> str | None:
            nonlocal budget
            if (budget := budget - 1) < 0:
                raise pickle.PicklingError("the value is too large to compare")
            return type(each).__name__ if _goes_by_name(each, origins) else None

    if hasattr(type(value), "__next__") and not isinstance(value, io.StringIO | io.BytesIO):
        return ""  # An iterator has its items only when they are asked for.
    try:
        Pickler(pickled := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    except Exception:
        return ""
    return _digest(pickled.getvalue())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
