"""What every trial notes, whether it records an example or knocks an option out."""

import inspect
import traceback
from collections import Counter
from collections.abc import Sequence
from types import FrameType
from typing import Any

from docwire.measure.trial.interception import Call, Probe
from docwire.measure.trial.model import RECORDED_VISITS, Observation, RefusalKey
from docwire.measure.trial.origins import Origin, Origins
from docwire.measure.trial.plain_data import describe
from docwire.options.annotations import is_typed_dict
from docwire.options.model import Target
from docwire.options.symbols import Entry, Library

MADE = "<made>"
"""Stands, among a call's arguments, for what the call returned."""


class Observer(Probe):
    """The base of `Recorder` and `Knocker`."""

    def __init__(self, library: Library, origins: Origins) -> None:
        self.observation = Observation()
        self.contract = ""
        """The contract or test that is running. It is empty while one runs that is no evidence."""
        self._refusals = library.refusals
        self._origins = origins
        self._exits: Counter[tuple[str, int, str]] = Counter()

    def calling(self, entry: Entry, written: Sequence[str], function: Any) -> Any:
        """A contract calls a symbol with the `written` parameters. Return what it should call."""
        return function

    def decorating(self, entry: Entry, maker: Call | None, decorator: Any) -> Any:
        """A contract decorates with a symbol, or with its result. Return what to use instead."""
        return decorator

    def marking(self, entry: Entry, marker: object) -> object:
        """A contract marks a type with a symbol. Return what takes the marker's place."""
        return marker

    def exited(self, key: RefusalKey, *, is_refusal: bool) -> None:
        """A call into the library has ended, perhaps with one of the errors in `refusals`."""

    def left_library(self, frame: FrameType, error: BaseException | None) -> None:
        """See `Probe`."""
        if not self._refusals:
            return
        callers = (each for each in traceback.walk_stack(frame.f_back) if self._is_users(each[0]))
        caller, line = next(callers, (frame, 0))
        site = (caller.f_code.co_name, line, frame.f_code.co_qualname)
        self._exits[site] += 1
        self.exited((*site, self._exits[site]), is_refusal=self._is_refusal(error))

    def note_result(self, call: Call, member: str) -> None:
        """Note the plain data that a call which set a member has returned."""
        is_holder = is_typed_dict(call.entry.signature.symbol)
        if call.visits[member] < RECORDED_VISITS and not is_holder:
            target = Target(call.entry.path, member)
            self.observation.returned.setdefault(target, []).append(describe(call.result))

    def note_error(self, call: Call, member: str, error: BaseException) -> None:
        """Note where in the library a call which set a member has raised."""
        places = tuple(
            (path, line)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if (path := self._origins.library_path(frame.f_code.co_filename))
        )
        # With no such line, a function has failed in C, but a class has rejected a field.
        if places or inspect.isclass(call.entry.signature.symbol):
            target = Target(call.entry.path, member)
            self.observation.raised.setdefault(target, {})[call.visits[member]] = places

    def _is_users(self, frame: FrameType) -> bool:
        return self._origins[frame.f_globals.get("__name__")] is Origin.USER

    def _is_refusal(self, error: BaseException | None) -> bool:
        """Whether an error is one by which the library rejects a declaration, or stems from one."""
        pending, seen = [error], set()
        while pending:
            each = pending.pop()
            if isinstance(each, self._refusals):
                return True
            if each is not None and id(each) not in seen:
                seen.add(id(each))
                pending += [each.__cause__, each.__context__]
                pending += each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        return False


def live_objects(call: Call) -> dict[str, Any]:
    """Return the objects of this run that an echo of a call may refer to."""
    return {member: argument.value for member, argument in call.given.items()} | {MADE: call.result}
