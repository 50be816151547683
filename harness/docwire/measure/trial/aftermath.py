"""Note what follows from a call besides its own result, so that an injection can show there.

A value that is given to a constructor or a builder seldom changes what that call returns. It
changes what the library returns later, or what it has put into its own objects.
"""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from types import FrameType
from typing import Any

from docwire.measure.observations import Result
from docwire.measure.trial.arguments import Arguments
from docwire.measure.trial.interception import Call
from docwire.measure.trial.masks import DISPLAYING
from docwire.measure.trial.origins import Origins
from docwire.measure.trial.results import describe, is_library_object
from docwire.measure.trial.stored_copies import stored
from docwire.options.model import Target

_MOST_RESULTS = 10
"""Of each function."""
_MOST_PARTS = 300

_Steady = Callable[[str], str]


class Aftermath:
    """The later results and the states of one run."""

    def __init__(self, origins: Origins) -> None:
        self.notes_results = False
        self._origins = origins
        self._results: dict[tuple[str, str], list[Result]] = {}
        self._followed: dict[Call, tuple[set[Target], dict[str, Any]]] = {}
        self._targets: set[Target] = set()
        self._states: list[tuple[set[Target], dict[str, Result]]] = []
        self._copies: set[str] = set()

    def follow(self, call: Call, arguments: Arguments, targets: set[Target]) -> None:
        """Note the state that a call leaves, for those targets of which it is the first call."""
        if new := targets - self._targets:
            self._targets |= new
            self._followed[call] = new, arguments.named_globals()

    def disregard(self, value: object, name: str) -> None:
        """Leave the parts of a value and its option's name out of the state, as mere copies."""
        self._copies = {*describe(value, self._origins).text.split(" "), repr(name)}

    def ended(self, call: Call) -> None:
        """Describe the objects that a call has worked on, if it is followed."""
        if call in self._followed:
            targets, variables = self._followed.pop(call)
            roots = {"result": call.result} if call.result is not call.receiver else {}
            roots |= {"self": call.receiver, **variables}
            state = {x: each for x, each in self._parts(roots) if each.text not in self._copies}
            self._states.append((targets, state))

    def returned(self, frame: FrameType, result: object) -> None:
        """Note what the library has returned to a caller outside it."""
        if self.notes_results and (code := frame.f_code).co_name not in DISPLAYING:
            function = (str(frame.f_globals.get("__name__")), code.co_qualname)
            if len(own := self._results.setdefault(function, [])) < _MOST_RESULTS:
                own.append(describe(result, self._origins))

    def results(self, steady: _Steady) -> dict[tuple[str, str], tuple[str, ...]]:
        """Return the results of each function."""
        return {x: tuple(_text(y, steady) for y in own) for x, own in list(self._results.items())}

    def states(self, steady: _Steady) -> dict[Target, Mapping[str, str]]:
        """Return the state after each target's call."""
        found: dict[Target, Mapping[str, str]] = {}
        for targets, state in self._states:
            steadied = {path: _text(each, steady) for path, each in state.items()}
            found |= dict.fromkeys(targets, steadied)
        return found

    def _parts(self, roots: Mapping[str, object]) -> Iterator[tuple[str, Result]]:
        """Yield what the library's objects and plain containers hold, nearest first, by path."""
        pending = deque((name, each) for name, each in roots.items() if self._is_opened(each))
        seen = {id(each) for _, each in pending}
        left = _MOST_PARTS
        while pending and left:
            path, holder = pending.popleft()
            for step, value in self._contents(holder)[:left]:
                left -= 1
                if type(value) not in (dict, list, tuple, set):
                    yield path + step, describe(value, self._origins)
                if self._is_opened(value) and id(value) not in seen:
                    seen.add(id(value))
                    pending.append((path + step, value))

    def _is_opened(self, value: object) -> bool:
        is_own = is_library_object(value, self._origins) and not issubclass(type(value), Enum)
        return is_own or issubclass(type(value), dict | list | tuple)

    def _contents(self, holder: Any) -> list[tuple[str, object]]:
        found = [(f".{name}", value) for name, value in stored(holder).items()]
        if issubclass(type(holder), dict):
            items = list(dict.items(holder))[:_MOST_PARTS]
            return found + [(f"[{describe(x, self._origins).text}]", each) for x, each in items]
        for kind in (list, tuple):
            if issubclass(type(holder), kind):
                own = zip(range(_MOST_PARTS), kind.__iter__(holder), strict=False)
                found += [(f"[{index}]", each) for index, each in own]
        return found


def _text(result: Result, steady: _Steady) -> str:
    """Return a result as one string, since hundreds of tuples are slow to send."""
    return " ".join((steady(result.text), *result.digests))
