"""Describe the plain data in a value, to compare what a call returned in two runs."""

from collections import deque
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from pathlib import PurePath
from typing import Any

_ATOMS = (type(None), bool, int, float, complex, str, bytes, bytearray, range)
_VALUES = (Decimal, Fraction, date, time, timedelta, PurePath)
_SEQUENCES = (list, tuple, deque)
_MOST_ITEMS = 2000
_LONGEST_TEXT = 100_000


def describe(value: object) -> str:
    """Return a value as text, with only the class's name for an object that is not plain data.

    None of the library's code is run, and an object that merely holds an option stays opaque.
    """
    parts: list[str] = []
    pending: deque[Any] = deque([value])
    while pending and len(parts) < _MOST_ITEMS:
        each = pending.popleft()
        kind = type(each)
        if issubclass(kind, Enum):
            parts.append(each.name)
        elif issubclass(kind, dict):
            parts.append(f"{{{dict.__len__(each)}")
            pending.extend(part for item in list(dict.items(each))[:_MOST_ITEMS] for part in item)
        elif kind in _SEQUENCES:
            parts.append(f"[{len(each)}")
            pending.extend(list(each)[:_MOST_ITEMS])
        elif kind in (set, frozenset):
            parts += sorted(map(_leaf, list(each)[:_MOST_ITEMS]))
        else:
            parts.append(_leaf(each))
    return " ".join(parts)


def _leaf(value: object) -> str:
    base: Any = next((each for each in (*_ATOMS, *_VALUES) if issubclass(type(value), each)), None)
    if base is None:
        return type(value).__name__
    return hex(value) if type(value) is int else str(base.__repr__(value))[:_LONGEST_TEXT]
