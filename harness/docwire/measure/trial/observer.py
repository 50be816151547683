"""What every trial notes, whether it records an example or knocks an option out."""

import inspect
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any

from docwire.measure.observations import LibraryError, Observation, Place, RejectionKey, Result
from docwire.measure.trial.aftermath import Aftermath
from docwire.measure.trial.interception import Call, Probe
from docwire.measure.trial.lookups import Lookups
from docwire.measure.trial.origins import Origin, Origins
from docwire.measure.trial.results import describe
from docwire.options.annotations import is_typed_dict
from docwire.options.model import Target
from docwire.options.symbols import Entry, Library

MADE = "<made>"
"""Stands, among a call's arguments, for what the call returned."""

_MOST_RESULTS = 100


class Observer(Probe):
    """The base of `Recorder` and `KnockoutObserver`."""

    def __init__(self, library: Library, origins: Origins) -> None:
        self.contract = ""
        """The contract or test that is running. It is empty while one runs that is no evidence."""
        self.lookups = Lookups(lambda: self.contract)
        """Is asked about flags, variables and keys, which no call of a symbol sets."""
        self.aftermath = Aftermath(origins)
        self._rejections = library.refusals
        self._origins = origins
        self._exits: Counter[tuple[str, int, str]] = Counter()
        self._results: dict[Target, list[Result]] = {}
        self._errors: dict[type, LibraryError] = {}
        self._raised: dict[Target, dict[int, tuple[Place, ...]]] = {}

    def observation(self, steady: Callable[[str], str]) -> Observation:
        """Return what the calls did. `steady` takes out of a text what differs in every run."""
        results = {
            target: tuple(each._replace(text=steady(each.text)) for each in own)
            for target, own in list(self._results.items())
        }
        return Observation(
            results=results,
            raised=dict(self._raised),
            library_errors=tuple(self._errors.values()),
            later_results=self.aftermath.results(steady),
            states=self.aftermath.states(steady),
        )

    def calling(self, entry: Entry, written: Sequence[str], function: Any) -> Any:
        """A contract calls a symbol with the `written` parameters. Return what it should call."""
        return function

    def decorating(self, entry: Entry, maker: Call | None, decorator: Any) -> Any:
        """A contract decorates with a symbol, or with its result. Return what to use instead."""
        return decorator

    def marking(self, entry: Entry, marker: object) -> object:
        """A contract marks a type with a symbol. Return what takes the marker's place."""
        return marker

    def exited(self, key: RejectionKey, *, is_rejected: bool) -> None:
        """A call into the library has ended, perhaps with one of the errors in `refusals`."""

    def left_library(self, frame: FrameType, result: Any, error: BaseException | None) -> None:
        """See `Probe`."""
        if error is None:
            self.aftermath.returned(frame, result)
        if error is not None and (kind := type(error)) not in self._errors:
            is_own = self._origins[kind.__module__] is Origin.LIBRARY
            message = describe(error.args, self._origins).text
            self._errors[kind] = LibraryError(kind.__name__, is_own, message)
        if not self._rejections:
            return
        callers = (each for each in traceback.walk_stack(frame.f_back) if self._is_users(each[0]))
        caller, line = next(callers, (frame, 0))
        site = (caller.f_code.co_name, line, frame.f_code.co_qualname)
        self._exits[site] += 1
        is_rejected = any(isinstance(each, self._rejections) for each in causes_of(error))
        self.exited((*site, self._exits[site]), is_rejected=is_rejected)

    def note_result(self, call: Call, member: str) -> None:
        """Note what a call that set a member has returned, and has left in its other arguments."""
        if not is_typed_dict(call.entry.signature.symbol):
            self.note_value(call, member, call.result)
            others = [each.value for name, each in call.given.items() if name != member]
            self.note_value(call, member, others, must_compare=False)

    def note_value(
        self, call: Call, member: str, value: object, *, must_compare: bool = True
    ) -> None:
        """Note a value that came of a call which set a member."""
        results = self._results.setdefault(Target(call.entry.path, member), [])
        if len(results) < _MOST_RESULTS:
            result = describe(value, self._origins)
            results.append(result if must_compare else result._replace(is_complete=True))
        else:
            results[-1] = results[-1]._replace(is_complete=False)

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
            visit = call.visits[member if member in call.given else ""]
            self._raised.setdefault(target, {})[visit] = places

    def _is_users(self, frame: FrameType) -> bool:
        return self._origins[frame.f_globals.get("__name__")] is Origin.USER


def causes_of(error: BaseException | None) -> Iterator[BaseException]:
    """Yield an error, and each one that it stems from or holds."""
    pending, seen = [error], set()
    while pending:
        each = pending.pop()
        if each is not None and id(each) not in seen:
            seen.add(id(each))
            yield each
            pending += [each.__cause__, each.__context__]
            pending += each.exceptions if isinstance(each, BaseExceptionGroup) else ()


def live_objects(call: Call) -> dict[str, Any]:
    """Return the objects of this run that a stored copy may refer to."""
    return {member: argument.value for member, argument in call.given.items()} | {MADE: call.result}
