"""Tell a value that the library passes on for its user from one that it chose by itself."""

import inspect
import re
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import CodeType, FrameType, FunctionType
from typing import Any

_SHARED = (type(None), bool, type(Ellipsis))
_MOST_KEYS = 50
_functions: dict[int, tuple[CodeType, FunctionType | None]] = {}


class GivenValues:
    """The values that have been passed into the library from outside."""

    def __init__(self) -> None:
        self._given: dict[tuple[str, int], tuple[Callable[[], Any], frozenset[str]]] = {}

    def add(self, name: str, value: Any, symbols: frozenset[str]) -> None:
        """Note a value, and the symbols on which that call has set it directly."""
        earlier = self._given.get(key := _key(name, value))
        if earlier and earlier[0]() is value:
            self._given[key] = (earlier[0], symbols & earlier[1])
        else:
            self._given[key] = (_reference(value), symbols)

    def add_items(self, value: Any) -> None:
        """Note the items of a table of settings, which the library may unpack into a call."""
        if type(value) is dict and len(value) <= _MOST_KEYS:
            for name, item in list(value.items()):
                if type(name) is str:
                    self.add(name, item, frozenset())

    def is_spelt_out(self, value: Any) -> bool:
        """Whether some text that came from outside, such as a template, has a literal in it."""
        if type(value) not in (str, int, float, bool, type(None)):
            return False
        literal = re.compile(rf"(?i)(?<!\w){re.escape(str(value))}(?!\w)")
        texts = (reference() for reference, _ in list(self._given.values()))
        return any(type(text) is str and literal.search(text) for text in texts)

    def is_forwarded(self, name: str, value: Any, symbol: str) -> bool:
        """Whether a value came from outside, by another way than a call of this very symbol."""
        found = self._given.get(_key(name, value))
        return found is not None and found[0]() is value and symbol not in found[1]


def function_of(frame: FrameType, code: CodeType) -> FunctionType | None:
    """Return the function that a frame runs, if its module holds it under its own name."""
    if (key := id(code)) not in _functions:
        _functions[key] = (code, _look_up(frame.f_globals, code))
    return _functions[key][1]


def _look_up(namespace: dict[str, Any], code: CodeType) -> FunctionType | None:
    with suppress(Exception):
        head, *path = code.co_qualname.split(".")
        found = namespace[head]
        for name in path:
            found = vars(found)[name]
        function = inspect.unwrap(getattr(found, "__func__", found))
        if inspect.isfunction(function) and function.__code__ == code:
            return function
    return None


def _key(name: str, value: Any) -> tuple[str, int]:
    """Go by identity. Python shares small values, so for those the name must match as well."""
    is_shared = (
        type(value) in _SHARED
        or (type(value) is int and -6 < value < 257)
        or (type(value) in (str, bytes, tuple) and len(value) < 2)
    )
    return name if is_shared else "", id(value)


def _reference(value: Any) -> Callable[[], Any]:
    """Hold a value weakly where that is possible, as an example may wait for it to be freed."""
    return weakref.ref(value) if type(value).__weakrefoffset__ else partial(_itself, value)


def _itself(value: Any) -> Any:
    return value
