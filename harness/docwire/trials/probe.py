"""Follow a contract's use of the catalogued symbols, for `Recorder` and `Knocker`."""

import inspect
import sys
import threading
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from types import MethodType
from typing import Any

from docwire.library.symbols import Entry, Library
from docwire.running.limits import TimedOut
from docwire.trials.model import CallKey
from docwire.trials.view import View

MADE = "<made>"
"""Stands, among a call's arguments, for what the call returned."""


@dataclass(eq=False)
class Call:
    """The page calling a symbol, or applying to an object the decorator that such a call made."""

    key: CallKey
    entry: Entry
    contract: str
    function: Any
    args: list[Any] = field(default_factory=list)
    kwargs: dict[str, Any] = field(default_factory=dict)
    places: dict[str, int | str] = field(default_factory=dict)
    given: dict[str, Any] = field(default_factory=dict)
    """The members that the page set, as it set them."""
    origin: "Call | None" = None
    """For an application, the call that made the decorator."""
    has_at_sign: bool = False
    thread: int = field(default_factory=threading.get_ident)
    result: Any = None
    is_knocked: bool = False

    @property
    def live(self) -> dict[str, Any]:
        """The objects of this run that an echo may refer to."""
        maker = self.origin or self
        return {**maker.given, MADE: maker.result} if self.origin else maker.given


