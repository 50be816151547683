"""The page's view of an object during a knock-out.

While the page's own code reads an attribute, compares, prints or copies, the echoes of the
knocked-out member are put back. While the library runs, they are out. So a read-back passes, and
only the library's use of the member can make a contract fail.
"""

import dis
import inspect
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from types import CodeType, MethodType
from typing import Any

from docwire.trials.echoes import is_named_tuple, stored, thaw
from docwire.trials.model import Echo
from docwire.trials.replacements import is_same

_ABSENT: Any = object()
_LOOKING_BUILTINS = {id(each) for each in (repr, str, ascii, format, print, hash, vars, isinstance)}
_LOOKING_MODULES = {"dataclasses", "copy", "pprint", "reprlib", "json", "_pickle", "_operator"}
_LOOKING_FUNCTIONS = {"asdict", "astuple", "evolve"}
_LOOKING_METHODS = {
    *("model_dump", "model_dump_json", "model_copy", "dict", "json", "copy"),
    *("_asdict", "_replace", "asdict", "as_dict", "to_dict", "to_json"),
    *("__repr__", "__str__", "__hash__", "__getstate__"),
}
_GETTER_STEPS = ("RESUME", "LOAD_FAST", "LOAD_ATTR", "RETURN_VALUE", "NOP")


@dataclass(slots=True)
class _Slot:
    owner: Any
    name: str
    original: Any
    knocked: Any
    knocked_items: Any
    """A shallow copy, to tell whether the library has changed a container since."""

    def is_untouched(self) -> bool:
        now = stored(self.owner).get(self.name, _ABSENT)
        return now is self.knocked and (
            self.knocked_items is None or is_same(now, self.knocked_items)
        )

    def put(self, value: Any) -> None:
        kind: Any = type if isinstance(self.owner, type) else object
        with suppress(AttributeError, TypeError):
            space = getattr(self.owner, "__dict__", None) if kind is object else None
            if space is not None and self.name in space and value is not _ABSENT:
                space[self.name] = value
            elif value is _ABSENT:
                kind.__delattr__(self.owner, self.name)
            else:
                kind.__setattr__(self.owner, self.name, value)


class View:
    """Puts echoes back, and takes them out again."""

    def __init__(self, on_lost_value: Callable[[], None]) -> None:
        self._on_lost_value = on_lost_value
        self._slots: dict[int, dict[str, _Slot]] = {}
        self._lost: set[tuple[int, str]] = set()
        self._holders: dict[int, tuple[object, set[str]]] = {}
        self._swapped: list[_Slot] = []
        self.is_shown = False

    def add(
        self, holder: object, names: set[str], echoes: Iterable[Echo], live: Mapping[Any, object]
    ) -> None:
        """Remember what the normal run had at each of an object's echoes."""
        self._holders.setdefault(id(holder), (holder, set()))[1].update(names)
        for path, value, first_value in echoes:
            owner, name, frozen = holder, path[-1], value
            for step in path[:-1]:
                owner = stored(owner).get(step, _ABSENT)
            if len(path) > 1 and name not in stored(owner):
                owner, name, frozen = holder, path[0], first_value
            knocked = stored(owner).get(name, _ABSENT)
            items = knocked.copy() if type(knocked) in (list, dict, set) else None
            try:
                slot = _Slot(owner, name, thaw(frozen or b"", live), knocked, items)
            except Exception:
                self._lost.add((id(owner), name))
            else:
                self._slots.setdefault(id(owner), {})[name] = slot

    def show(self, value: Any = None) -> Any:
        """Put the echoes back until `hide`. Returns `value` as the page should see it."""
        if not self.is_shown:
            self.is_shown = True
            slots = (slot for named in list(self._slots.values()) for slot in named.values())
            self._swapped = [slot for slot in slots if slot.is_untouched()]
            for slot in self._swapped:
                slot.put(slot.original)
        return self.seen(value)

    def seen(self, value: Any) -> Any:
        """Return `value`, or its twin if it is a tuple and so cannot be changed in place."""
        if any(owner == id(value) for owner, _ in self._lost):
            self._on_lost_value()
        if id(value) in self._slots and is_named_tuple(value):
            slots = self._slots[id(value)]
            return value._replace(**{name: slot.original for name, slot in slots.items()})
        return value

    def hide(self, value: Any = None) -> Any:
        """Take the echoes out again. Returns `value`, which the page has just computed."""
        if self.is_shown:
            if any(value is getattr(slot.owner, "__dict__", _ABSENT) for slot in self._swapped):
                value = dict(value)
            for slot in reversed(self._swapped):
                slot.put(slot.knocked)
            self.is_shown, self._swapped = False, []
        return value

    def reading(self, owner: Any, name: str) -> Any:
        """Prepare for the page to read `owner.name`. A computed property is left to the library."""
        if (id(owner), name) in self._lost:
            self._on_lost_value()
        slots = self._slots.get(id(owner)) or self._slots.get(id(type(owner))) or {}
        names = self._holders.get(id(owner), (None, set()))[1]
        if type(owner) is LeftOff or name in slots:
            self.show()
            return self.seen(owner) if is_named_tuple(owner) else owner
        if slots or names:
            getter = getattr(inspect.getattr_static(owner, name, None), "fget", None)
            if name == "__dict__" or name in names or _only_fetches(getter):
                self.show()
        return owner

    def calling(self, function: Any, args: tuple[Any, ...]) -> tuple[Any, tuple[Any, ...]]:
        """Prepare for a call by the page. Only one that merely looks gets to see the echoes."""
        self.hide()
        if function is getattr or function is hasattr:
            if len(args) > 1 and isinstance(args[1], str):
                return function, (self.reading(args[0], args[1]), *args[1:])
        elif self._only_looks(function, args):
            self.show()
            if type(function) is MethodType:
                function = MethodType(function.__func__, self.seen(function.__self__))
            return function, tuple(map(self.seen, args))
        return function, args

    def _only_looks(self, function: Any, args: tuple[Any, ...]) -> bool:
        if id(function) in _LOOKING_BUILTINS:
            return True
        if function is dict or function is set:
            return bool(args) and (id(args[0]) in self._holders or type(args[0]) in (list, tuple))
        if type(function) is MethodType:
            name = getattr(function, "__name__", "")
            return not args and (name in _LOOKING_METHODS or _only_fetches(function.__func__))
        if inspect.isroutine(function):
            module = str(getattr(function, "__module__", ""))
            return (
                module in _LOOKING_MODULES
                or (module.startswith("attr") and function.__name__ in _LOOKING_FUNCTIONS)
                or getattr(function, "__qualname__", "") == "str.format"
            )
        return type(function).__name__ == "attrgetter"


class LeftOff:
    """Stands where a marker was. To the page it still looks like the marker."""

    def __init__(self, marker: object, view: View) -> None:
        self.__marker, self.__view = marker, view

    def __getattribute__(self, name: str) -> Any:
        if not name.startswith("_LeftOff") and self.__view.is_shown:
            return getattr(self.__marker, name)
        return object.__getattribute__(self, name)

    def __eq__(self, other: object) -> bool:
        return bool(self.__marker == other) if self.__view.is_shown else self is other

    def __hash__(self) -> int:
        return id(self)

    def __repr__(self) -> str:
        return repr(self.__marker) if self.__view.is_shown else "<left off>"


def _only_fetches(function: object) -> bool:
    return inspect.isfunction(function) and _is_getter(function.__code__)


@cache
def _is_getter(code: CodeType) -> bool:
    """Whether the code is `return self.something`."""
    return all(step.opname.startswith(_GETTER_STEPS) for step in dis.get_instructions(code))
