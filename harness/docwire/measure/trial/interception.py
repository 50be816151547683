"""Intercept the calls that set options, at the callee, wherever the call is written.

A call counts if it enters the library from outside, or if the library makes it to forward a value
that came from outside. What the library passes of its own accord is no evidence.
"""

import inspect
import linecache
import threading
import traceback
from collections import Counter
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any

from docwire.measure.observations import MOST_MAPPED_CALLS
from docwire.measure.trial.arguments import Argument, Arguments
from docwire.measure.trial.entry_points import EntryPoint, EntryPoints, Role, Watched, is_generated
from docwire.measure.trial.forwarding import GivenValues, function_of
from docwire.measure.trial.origins import Origin, Origins
from docwire.measure.trial.replacements import is_default, is_fillable
from docwire.measure.trial.tracing import Listener
from docwire.options.model import Target
from docwire.options.symbols import Entry

_LIBRARY, _USER = Origin.LIBRARY, Origin.USER
_PLAIN_RESULTS = (type(None), bool, int, float, str, bytes, tuple, frozenset)
"""Equal values of these may be one object, so meeting one again says nothing of its source."""


@dataclass(eq=False)
class Call:
    """One call of a symbol."""

    entry: Entry
    role: Role
    given: dict[str, Argument]
    """The members that the call sets, as the caller set them."""
    visits: dict[str, int]
    """For each of those, and under "" for the symbol itself, how many such calls came before."""
    is_direct: bool
    """Whether an example's own code made the call."""
    receiver: Any
    result: Any = None
    applications: int = 0
    """How often the result has been applied as a decorator."""
    defaults: list[str] = field(default_factory=list)
    """The members that the call passes at their default value."""
    omitted: list[str] = field(default_factory=list)
    """The members that a call from outside the library could set, and leaves at their default."""

    @property
    def holders(self) -> list[Any]:
        """The objects that may store the arguments."""
        return [self.result, self.receiver]


class Probe:
    """Is told of each intercepted call. The observers give the methods their meaning."""

    symbol = ""
    """The one symbol that matters to the probe, if it is only one."""
    wants_omitted = False
    """Whether `Call.omitted` is worth filling in."""

    def starting(self, call: Call, arguments: Arguments) -> None:
        """A call has been entered, and its arguments may still be changed."""

    def returned(self, call: Call) -> None:
        """A call has returned."""

    def yielded(self, call: Call, value: Any) -> None:
        """A call of a generator function has yielded."""

    def raised(self, call: Call, error: BaseException) -> None:
        """A call has raised."""

    def applied(self, call: Call, decorated: Any) -> None:
        """The result of a call has been applied as a decorator, and has returned `decorated`."""

    def left_library(self, frame: FrameType, result: Any, error: BaseException | None) -> None:
        """A frame that was entered from outside the library has returned or raised."""


class _Thread(threading.local):
    is_inside = False

    def __init__(self) -> None:
        self.crossings: list[FrameType] = []
        """The frames at which this thread has entered or left the library."""