class Probe:
    """The hooks that `instrument` puts into a contract."""

    def __init__(self, library: Library, view: View) -> None:
        self.view = view
        self.contract = ""
        """The contract that is running; empty while one runs that can give no evidence."""
        self._library = library
        self._visits: Counter[int] = Counter()
        self._pending: dict[tuple[int, int], Call] = {}
        self._unfinished: dict[Call, None] = {}
        self._made: dict[int, Call] = {}

    def starting(self, call: Call) -> None:
        """A call is about to happen, and may still be changed."""

    def returned(self, call: Call) -> None:
        """A call has returned, and its result may still be changed."""

    def raised(self, call: Call) -> None:
        """A call has raised."""

    def marking(self, entry: Entry, marker: object) -> object:
        """A symbol marks a type. Return what takes its place."""
        return marker

    def passed(self, key: CallKey, *, is_refusal: bool) -> None:
        """A stretch of the page that may catch errors has ended, perhaps with a refusal."""

    def finish(self, error: BaseException | None) -> None:
        """The run is over."""
        if self.is_refusal(error):
            self.passed((-1, 0), is_refusal=True)
        if not isinstance(error, TimedOut):
            for call in list(self._unfinished):
                self.raised(call)

    def before(self, site: int, function: Any, /, *args: Any, **kwargs: Any) -> Callable[[], Any]:
        """Return the call, ready to be made. A partial adds no Python frame."""
        place = (id(sys._getframe(1)), site)
        self._pending.pop(place, None)
        while type(function) is partial and self._library.entry(function.func):
            args, kwargs = (*function.args, *args), function.keywords | kwargs
            function = function.func
        if entry := self._library.entry(function):
            if entry.signature.is_method and type(function) is not MethodType and args:
                function, args = MethodType(function, args[0]), args[1:]
            call = self._call(site, entry, function, args, kwargs)
        elif id(function) in self._made and len(args) == 1 and callable(args[0]) and not kwargs:
            call = self._application(site, function, args[0])
        else:
            function, args = self.view.calling(function, args)
            return partial(function, *args, **kwargs) if callable(function) else function
        self._start(call)
        self._pending[place] = call
        return partial(call.function, *call.args, **call.kwargs)

    def after(self, site: int, result: Any) -> Any:
        """Return the result of the call that `before` prepared."""
        result = self.view.hide(result)
        call = self._pending.pop((id(sys._getframe(1)), site), None)
        if call is None:
            return result
        if inspect.iscoroutine(result):
            return self._awaited(call, result)
        return self._end(call, result)

    def decorator(self, site: int, decorator: Any) -> Any:
        """Return what is applied in place of the expression after an `@`."""
        entry = self._library.entry(decorator)
        if entry is None and id(decorator) not in self._made:
            return decorator
        if entry is None:
            call = self._application(site, decorator, None)
        else:
            call = Call(self._key(site), entry, self.contract, decorator)
        call.has_at_sign = True
        self.starting(call)
        self._pending[id(sys._getframe(1)), site] = call
        return call.function

    def decorating(self, site: int) -> Callable[[Any], Any]:
        """Return a decorator that runs just before the one at `site`."""
        call = self._pending.get((id(sys._getframe(1)), site))

        def begin(decorated: Any) -> Any:
            if call is not None:
                call.args = [decorated]
                self._unfinished[call] = None
            return decorated

        return begin

    def decorated(self, site: int) -> Callable[[Any], Any]:
        """Return a decorator that runs just after the one at `site`."""
        place = (id(sys._getframe(1)), site)
        self._pending.pop(place, None)

        def end(result: Any) -> Any:
            call = self._pending.pop(place, None)
            return result if call is None else self._end(call, result)

        return end

    def marker(self, marker: Any) -> Any:
        """Return what stands in `Annotated[…]` in place of a marker."""
        made = self._made.get(id(marker))
        entry = made.entry if made else self._library.entry(marker)
        return self.marking(entry, marker) if entry else marker

    @contextmanager
    def watch(self, site: int) -> Iterator[None]:
        """See the errors that leave a body, before the page can catch them."""
        key, earlier = self._key(site), set(self._unfinished)
        try:
            yield
        except TimedOut:
            raise
        except BaseException as error:
            self.passed(key, is_refusal=self.is_refusal(error))
            for call in list(self._unfinished):
                if call not in earlier and call.thread == threading.get_ident():
                    self.raised(call)
            raise
        else:
            self.passed(key, is_refusal=False)
        finally:
            self.view.hide()

    def is_refusal(self, error: BaseException | None) -> bool:
        """Whether an error is, or comes of, one by which the library rejects a declaration."""
        pending, seen = [error], set()
        while pending and self._library.refusals:
            each = pending.pop()
            if isinstance(each, self._library.refusals):
                return True
            if each is not None and id(each) not in seen:
                seen.add(id(each))
                pending += [each.__cause__, each.__context__]
                pending += each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        return False

    def _key(self, site: int) -> CallKey:
        self._visits[site] += 1
        return site, self._visits[site] - 1

    def _call(
        self, site: int, entry: Entry, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Call:
        places = entry.signature.places(args, kwargs)
        given = {
            member: args[place] if isinstance(place, int) else kwargs[place]
            for member, place in places.items()
        }
        key = self._key(site)
        return Call(key, entry, self.contract, function, list(args), kwargs, places, given)

    def _application(self, site: int, decorator: Any, decorated: Any) -> Call:
        origin = self._made[id(decorator)]
        key = self._key(site)
        return Call(key, origin.entry, self.contract, decorator, [decorated], origin=origin)

    def _start(self, call: Call) -> None:
        self.view.hide()
        self.starting(call)
        self._unfinished[call] = None

    def _end(self, call: Call, result: Any) -> Any:
        del self._unfinished[call]
        call.result = result
        self.returned(call)
        is_wrapped = call.has_at_sign or any(call.result is each for each in call.args)
        if call.origin is None and not is_wrapped and type(result).__name__ not in _PLAIN_TYPES:
            self._made[id(call.result)] = call
        return call.result

    async def _awaited(self, call: Call, coroutine: Coroutine[Any, Any, Any]) -> Any:
        return self._end(call, await coroutine)


# Equal values of these may be one object, so meeting one again says nothing of where it came from.
_PLAIN_TYPES = {"NoneType", "bool", "int", "float", "str", "bytes", "tuple", "frozenset"}
