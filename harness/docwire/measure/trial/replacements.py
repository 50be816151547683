"""What takes the place of a value that cannot simply be left out."""

import dataclasses
import inspect
import re
import string
from collections import deque
from collections.abc import Collection, Mapping
from datetime import timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from pathlib import PurePath
from typing import Any, NamedTuple

_WORD = "knocked_out"
_SERVER = re.compile(r"https?://[^/?#\s]+")
_ALPHABETS = (string.digits, string.ascii_lowercase, string.ascii_uppercase)
_HALF_TURN = str.maketrans(
    "".join(_ALPHABETS),
    "".join(each[len(each) // 2 :] + each[: len(each) // 2] for each in _ALPHABETS),
)
_PLAIN = (str, bytes, int, float, complex, Decimal, Fraction, timedelta, PurePath)


class NewInstance(NamedTuple):
    """Stands for a new object of a class, which is made only when a knock-out needs it."""

    kind: type


def replacements(value: Any, choices: Collection[Any] = ()) -> list[Any]:
    """Return other values of the same kind, in the order to try them."""
    if any(is_same(each, value) for each in choices):
        return [each for each in choices if not is_same(each, value)][:3]
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, Enum):
        return [each for each in type(value) if each is not value][:3]
    if isinstance(value, int | float | Decimal | Fraction | timedelta):
        return _other_amounts(value)
    if isinstance(value, str):
        # A digit is valid where a word is not: as a number, a version or an expression.
        return [each for each in (_WORD, _same_shape(value), "1") if each != value]
    if isinstance(value, bytes):
        return [_WORD.encode()]
    if isinstance(value, PurePath):
        return [type(value)(_WORD)]
    if isinstance(value, Mapping):
        return [{}]
    for kind in (list, set, deque, bytearray, tuple, frozenset):
        if type(value) is kind:
            # An empty one is worth replacing only if the library could fill it.
            return [kind()] if value or kind not in (tuple, frozenset) else []
    if inspect.isclass(value) and issubclass(value, BaseException):
        return [type("KnockedOutError", (Exception,), {})]
    if callable(value):
        return [doing_nothing(value)]
    return [NewInstance(type(value))] if _takes_no_arguments(type(value)) else []


def doing_nothing(function: Any) -> Any:
    """Return a function that takes anything and does nothing."""

    def nothing(*_args: Any, **_kwargs: Any) -> None:
        return None

    async def nothing_awaited(*_args: Any, **_kwargs: Any) -> None:
        return None

    return nothing_awaited if inspect.iscoroutinefunction(function) else nothing


def own_methods(kind: type) -> dict[str, Any]:
    """Return the methods through which an instance of a class could act."""
    return {
        name: method
        for base in reversed(kind.__mro__)
        for name, method in vars(base).items()
        if inspect.isfunction(method) and (name[0] != "_" or name == "__call__")
    }


def is_fillable(value: Any) -> bool:
    """Whether a value is an empty container, which differs from a default once it is filled."""
    return type(value) in (list, dict, set, deque) and not value


def is_default(value: Any, default: Any) -> bool:
    """Whether passing `value` is as good as passing nothing."""
    if type(value) is not type(default):
        return False
    if dataclasses.is_dataclass(value) and not inspect.isclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        return all(is_default(getattr(value, name, 0), getattr(default, name, 0)) for name in names)
    return is_same(value, default)


def is_same(one: Any, other: Any) -> bool:
    """Compare plain data by value, and anything else, whose `==` might run code, by identity."""
    if one is other:
        return True
    if isinstance(one, bool) or isinstance(other, bool):
        return False
    if isinstance(one, _PLAIN) and isinstance(other, _PLAIN):
        return isinstance(one, bytes) == isinstance(other, bytes) and bool(one == other)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(is_same, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(is_same(one[key], other[key]) for key in one)
    return isinstance(one, set | frozenset) and isinstance(other, set | frozenset) and one == other


def _takes_no_arguments(kind: Any) -> bool:
    """Whether a class has an `__init__`, written in Python, with no required parameter."""
    if not inspect.isfunction(initializer := kind.__init__):
        return False
    code = initializer.__code__
    defaults = len(initializer.__defaults__ or ()) + len(initializer.__kwdefaults__ or {})
    return code.co_argcount + code.co_kwonlyargcount - 1 == defaults


def _other_amounts(value: Any) -> list[Any]:
    """A neighbour, then a smaller and a larger one: a limit may only bite in one direction."""
    unit = timedelta(seconds=1) if isinstance(value, timedelta) else 1
    half = value // 2 if isinstance(value, int) else value / 2
    others = [value + unit, *(each for each in (half, value * 10) if each)]
    return [each for each in dict.fromkeys(others) if each != value]


def _same_shape(text: str) -> str:
    """Keep a text's shape, for a library that insists on one, but none of its letters or digits.

    A text that resembled the original, such as `backup1` for `backup2`, could name a real file.
    """
    if server := _SERVER.match(text):  # Any other server would be out of a trial's reach.
        return f"{server[0]}/{_WORD}"
    scrambled = "".join("x" if not each.isascii() else each for each in text).translate(_HALF_TURN)
    return scrambled if any(map(str.isalnum, text)) else text
