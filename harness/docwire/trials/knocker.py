"""Knock one target out of a group's calls."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from docwire.library.symbols import Entry, Library
from docwire.trials.model import CallKey, Echo, Knockout, Mutation, Reason, Recording
from docwire.trials.probe import Call, Probe
from docwire.trials.recorder import ECHO_VISITS
from docwire.trials.replacements import (
    doing_nothing,
    is_default,
    is_fillable,
    own_methods,
    stand_ins,
)
from docwire.trials.view import LeftOff, View


class Knocker(Probe):
    """Applies a knock-out, and calls `spoil` as soon as the rerun can prove nothing."""

    def __init__(
        self,
        library: Library,
        knockout: Knockout,
        recording: Recording,
        *,
        spoil: Callable[[Reason], None],
        on_knock: Callable[[], None],
    ) -> None:
        super().__init__(library, View(lambda: spoil(Reason.READ_BACK)))
        self._knockout = knockout
        self._recording = recording
        self._spoil = spoil
        self._on_knock = on_knock

    def starting(self, call: Call) -> None:
        """Change the call, unless it raised in the recording."""
        target, way = self._knockout.target, self._knockout.way
        if call.entry.path != target.symbol or not call.contract:
            return
        if call.key in self._recording.raised or call.key in self._recording.spared:
            return
        if target.member:
            call.is_knocked = call.origin.is_knocked if call.origin else self._take_member(call)
        elif way is Mutation.LEAVE_OFF and call.has_at_sign:
            call.is_knocked = True
            self._replace_function(call, lambda decorated: decorated)
        elif way is Mutation.IDLE and call.origin is None and not call.has_at_sign:
            call.is_knocked = True
            if not inspect.isclass(call.entry.signature.symbol):
                wraps = len(call.args) == 1 and callable(call.args[0])
                idle = (lambda decorated: decorated) if wraps else doing_nothing(call.function)
                self._replace_function(call, idle)
        if call.is_knocked:
            self._on_knock()

    def returned(self, call: Call) -> None:
        """Let the page go on seeing what the call was given."""
        if call.key in self._recording.raised and self._validates(call, strictly=False):
            self._spoil(Reason.REFUSED)
        if not call.is_knocked:
            return
        if self._knockout.way is Mutation.IDLE:
            self._idle_instance(call)
            return
        member = self._knockout.target.member
        names = call.entry.signature.spellings(member) if member else set()
        is_instance = call.origin is None and inspect.isclass(call.entry.signature.symbol)
        self.view.add(call.result, names if is_instance else set(), self._echoes(call), call.live)

    def raised(self, call: Call) -> None:
        """An error from a declaration that the recording did not have is validation."""
        if call.key not in self._recording.raised and self._validates(call, strictly=True):
            self._spoil(Reason.REFUSED)

    def marking(self, entry: Entry, marker: object) -> object:
        """Leave the marker off."""
        target, way = self._knockout.target, self._knockout.way
        if way is not Mutation.LEAVE_OFF or entry.path != target.symbol or not self.contract:
            return marker
        self._on_knock()
        return marker if self._knockout.is_control else LeftOff(marker, self.view)

    def passed(self, key: CallKey, *, is_refusal: bool) -> None:
        """A refusal that appears or disappears is validation too."""
        if is_refusal != (key in self._recording.refused):
            self._spoil(Reason.REFUSED)

    def _validates(self, call: Call, *, strictly: bool) -> bool:
        """Whether a call declares something, rather than runs what was declared."""
        if call.has_at_sign:
            return True
        if call.origin is not None:
            return strictly and call.key in self._recording.wrappers
        return call.is_knocked or inspect.isclass(call.entry.signature.symbol)

    def _take_member(self, call: Call) -> bool:
        signature, member = call.entry.signature, self._knockout.target.member
        if member not in call.given:
            return False
        place, value = call.places[member], call.given[member]
        if is_default(value, signature.default(member)) and not is_fillable(value):
            return False
        others = stand_ins(value, signature.annotation(member))
        if self._knockout.way is Mutation.REPLACE and self._knockout.replacement >= len(others):
            return False
        if self._knockout.is_control:
            return True
        arguments: Any = call.args if isinstance(place, int) else call.kwargs
        if self._knockout.way is Mutation.REPLACE:
            arguments[place] = others[self._knockout.replacement]
        elif isinstance(place, int) and place + 1 < len(call.args):
            arguments[place] = signature.named[member].default
        else:
            del arguments[place]
        return True

    def _replace_function(self, call: Call, function: Any) -> None:
        if not self._knockout.is_control:
            call.function = function

    def _idle_instance(self, call: Call) -> None:
        """An object does nothing when none of its methods does."""
        kind = call.entry.signature.symbol
        if not inspect.isclass(kind):
            return
        methods = {} if self._knockout.is_control else own_methods(kind)
        namespace = {name: doing_nothing(method) for name, method in methods.items()}
        with suppress(TypeError):
            idle = type(kind.__name__, (kind,), {"__slots__": (), **namespace})
            object.__setattr__(call.result, "__class__", idle)
            return
        self._spoil(Reason.REFUSED)

    def _echoes(self, call: Call) -> list[Echo]:
        site, visit = call.key
        recorded = self._recording.echoes.get((site, min(visit, ECHO_VISITS - 1)), {})
        if self._knockout.target.member:
            return recorded.get(self._knockout.target, [])
        return [echo for echoes in recorded.values() for echo in echoes]
