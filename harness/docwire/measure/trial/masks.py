"""Keep a mere read-back of an option from failing a knock-out.

While the example's own code runs, each object that stores the knocked-out option shows what it held
in the normal run. While the library runs, it holds what it really got. So `assert spec.size == 3`
passes, and only the library's use of the option can make the example fail.
"""

import inspect
import re
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from types import CodeType, FrameType
from typing import Any

from docwire.measure.observations import Masking, StoredCopy
from docwire.measure.trial.origins import Origin, Origins
from docwire.measure.trial.replacements import is_same
from docwire.measure.trial.stored_copies import bare_name, is_named_tuple, stored, thaw

_ABSENT: Any = object()
DISPLAYING = {
    *("model_dump", "model_dump_json", "model_copy", "model_fields_set", "dict", "json", "copy"),
    *("_asdict", "_replace", "asdict", "astuple", "as_dict", "to_dict", "to_json", "evolve"),
    *("__repr__", "__str__", "__format__", "__hash__", "__eq__", "__ne__", "__iter__"),
    *("__getstate__", "__reduce__", "__reduce_ex__", "__copy__", "__deepcopy__", "__replace__"),
}
"""Functions that by custom only show or copy what an object stores.

The name counts only where the source does not show that the function computes with the value.
"""
_ORDERING = {"__lt__", "__le__", "__gt__", "__ge__"}
_FORMATTING_MODULES = {"dataclasses", "reprlib", "pprint", "json", "unittest", "typing"}
_COPYING = re.compile(r"copy|clone|replace|evolve")
_COPYING_MODULES = {"copy", "dataclasses"}
_WAITING_MODULES = {"threading", "selectors", "socket"}


class _Zone(Enum):
    """What a thread is doing. The stored values are shown unless some thread is `WORKING`."""

    USER = "running the example"
    READING = "in a function that only gives the value back"
    SHOWING = "in the `__repr__` of an object that stores the option, whatever that computes"
    WORKING = "in the library, or in other code that acts on the object"
    WAITING = "blocked on behalf of the library, as a background thread mostly is"


_LIBRARY, _WORKING = Origin.LIBRARY, _Zone.WORKING  # Looking up a member is slow on Python 3.11.


class _Thread(threading.local):
    def __init__(self) -> None:
        self.zones: list[tuple[FrameType | None, _Zone]] = [(None, _Zone.USER)]