class Interceptor(Listener):
    """Turns a tracer's events into the calls of a probe."""

    def __init__(self, points: EntryPoints, origins: Origins, probe: Probe) -> None:
        self.made: dict[int, list[Call]] = {}
        """The calls that made each object, by its id, to know it again as a decorator or marker."""
        self.is_mapping = False
        """Whether the run only chooses tests for later trials. See `Trial.map_only`."""
        self.is_long = False
        """Whether such a run has entered the library so often that less of it is followed."""
        self._entries = 0
        self._points = points
        self._names = points.names
        self._origins = origins
        self._probe = probe
        self._thread = _Thread()
        self._given = GivenValues()
        self._visits: Counter[Target] = Counter()
        self._calls: dict[FrameType, list[Call]] = {}
        self._applications: dict[FrameType, list[Call]] = {}

    def is_followed(self, frame: FrameType) -> bool:
        """Whether a frame is that of an intercepted call."""
        return frame in self._calls

    def entered(self, frame: FrameType, code: CodeType, origin: Origin, is_new: bool) -> bool:
        """See `Listener`. This runs for every call of a trial, so the common case comes first."""
        thread, watched, name = self._thread, None, code.co_name
        if is_new and (name in self._names or name == "__init__"):
            watched = self._points.by_code.get(id(code))
            if watched is None and name == "__init__" and is_generated(code):
                watched = self._points.adopt(type(Arguments(frame, code, None).first), code)
        is_outside = not thread.is_inside
        if watched and not is_outside and origin is _LIBRARY and not self._matters(watched):
            return False
        if not is_outside and is_new and watched is None and origin is not _USER:
            return False
        if is_outside and self.is_long and not (watched and self._is_users_call(frame)):
            return False
        if watched or (is_new and is_outside and origin is _LIBRARY):
            self._intercept(frame, code, watched, is_library=origin is _LIBRARY)
        is_followed = frame in self._calls or frame in self._applications
        if is_outside:
            is_crossing = origin is _LIBRARY or is_followed
        else:  # An `__init__` that was generated for a user's subclass is not the user's code.
            is_crossing = origin is _USER and not (watched and (watched.always or watched.by_owner))
        if is_crossing:
            thread.is_inside = is_outside
            thread.crossings.append(frame)
            self._entries += is_outside
            if self.is_mapping and self._entries > MOST_MAPPED_CALLS:
                self.is_long, self.wants_lines = True, False
            return True
        return is_followed

    def suspended(self, frame: FrameType, value: Any) -> None:
        """See `Listener`."""
        self._cross_back(frame)
        if frame in self._calls and frame.f_code.co_flags & inspect.CO_GENERATOR:
            for call in self._calls[frame]:
                self._probe.yielded(call, value)

    def ended(self, frame: FrameType, result: Any, error: BaseException | None) -> None:
        """See `Listener`."""
        has_left = self._cross_back(frame) and not self._thread.is_inside
        for call in self._calls.pop(frame, ()):
            if error is None:
                self._return(call, result)
            elif not isinstance(error, GeneratorExit):
                self._probe.raised(call, error)
        for call in self._applications.pop(frame, ()):
            call.applications += 1
            if error is None:
                self._probe.applied(call, result)
            else:
                self._probe.raised(call, error)
        if has_left:
            self._probe.left_library(frame, result, error)

    def _cross_back(self, frame: FrameType) -> bool:
        thread = self._thread
        if not thread.crossings or thread.crossings[-1] is not frame:
            return False
        thread.crossings.pop()
        thread.is_inside = not thread.is_inside
        return True

    def _is_users_call(self, frame: FrameType) -> bool:
        callers = (each for each, _ in traceback.walk_stack(frame.f_back))
        origins = (self._origins[each.f_globals.get("__name__")] for each in callers)
        return next((each for each in origins if each in (_USER, _LIBRARY)), _USER) is _USER

    def _intercept(
        self, frame: FrameType, code: CodeType, watched: Watched | None, *, is_library: bool
    ) -> None:
        if not code.co_flags & inspect.CO_OPTIMIZED:
            return  # The body of a module or a class has no arguments.
        is_outside = not self._thread.is_inside
        function = watched.function if watched else function_of(frame, code)
        arguments = Arguments(frame, code, function)
        points = watched.entry_points(arguments.first) if watched else ()
        caller = self._caller(frame) if is_outside and watched else None
        # Code that is compiled while the library runs, such as a template, belongs to no module.
        is_compiled = frame.f_back is not None and "__name__" not in frame.f_back.f_globals
        calls = [
            self._call(point, arguments, caller, is_outside=is_outside, is_compiled=is_compiled)
            for point in points
        ]
        calls = [call for call in calls if is_outside or call.given]
        if is_outside and (calls or is_library):
            self._note_given(arguments, calls)
        if watched and is_outside and self.made:
            self._note_application(frame, watched, arguments.passed)
        if calls:
            self._calls[frame] = calls
            for call in calls:
                self._probe.starting(call, arguments)
            arguments.apply()

    def _matters(self, watched: Watched) -> bool:
        """Whether the probe wants to hear of the library's own calls of a function."""
        symbol = self._probe.symbol
        return symbol in watched.with_members if symbol else bool(watched.with_members)

    def _call(
        self,
        point: EntryPoint,
        arguments: Arguments,
        caller: FrameType | None,
        *,
        is_outside: bool,
        is_compiled: bool,
    ) -> Call:
        entry, role, signature = point.entry, point.role, point.entry.signature
        is_direct = caller is not None and caller.f_globals.get("__name__") == "__main__"
        has_receiver = role in (Role.METHOD, Role.INITIALIZER, Role.CLASS_HOOK)
        call = Call(entry, role, {}, {}, is_direct, arguments.first if has_receiver else None)
        # A subclass gives its own meaning to keywords that its base does not declare, as fields.
        is_subclass = point.is_inherited and signature.symbol not in _classes(arguments.first)
        for member, argument in arguments.members(signature, role is not Role.FUNCTION).items():
            value = argument.value
            if is_subclass and member not in signature.named:
                continue
            if (role is Role.CLASS_HOOK) != (member in signature.class_keywords) and (
                role is Role.CLASS_HOOK or not argument.is_variable
            ):
                continue
            if not is_outside and not (
                self._given.is_forwarded(member, value, entry.path)
                or (is_compiled and self._given.is_spelt_out(value))
            ):
                continue
            if is_default(value, signature.default(member)) and not is_fillable(value):
                call.defaults.append(member)
            elif not (argument.position is not None and _is_decorated(value, caller)):
                call.given[member] = argument
        if is_outside and self._probe.wants_omitted and self._probe.symbol in ("", entry.path):
            call.omitted = [
                member
                for member in signature.members
                if member not in call.given
                and (role is Role.CLASS_HOOK) == (member in signature.class_keywords)
                and arguments.accepts(member)
            ]
        for member in [*call.given, ""] if is_outside else call.given:
            target = Target(entry.path, member)
            call.visits[member] = self._visits[target]
            self._visits[target] += 1
        return call

    def _note_given(self, arguments: Arguments, calls: list[Call]) -> None:
        symbols = frozenset(call.entry.path for call in calls)
        members = {each.position: name for call in calls for name, each in call.given.items()}
        for name, position, value, _ in arguments.passed:
            if name not in ("self", "cls") or position != 0:
                self._given.add(name or members.get(position, ""), value, symbols)
                self._given.add_items(value)
        if arguments.rest:
            self._given.add(arguments.rest_name, arguments.rest, symbols)

    def _note_application(self, frame: FrameType, watched: Watched, passed: list[Argument]) -> None:
        values = [argument.value for argument in passed]
        if id(watched.function) not in self.made and values:
            decorator, *values = values
        else:
            decorator = watched.function
        if id(decorator) in self.made and len(values) == 1 and callable(values[0]):
            self._applications[frame] = self.made[id(decorator)]

    def _return(self, call: Call, result: Any) -> None:
        made = call.result = call.receiver if call.role is Role.INITIALIZER else result
        self._probe.returned(call)
        is_new = not any(made is each.value for each in call.given.values())
        is_kept = is_new and not self.is_mapping and type(made) not in _PLAIN_RESULTS
        if is_kept and "" in call.visits:
            earlier = self.made.setdefault(id(made), [])
            earlier[:] = [each for each in earlier if each.entry is not call.entry] + [call]
            function = made if inspect.isfunction(made) else type(made).__call__
            if inspect.isfunction(function) and callable(made):
                self._points.watch(function)

    def _caller(self, frame: FrameType) -> FrameType | None:
        """Return the nearest frame of the user's, past wrappers such as `functools.partial`."""
        caller = frame.f_back
        while caller and self._origins[caller.f_globals.get("__name__")] is not _USER:
            caller = caller.f_back
        return caller


def _classes(receiver: Any) -> tuple[type, ...]:
    """Return the class of a receiver, and the receiver itself if it is a class."""
    return (type(receiver), receiver) if issubclass(type(receiver), type) else (type(receiver),)


def _is_decorated(value: Any, caller: FrameType | None) -> bool:
    """Whether a value is the object under a decorator that is written without parentheses."""
    if caller is None or not callable(value):
        return False
    line = linecache.getline(caller.f_code.co_filename, caller.f_lineno).partition("#")[0]
    return line.lstrip().startswith("@") and "(" not in line