@dataclass(slots=True)
class _Slot:
    """One attribute, with its value in the normal run and in this one."""

    owner: Any
    name: str
    original: Any
    knocked: Any
    knocked_items: Any
    """A shallow copy, to tell whether the library has changed a container since."""

    def holds(self, value: Any) -> bool:
        return stored(self.owner).get(self.name, _ABSENT) is value

    def is_untouched(self) -> bool:
        return self.holds(self.knocked) and (
            self.knocked_items is None or is_same(self.knocked, self.knocked_items)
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


class Masks:
    """Swaps the stored values in and out as control passes between the example and the library."""

    def __init__(self, masking: Masking, names: set[str], origins: Origins) -> None:
        """Take what the source says, and the names under which the option may be stored."""
        self.has_been_used = False
        self.has_unmasked_copy = False
        self._masking = masking
        self._origins = origins
        self._names = {name.strip("_") for name in names}
        self._slots: dict[tuple[int, str], _Slot] = {}
        self._shown: list[_Slot] = []
        self._methods: set[int] = set()
        self._working = 0
        self._thread = _Thread()
        self._lock = threading.RLock()

    @property
    def is_reading(self) -> bool:
        """Whether this thread is running the example, and not the library."""
        return self._thread.zones[-1][1] in (_Zone.USER, _Zone.READING, _Zone.SHOWING)

    @property
    def is_working(self) -> bool:
        """Whether this thread is running the library, or other code that acts on the object."""
        return self._thread.zones[-1][1] is _WORKING

    def add(
        self, holders: list[Any], copies: Iterable[StoredCopy], live: Mapping[str, object]
    ) -> None:
        """Remember what the normal run had in each stored copy of one call."""
        with self._lock:
            self._hide()
            for copy in filter(self._is_masked, copies):
                self._add(holders[copy.holder], copy, live)
            self._show()

    def entered(self, frame: FrameType, code: CodeType, origin: Origin) -> bool:
        """Follow a thread into a frame, and return whether that changes its zone."""
        zones = self._thread.zones
        before = zones[-1][1]
        if before is _WORKING and origin is _LIBRARY:
            return False
        if (zone := self._zone(frame, code, origin, before)) is before:
            return False
        zones.append((frame, zone))
        self._move(before, zone)
        return True

    def left(self, frame: FrameType) -> None:
        """Follow a thread out of a frame."""
        zones = self._thread.zones
        if zones[-1][0] is frame:
            self._move(zones.pop()[1], zones[-1][1])

    def _zone(self, frame: FrameType, code: CodeType, origin: Origin, zone: _Zone) -> _Zone:
        if origin is Origin.USER:
            # A method that a subclass gives the object, and the library calls, is part of its work.
            is_override = zone is _Zone.WORKING and id(code) in self._methods
            return _Zone.WORKING if is_override else _Zone.USER
        module = frame.f_globals.get("__name__")
        if zone is _Zone.WORKING or zone is _Zone.WAITING:
            return _Zone.WAITING if module in _WAITING_MODULES else _Zone.WORKING
        if zone is _Zone.SHOWING or self._is_showing_itself(frame, code):
            return _Zone.SHOWING
        masking, function = self._masking, (module, code.co_qualname)
        if function in masking.computers or (masking.is_narrow and _may_copy(frame, code)):
            return _Zone.WORKING
        if zone is _Zone.READING or function in masking.getters:
            return _Zone.READING
        is_generated = code.co_filename.startswith("<")
        if code.co_name in DISPLAYING or (is_generated and code.co_name in _ORDERING):
            is_doubted = masking.is_narrow and origin is Origin.LIBRARY and not is_generated
            return _Zone.WORKING if is_doubted else _Zone.READING
        if origin is Origin.LIBRARY:
            return _Zone.READING if code.co_name in self._names else _Zone.WORKING
        package = str(module).partition(".")[0]
        acts = id(code) in self._methods or masking.is_narrow
        return _Zone.WORKING if acts and package not in _FORMATTING_MODULES else zone

    def _is_showing_itself(self, frame: FrameType, code: CodeType) -> bool:
        """A `__repr__` often branches on an option only to decide whether to show it."""
        if code.co_name != "__repr__" or not code.co_argcount or self._masking.is_narrow:
            return False
        receiver = frame.f_locals.get(code.co_varnames[0])
        return any(slot.owner is receiver for slot in self._slots.values())

    def _move(self, before: _Zone, after: _Zone) -> None:
        if step := (after is _Zone.WORKING) - (before is _Zone.WORKING):
            with self._lock:
                self._working += step
                self._hide()
                self._show()

    def _show(self) -> None:
        if not self._working:
            self._shown = [slot for slot in self._slots.values() if slot.is_untouched()]
            for slot in self._shown:
                slot.put(slot.original)

    def _hide(self) -> None:
        while self._shown:
            slot = self._shown.pop()
            if slot.holds(slot.original):
                slot.put(slot.knocked)
            else:  # The example has assigned to the attribute, so it is no stored copy now.
                del self._slots[id(slot.owner), slot.name]

    def _is_masked(self, copy: StoredCopy) -> bool:
        name, masking = copy.path[-1], self._masking
        if name in masking.copies:
            return True
        is_own = bare_name(name) in self._names
        return copy.is_likely and name not in masking.computed and (is_own or not masking.is_narrow)

    def _add(self, holder: Any, copy: StoredCopy, live: Mapping[str, object]) -> None:
        owner, name, frozen = holder, copy.path[-1], copy.value
        for step in copy.path[:-1]:
            owner = stored(owner).get(step, _ABSENT)
        if len(copy.path) > 1 and name not in stored(owner):
            owner, name, frozen = holder, copy.path[0], copy.first_value
        knocked = stored(owner).get(name, _ABSENT)
        try:
            original = thaw(frozen or b"", live)
        except Exception:
            self.has_unmasked_copy = True
            return
        items = knocked.copy() if type(knocked) in (list, dict, set) else None
        if original is knocked or (items is None and is_same(original, knocked)):
            return
        if is_named_tuple(owner):
            self.has_unmasked_copy = True
            return
        self._slots[id(owner), name] = _Slot(owner, name, original, knocked, items)
        self.has_been_used = True
        bases = (base.__module__ for base in type(owner).__mro__)
        for module in (*bases, *_COPYING_MODULES, *_WAITING_MODULES):
            self._origins.follow(module)
        # A method that the owner inherits from another package acts on the value too.
        methods = (each for base in type(owner).__mro__ for each in vars(base).values())
        self._methods.update(id(each.__code__) for each in methods if inspect.isfunction(each))


def _may_copy(frame: FrameType, code: CodeType) -> bool:
    """Whether a function may make a new object, which would keep the value that a mask shows."""
    if _COPYING.search(code.co_name) or any(map(_COPYING.search, code.co_names)):
        return True
    made = (frame.f_globals.get(name) for name in code.co_names)
    return "type" in code.co_names or any(issubclass(type(each), type) for each in made)


class LeftOff:
    """Stands where a marker was. To the example, it still looks like the marker."""

    def __init__(self, marker: object, masks: Masks) -> None:
        self.__marker, self.__masks = marker, masks

    def __getattribute__(self, name: str) -> Any:
        if not name.startswith("_LeftOff") and self.__masks.is_reading:
            return getattr(self.__marker, name)
        return object.__getattribute__(self, name)

    def __eq__(self, other: object) -> bool:
        return bool(self.__marker == other) if self.__masks.is_reading else self is other

    def __hash__(self) -> int:
        return id(self)

    def __repr__(self) -> str:
        return repr(self.__marker) if self.__masks.is_reading else "<left off>"
